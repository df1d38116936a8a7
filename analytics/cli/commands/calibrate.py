import logging
from pathlib import Path
from typing import Annotated

import typer

from analytics.errors import SettingsError

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def calibrate(
    video: Annotated[Path, typer.Argument(help="A video, or a still picture, from the camera.")],
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("calibrate.html"),
    at: Annotated[
        float,
        typer.Option(min=0, help="The second to take the picture from, if the start is dark."),
    ] = 0,
    config: Annotated[
        Path | None, typer.Option(help="Settings whose camera section the page starts from.")
    ] = None,
    ground_points: Annotated[
        Path | None, typer.Option(help="A CSV of u_px, v_px, x_m, y_m to start from.")
    ] = None,
) -> None:
    """Write a page on which to mark floor points, zones and masks."""
    from analytics.importers.ground_points import read_ground_points
    from analytics.settings import load_settings
    from analytics.store.guard import refuse_inside_run
    from analytics.web.calibrate.page import build_page, take_backdrop

    refuse_inside_run(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"--out must name an .html file, not {out}.")
    given = load_settings(config)
    picture = take_backdrop(video, at, given.recording.pixel_aspect)
    settings = given.camera.scale_to((picture.shape[1], picture.shape[0]))
    if ground_points:
        settings = settings.model_copy(update={"ground_points": read_ground_points(ground_points)})
    page = build_page(picture, video.name, settings)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    logger.info("Wrote %s. Open it in a browser; it holds a picture from the video.", out)
