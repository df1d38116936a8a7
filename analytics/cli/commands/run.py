import math
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from analytics.errors import SettingsError

app = typer.Typer()


Join = Literal["auto", "all", "none"]
ContainerTime = Literal["auto", "utc", "local", "ignore"]
Transport = Literal["tcp", "udp"]


def _option(text: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, **more)


@app.command()
def run(
    out: Annotated[Path, typer.Option(help="The run's folder.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="Files, folders, rtsp:// addresses, or names in --config. None: all its names.",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    ground_points: Annotated[
        Path | None, typer.Option(help="A CSV of floor points: u_px, v_px, x_m, y_m.")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="Stop after this many seconds.")] = None,
    detector: Annotated[
        str | None, _option("An ONNX file or a Hugging Face name, instead of DETR.")
    ] = None,
    detections: Annotated[
        Path | None, _option("Take boxes from a MOTChallenge file or an earlier run.")
    ] = None,
    model_dir: Annotated[
        Path | None, _option("Where downloads are kept.", envvar="FFORMATION_MODEL_DIR")
    ] = None,
    join: Annotated[
        Join | None,
        _option("Which files are one camera's. Unset: by their pictures, times and names."),
    ] = None,
    start: Annotated[
        str | None, _option("When the first file starts: 2030-05-17T09:00+02:00.", "TIME")
    ] = None,
    name_pattern: Annotated[
        str | None, _option("How names spell their start: %d%m%Y_%H%M%S.", "PATTERN")
    ] = None,
    time_zone: Annotated[
        str | None, _option("The zone of the recorder's clock: Europe/Paris.", "ZONE")
    ] = None,
    container_time: Annotated[
        ContainerTime | None, _option("How to read the creation time inside a file.")
    ] = None,
    fps: Annotated[
        float | None,
        _option("The frame rate of numbered pictures, or instead of a file's timestamps."),
    ] = None,
    picture_size: Annotated[
        str | None, _option("With --fps, run a file of boxes from pictures of this size.", "WxH")
    ] = None,
    pixel_aspect: Annotated[
        float | None, _option("A pixel's width over its height, instead of the tag.")
    ] = None,
    transport: Annotated[Transport | None, _option("How video is sent. Unset: tcp.")] = None,
    password_env: Annotated[
        str | None, _option("The environment variable that holds the password.", "NAME")
    ] = None,
    mqtt: Annotated[
        str | None, _option("Also publish events to mqtt://HOST[:PORT][/TOPIC].", "URL")
    ] = None,
    jobs: Annotated[
        int | None, _option("Recordings at once. Unset: one for each core.", min=1)
    ] = None,
    cluster: Annotated[
        str | None, _option("Analyse recordings on this Dask scheduler.", "ADDRESS")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list what would be done.")
    ] = False,
) -> None:
    """Find people, their orientations and their groups. Run it again to resume."""
    # BLAS starts its threads when it is loaded, and they would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if duration is not None and not 0 < duration < math.inf:
        raise SettingsError("--duration must be a number of seconds above 0.")
    from analytics.cli.dry_run import print_plan
    from analytics.cli.running import carry_out, carry_out_boxes
    from analytics.importers.boxes import parse_picture_size
    from analytics.importers.ground_points import read_ground_points
    from analytics.running.boxes import are_box_files
    from analytics.running.work import plan_work
    from analytics.settings import load_settings
    from analytics.store.run import Run

    options: dict[str, dict[str, Any]] = {
        "camera": {"ground_points": ground_points and read_ground_points(ground_points)},
        "detector": {
            "model": str(Path(detector).resolve())
            if detector and Path(detector).exists()
            else detector,
            "detections": detections and detections.resolve(),
        },
        "recording": {
            "join": join,
            "start": start,
            "name_pattern": name_pattern,
            "time_zone": time_zone,
            "container_time": container_time,
            "fps": fps,
            "pixel_aspect": pixel_aspect,
        },
        "live": {"transport": transport, "password_env": password_env},
        "events": {"mqtt": mqtt},
    }
    given = {
        name: {key: value for key, value in section.items() if value is not None}
        for name, section in options.items()
    }
    settings = load_settings(config)
    if picture_size or are_box_files(sources or []):
        size = parse_picture_size(picture_size) if picture_size else None
        if not are_box_files(sources or []) or dry_run or cluster or detector or detections:
            raise SettingsError(
                "--picture-size goes with files of boxes (.txt or .csv), and they go with no "
                "--dry-run, --cluster, --detector or --detections."
            )
        raise typer.Exit(
            carry_out_boxes(sources or [], out, settings.replace(**given), size, duration)
        )
    work = plan_work(
        sources or [], out, settings, lambda own: own.replace(**given), duration, model_dir
    )
    if dry_run:
        print_plan(work.plan, Run(work.jobs[0].out), duration)
        raise typer.Exit(bool(work.plan.failures))
    raise typer.Exit(carry_out(work, jobs, cluster))
