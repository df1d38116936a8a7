import logging
from pathlib import Path
from typing import Annotated

import typer

from analytics.errors import SettingsError

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def track(
    detections: Annotated[
        Path, typer.Argument(help="MOTChallenge text, or a table of boxes with a header.")
    ],
    fps: Annotated[float, typer.Option(help="Frames a second of the video they came from.")],
    out: Annotated[Path, typer.Option(help="The file to write tracks to, as MOTChallenge text.")],
    trusted_score: Annotated[
        float | None,
        typer.Option(
            help="The score from which a box can start a track.", show_default="from the scores"
        ),
    ] = None,
    person_class: Annotated[
        str | None,
        typer.Option(help="The class that is people.", show_default="person, else 0, else 1"),
    ] = None,
    picture_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="For boxes given as fractions of the picture.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="A column under another heading, as score=p."),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="For a file with no header, its columns from the left.",
            show_default="frame,id,left,top,width,height,score",
        ),
    ] = None,
) -> None:
    """Turn detections into tracks."""
    from analytics.importers import mot
    from analytics.importers.boxes import BoxFormat, parse_picture_size
    from analytics.importers.tables import parse_headings
    from analytics.store.files import write_atomically
    from analytics.store.guard import refuse_inside_run
    from trackers.tracking import Tracker, TrackingSettings

    if not 0.1 <= fps <= 1000:
        raise SettingsError(f"--fps must be between 0.1 and 1000, not {fps:g}.")
    if trusted_score is not None and not 0 <= trusted_score <= 1:
        raise SettingsError(f"--trusted-score must be between 0 and 1, not {trusted_score:g}.")
    size = parse_picture_size(picture_size) if picture_size else None
    order = columns.split(",") if columns else None
    given = BoxFormat(size, person_class, parse_headings(column or []), order)
    found = mot.read_detections(detections, given)
    if out.is_dir() or (out.exists() and out.samefile(detections)):
        raise SettingsError(f"--out must name a file other than the detections, not {out}.")
    refuse_inside_run(out)
    if trusted_score is None:
        trusted_score = mot.estimate_trusted_score(found)
    mot.check_crowds(found, trusted_score)
    unused = sum(map(len, found.values()))
    tracker = Tracker(TrackingSettings(), trusted_score)
    out.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(out) as file:
        for frame, tracks in mot.track_detections(tracker, found, fps):
            file.write(mot.format_tracks(frame, tracks).encode())
            unused -= int(tracks.observed.sum())
    logger.info(
        "Wrote %d tracks to %s, trusting scores from %.2f.", tracker.state.ids, out, trusted_score
    )
    if unused:
        logger.info("%d boxes are in no track: too weak, too brief, or someone's second.", unused)
