import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def tune(
    run: Annotated[Path, typer.Argument(help="The run that you labelled.")],
    labels: Annotated[Path, typer.Argument(help="A table of frame (or time_s), group and person.")],
    frames: Annotated[
        Path | None, typer.Option(help="A table of all labelled frames, those with no group too.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADING", help="A column under another heading, as group=Team."),
    ] = None,
    source: Annotated[str | None, typer.Option(help="Which source, if there are several.")] = None,
    output: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
) -> None:
    """Fit how readily people count as together to your own labels."""
    from analytics.fitting.evaluate import read_labels
    from analytics.fitting.readiness import fit_run
    from analytics.importers.tables import parse_headings
    from analytics.queries import Study
    from analytics.store.run import Run

    study = Study(run, source=source, corrections=False, names=False, kind="all")
    fit = fit_run(Run.open(run), read_labels(study, labels, frames, parse_headings(column or [])))
    if output == "json":
        typer.echo(json.dumps(asdict(fit), indent=2))
        return
    typer.echo(f"{f'On {fit.frames} frames':<26}{'time in pairs':>14}{'F1 exact':>10}{'F1 2/3':>8}")
    for name, trial in (
        ("as the run has it", fit.before),
        ("fitted to the other frames", fit.left_out),
    ):
        typer.echo("{:<26}{:>14.0%}{:>10.3f}{:>8.3f}".format(name, *astuple(trial)))
    typer.echo(
        f"\nOther frames would likely give {fit.likely[0]:.2f} to {fit.likely[1]:.2f}. To use the "
        "fit, put this in a settings file, and give\nthat to `fformation regroup RUN --out NEW "
        f"--config FILE`, and to later runs:\n\n[grouping]\nreadiness = {fit.readiness}"
    )
