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
    serve: Annotated[
        bool,
        typer.Option(
            "--serve",
            help="Serve the page instead: points are checked as you mark them, and saved into "
            "--config (camera.toml by default).",
        ),
    ] = False,
    browser: Annotated[bool, typer.Option(help="With --serve, open your browser.")] = True,
) -> None:
    """Write a page on which to mark floor points, zones, tables and masks."""
    from analytics.importers.ground_points import read_ground_points
    from analytics.settings import load_settings
    from analytics.store.guard import refuse_inside_run
    from analytics.web.calibrate.alone import Calibrating
    from analytics.web.calibrate.backdrop import take_backdrop
    from analytics.web.server import WebServer

    refuse_inside_run(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"--out must name an .html file, not {out}.")
    if serve:
        refuse_inside_run(config := config or Path("camera.toml"))
    given = load_settings(None if serve and config and not config.exists() else config)
    picture = take_backdrop(video, at, given.recording.pixel_aspect)
    size = picture.shape[1], picture.shape[0]
    settings = given.camera.scale_to(size)
    if ground_points:
        update = {"ground_points": read_ground_points(ground_points), "picture_size": size}
        settings = settings.model_copy(update=update)
    # The file's pixels stay its own, since its lens may be in them too.
    own = settings.scale_to(given.camera.picture_size or size) if ground_points else given.camera
    calibrating = Calibrating(picture, video.name, own, config)
    if serve:
        calls = {name: getattr(calibrating, name) for name in ("describe", "judge", "save")}
        WebServer("calibrate/served.html", calls.get).announce_and_run(browser)
        return
    page = calibrating.build_page()
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    logger.info("Wrote %s. Open it in a browser; it holds a picture from the video.", out)
