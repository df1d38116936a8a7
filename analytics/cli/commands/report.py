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
) -> None:
    """Write one HTML file with figures, charts and a replay. It works offline."""
    from analytics.outputs.report import write_report
    from analytics.queries import Study

    out = out or Path(f"{runs[0].resolve()}-report.html")
    write_report(Study(runs, **filters), out, title, note)
    print(out)
