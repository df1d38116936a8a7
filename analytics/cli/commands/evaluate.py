import json
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def evaluate(
    run: Annotated[Path, typer.Argument(help="The run to score.")],
    labels: Annotated[
        Path, typer.Argument(help="CSV or Parquet with frame (or time_s), group and person.")
    ],
    frames: Annotated[
        Path | None,
        typer.Option(
            help="A table of all the frames that were labelled, those with no group too.",
            show_default="the frames in the labels",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="A column under another heading, as group=Team."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Which source, if the run has several.")
    ] = None,
    output: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
) -> None:
    """Score a run's groups against your own labels."""
    from analytics.fitting.evaluate import evaluate_run
    from analytics.importers.tables import parse_headings
    from analytics.store.run import Run

    scores = evaluate_run(Run.open(run), labels, frames, parse_headings(column or []), source)
    measures = "precision", "recall", "f1"
    if output == "json":
        flat = {f"{m}_{name}": getattr(s, m) for name, s in scores.items() for m in measures}
        typer.echo(json.dumps(flat, indent=2))
        return
    line = "{},{},{},{}" if output == "csv" else "{:<18}{:>10}{:>8}{:>7}"
    typer.echo(line.format("match", *measures))
    for name, score in scores.items():
        typer.echo(line.format(name, *(f"{getattr(score, m):.3f}" for m in measures)))
