import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from analytics.annotations import Corrections
    from analytics.annotations.file import Line

app = typer.Typer()
log = logging.getLogger(__name__)

Action = Literal[
    "list",
    "undo",
    "split-track",
    "join-tracks",
    "swap-tracks",
    "drop-track",
    "drop-time",
    "add-episode",
    "remove-episode",
    "split-episode",
    "trim-episode",
    "add-member",
    "remove-member",
]


@app.command()
def correct(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    action: Annotated[Action, typer.Argument(metavar="ACTION", show_default=False)],
    ids: Annotated[
        list[int] | None,
        typer.Argument(metavar="TRACK", help="For undo, the corrections' numbers."),
    ] = None,
    episode: Annotated[
        int | None, typer.Option(metavar="N", help="Its number in `query RUN episodes`.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", "--at", metavar="TIME", help="An offset: 90, 15m or 0:01:30."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The end of the range, likewise.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option(help="formation (the default) or walking; with --episode, or all.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="For drop-time, if the run has several.")
    ] = None,
    note: Annotated[str, typer.Option(help="Why, for whoever reads the list.")] = "",
) -> None:
    """Mend tracks and episodes. The stored rows stay as they are.

    \b
    split-track 7 --at 83.2         the rest of the track is someone else
    join-tracks 4 9 12              they are one person
    swap-tracks 3 5 --from 83.2     the two changed places
    drop-track 7 [--from --to]      it is nobody, such as a reflection
    drop-time --from 5m --to 7m     that time was not observed
    add-episode 1 2 --from --to     they were a group
    remove-episode --episode 3      they were none
    split-episode --episode 3 --at 2m
    trim-episode --episode 3 --from 1m --to 2m
    add-member 4 --episode 3 [--from --to]
    remove-member 4 --episode 3 [--from --to]
    list
    undo [NUMBER]...                the last one, or these

    An ELAN export that you have edited comes back with `evaluate RUN FILE.eaf --correct`.
    """
    from analytics.annotations import Corrections
    from analytics.durations import parse_duration
    from analytics.queries import Study
    from analytics.queries.episode_edits import plan_correction

    corrections, name, ids = Corrections(run), action.replace("-", "_"), ids or []
    if name in ("list", "undo"):
        _print(corrections.list() if name == "list" else _undo(corrections, ids))
        return
    from_s, to_s = (None if time is None else parse_duration(time) for time in (start, end))
    study = Study(run, kind=kind or "formation", source=source)
    planned = plan_correction(study, name, ids, episode, from_s, to_s, kind or "", note)
    numbers = [added.number for added in corrections.add(*planned)]
    _print([line for line in corrections.list() if line.number in numbers])


def _undo(corrections: "Corrections", numbers: list[int]) -> "list[Line]":
    refused = {line.number for line in corrections.list() if line.problem}
    undone = corrections.undo(*numbers)
    for line in corrections.list():
        if line.problem and line.number not in refused:
            log.warning(f"Correction {line.number} relied on that, and is left out: {line.problem}")
    log.info("Undone:")
    return undone


def _print(lines: "list[Line]") -> None:
    from analytics.annotations.describe import tabulate
    from analytics.queries.formats import write_table

    if not lines:
        log.info("There are no corrections.")
        return
    rows = tabulate(lines)
    filled = [name for name in rows.column_names if rows[name].null_count < len(rows)]
    write_table(rows.select(filled), sys.stdout)
