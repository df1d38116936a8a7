import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from analytics.cli.filters import with_filters
from analytics.cli.scores import TableFormat, print_agreement
from analytics.errors import SettingsError

if TYPE_CHECKING:
    from analytics.fitting.evaluate import Score

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
@with_filters
def evaluate(
    run: Annotated[Path, typer.Argument(help="The run to score, or a second coding.")],
    labels: Annotated[
        Path,
        typer.Argument(
            help="A coding: an ELAN file, a BORIS export, or a table of start, end and members. "
            "Or a table of frame (or time_s), group and person."
        ),
    ],
    filters: dict[str, Any],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A coding's tier or behaviour to read. May be repeated."),
    ] = None,
    offset: Annotated[
        float, typer.Option(help="The run's time, in seconds, at which the coding's is 0.")
    ] = 0,
    correct: Annotated[
        bool, typer.Option("--correct", help="Then correct the run to agree with the coding.")
    ] = False,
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
    output: TableFormat = "table",
) -> None:
    """Score a run's groups against your own coding or labels, or compare two codings."""
    from analytics.checking.adoption import adopt_coding
    from analytics.checking.codings import compare_codings, score_coding
    from analytics.durations import parse_duration
    from analytics.fitting.evaluate import evaluate_labels
    from analytics.importers.codings import read_coding
    from analytics.importers.marks import holds_marks
    from analytics.importers.tables import parse_headings
    from analytics.queries import Study, clock

    headings = parse_headings(column or [])
    given = {"only": only, "offset": offset, "correct": correct, "frames": frames} | filters
    if not run.is_file() and not holds_marks(labels, headings):
        _allow(given, {"frames", "source", "corrections"}, "labels of single frames")
        study = Study(run, **filters, kind="all")
        _print_scores(evaluate_labels(study, labels, frames, headings), output)
        return
    if zone := filters.get("tz"):
        clock.parse_time_zone(zone)
    coding = read_coding(labels, only or (), headings, zone)
    if run.is_file():
        _allow(given, {"only", "start", "end", "tz"}, "two codings")
        times = (
            parse_duration(filters[end]) if end in filters else None for end in ("start", "end")
        )
        other = read_coding(run, only or (), headings, zone)
        print_agreement(compare_codings(other, coding, *times), output)
        return
    _allow(given, given.keys() - {"frames"}, "a coding of intervals")
    study = Study(run, **coding.filters | filters)
    print_agreement(score_coding(study, coding, offset), output)
    if correct:
        numbers = [str(added.number) for added in adopt_coding(study, coding, offset)]
        undo = f" To take them back: fformation correct {run} undo {' '.join(numbers)}"
        logger.info("Stored %d corrections.%s", len(numbers), undo if numbers else "")


def _allow(given: dict[str, Any], allowed: set[str], purpose: str) -> None:
    flags = {"start": "from", "end": "to", "corrections": "no-corrections", "sum_sources": "sum"}
    for name in (name for name in given if name not in allowed and given[name]):
        raise SettingsError(f"--{flags.get(name, name).replace('_', '-')} is not for {purpose}.")


def _print_scores(scores: "dict[str, Score]", output: str) -> None:
    measures = "precision", "recall", "f1"
    if output == "json":
        flat = {f"{m}_{name}": getattr(s, m) for name, s in scores.items() for m in measures}
        typer.echo(json.dumps(flat, indent=2))
        return
    line = "{},{},{},{}" if output == "csv" else "{:<18}{:>10}{:>8}{:>7}"
    typer.echo(line.format("match", *measures))
    for name, score in scores.items():
        typer.echo(line.format(name, *(f"{getattr(score, m):.3f}" for m in measures)))
