import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def groups(
    people: Annotated[
        Path,
        typer.Argument(
            help="CSV or Parquet: person, x_m, y_m, and any of frame, time_s, body_deg, head_deg."
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="A column under another heading, as x_m=PosX."),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="For a file with no header, its columns from the left, as frame,person,x_m,-,y_m.",
        ),
    ] = None,
    unit: Annotated[
        Literal["m", "cm", "mm", "ft", "in"] | None,
        typer.Option(help="The unit of the positions.", show_default="m"),
    ] = None,
    up: Annotated[
        Literal["y", "z"] | None,
        typer.Option(help="The vertical axis, of three.", show_default="from the values"),
    ] = None,
    angle_unit: Annotated[
        Literal["deg", "rad", "compass"] | None,
        typer.Option(
            help="deg and rad turn from x towards y; compass is degrees from y towards x.",
            show_default="deg",
        ),
    ] = None,
    time_unit: Annotated[
        Literal["s", "ms", "us", "ns", "min", "h", "day"] | None,
        typer.Option(help="The unit of the times.", show_default="s"),
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="The zone of dates that name none, such as Europe/Paris.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="Frames a second, for a table with frames and no times.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
) -> None:
    """Find groups in a table of positions and angles."""
    from rich.console import Console
    from rich.progress import Progress

    from analytics.importers.positions import read_positions
    from analytics.importers.tables import parse_headings
    from analytics.importers.units import Units
    from analytics.running.positions import write_groups
    from analytics.settings import load_settings
    from analytics.store.run import Run

    settings = load_settings(config)
    if time_zone:
        settings = settings.replace(recording={"time_zone": time_zone})
    Run.check_unused(out)
    units = Units(unit, angle_unit, time_unit, up, settings.recording.time_zone)
    order = columns.split(",") if columns else None
    table = read_positions(people, parse_headings(column or []), units, fps, order)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Grouping", total=len(table.recording))
        for frames in write_groups(table, out, settings.grouping):
            progress.advance(task, frames)
    logger.info(
        "Wrote %d frames to %s. Next: fformation query %s episodes", len(table.recording), out, out
    )
