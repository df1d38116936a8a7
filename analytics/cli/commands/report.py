from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters

app = typer.Typer()


@app.command()
@with_filters
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    filters: dict[str, Any],
    out: Annotated[
        Path | None, typer.Option(help="The HTML file to write.", show_default="RUN-report.html")
    ] = None,
    title: Annotated[str | None, typer.Option(show_default="the run's name")] = None,
    note: Annotated[str | None, typer.Option(help="A line to show under the title.")] = None,
    period: Annotated[
        list[str] | None, typer.Option(metavar="FROM..TO", help="Periods to compare. Repeat it.")
    ] = None,
    floor_picture: Annotated[
        bool, typer.Option("--floor-picture", help="Put a picture of the room behind the maps.")
    ] = False,
    video: Annotated[
        Path | None, typer.Option(help="For --floor-picture: the recording, if it has moved.")
    ] = None,
) -> None:
    """Write one HTML file with figures, charts and a replay. It works offline."""
    from analytics.outputs.report import write_report
    from analytics.queries import Study
    from analytics.store.arrow import put_off_pandas

    put_off_pandas()
    out = out or Path(f"{runs[0].resolve()}-report.html")
    study = Study(runs, **filters)
    write_report(
        study, out, title, note, periods=period or (), floor_picture=floor_picture, video=video
    )
    print(out)
