from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def run(
    source: Annotated[Path, typer.Argument(help="A video file.")],
    out: Annotated[Path, typer.Option(help="The run's folder.")],
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    ground_points: Annotated[
        Path | None, typer.Option(help="A CSV of floor points: u_px, v_px, x_m, y_m.")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="Stop after this many seconds.")] = None,
    detector: Annotated[
        str | None, typer.Option(help="An ONNX file or a Hugging Face name, instead of DETR.")
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(help="Take boxes from a MOTChallenge file or an earlier run.")
    ] = None,
    model_dir: Annotated[
        Path | None,
        typer.Option(envvar="FFORMATION_MODEL_DIR", help="Where downloaded models are kept."),
    ] = None,
) -> None:
    """Find people, their orientations and their groups in video."""
    from analytics.ground_points import read_ground_points
    from analytics.running import run_video
    from analytics.settings import load_settings

    settings = load_settings(config)
    if ground_points:
        settings = settings.replace(camera={"ground_points": read_ground_points(ground_points)})
    if detector:
        settings = settings.replace(detector={"model": detector})
    if detections:
        settings = settings.replace(detector={"detections": detections.resolve()})
    run_video(source, out, settings, duration_s=duration, model_dir=model_dir)
