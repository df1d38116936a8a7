import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from analytics.errors import RunError, SettingsError

app = typer.Typer()

_AGE = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(h|hours?|d|days?|w|weeks?)", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


@app.command()
def prune(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 12h, 30d or 6w.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be removed.")
    ] = False,
) -> None:
    """Remove the rows that are older than a given age, for good."""
    from analytics.store.retention import describe_removed, remove_rows
    from analytics.store.run import Run
    from analytics.store.writer import SourceWriter

    if not (age := _AGE.fullmatch(older_than.strip())):
        raise SettingsError("give --older-than in hours, days or weeks, such as 12h, 30d or 6w.")
    before = datetime.now(UTC) - timedelta(hours=float(age[1]) * _HOURS[age[2][0].lower()])
    runs, busy = [Run.create(each.path) for each in Run.open(run).list_with_cameras()], []
    for opened, info in [(each, info) for each in runs for info in each.sources()]:
        try:
            opened.lock_source(info).close()
        except RunError:
            busy.append(f"'{info.name}'")
            continue
        with SourceWriter(opened, info) as writer:
            removed = describe_removed(info.name, remove_rows(writer, before, dry_run), before)
            typer.echo(f"{'Would remove' if dry_run else 'Removed'} {removed}.")
            if any(s.last and not s.last.timestamp for s in writer.stretches):
                typer.echo("  Its rows without a timestamp have no age, and stay: see run --start.")
    if busy:
        raise RunError(
            f"nothing was removed from {', '.join(busy)}, which another process is writing: stop "
            "that, or give it the setting output.keep_days."
        )
