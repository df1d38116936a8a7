from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from analytics.cli.filters import with_filters

app = typer.Typer()

ExportFormat = Literal["csv", "totals", "gexf", "graphml", "sociopatterns", "elan", "mot"]


@app.command()
@with_filters
def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    filters: dict[str, Any],
    out: Annotated[Path, typer.Option(help="The file to write; for csv and totals, a folder.")],
    output: Annotated[ExportFormat, typer.Option("--format")] = "csv",
    every: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="The interval for csv (1m), totals (15m) or sociopatterns (20s)."
        ),
    ] = None,
) -> None:
    """Write a run's results for spreadsheets, Gephi, ELAN and other tools."""
    from analytics.outputs.export import export as write
    from analytics.queries import Study
    from analytics.store.arrow import put_off_pandas

    put_off_pandas()
    for path in write(Study(runs, **filters), out, output, every):
        print(path)
