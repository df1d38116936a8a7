from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters
from analytics.errors import SettingsError

app = typer.Typer()

Format = StrEnum("Format", "csv totals gexf graphml sociopatterns elan mot")


@app.command()
@with_filters
def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    filters: dict[str, Any],
    out: Annotated[Path, typer.Option(help="The file to write; for csv and totals, a folder.")],
    output: Annotated[Format, typer.Option("--format")] = Format.csv,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="The interval for csv (1m), totals (15m) or sociopatterns (20s)."
        ),
    ] = None,
) -> None:
    """Write a run's results for spreadsheets, Gephi, ELAN and other tools."""
    from analytics.outputs.export import EXPORTS
    from analytics.queries import Study

    if every and output not in (Format.csv, Format.totals, Format.sociopatterns):
        raise SettingsError(f"the {output} format has no intervals: leave out --every.")
    for path in EXPORTS[output](Study(runs, **filters), out, *([every] if every else [])):
        print(path)
