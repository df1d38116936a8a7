import logging
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def regroup(
    run: Annotated[Path, typer.Argument(help="A run's folder. It is not changed.")],
    out: Annotated[Path, typer.Option(help="The new run's folder.")],
    config: Annotated[
        Path | None, typer.Option(help="Other grouping, camera or zone settings, as TOML.")
    ] = None,
    ground_points: Annotated[
        Path | None, typer.Option(help="Another calibration: a CSV of u_px, v_px, x_m, y_m.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When it began: 2030-05-17T09:00+02:00.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of --start: Europe/Paris.")
    ] = None,
) -> None:
    """Find a run's groups again, without its video, as a new run."""
    from analytics.importers.ground_points import read_ground_points
    from analytics.running.regroup import regroup_run
    from analytics.settings import load_settings

    clock = {"start": start, "time_zone": time_zone}
    given: dict[str, Any] = {"recording": {k: v for k, v in clock.items() if v is not None}}
    if ground_points:
        given["camera"] = {"ground_points": read_ground_points(ground_points)}
    regroup_run(run, out, load_settings(config), lambda own: own.replace(**given))
    logger.info("Wrote %s. Next: fformation query %s episodes", out, out)
