import logging
from pathlib import Path
from typing import Annotated

import typer

from analytics.errors import SettingsError

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def track(
    detections: Annotated[Path, typer.Argument(help="Detections as MOTChallenge text.")],
    fps: Annotated[float, typer.Option(help="Frames a second of the video they came from.")],
    out: Annotated[Path, typer.Option(help="The file to write tracks to, in the same format.")],
    trusted_score: Annotated[
        float | None,
        typer.Option(
            help="The score from which a box can start a track.", show_default="from the scores"
        ),
    ] = None,
) -> None:
    """Turn MOTChallenge detections into tracks."""
    from analytics.importers import mot
    from trackers.tracking import Tracker, TrackingSettings

    if not 0.1 <= fps <= 1000:
        raise SettingsError(f"--fps must be between 0.1 and 1000, not {fps:g}.")
    if trusted_score is not None and not 0 <= trusted_score <= 1:
        raise SettingsError(f"--trusted-score must be between 0 and 1, not {trusted_score:g}.")
    found = mot.read_detections(detections)
    if out.is_dir() or (out.exists() and out.samefile(detections)):
        raise SettingsError(f"--out must name a file other than the detections, not {out}.")
    if trusted_score is None:
        trusted_score = mot.estimate_trusted_score(found)
    tracker = Tracker(TrackingSettings(), trusted_score)
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f".{out.name}.tmp")
    try:
        with partial.open("w", encoding="utf-8") as file:
            for frame, tracks in mot.track_detections(tracker, found, fps):
                file.write(mot.format_tracks(frame, tracks))
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
    logger.info(
        "Wrote %d tracks to %s, trusting scores from %.2f.", tracker.state.ids, out, trusted_score
    )
