"""The names of a run's own files. Any other among them would break its readers or destroy data."""

from pathlib import Path

from analytics.errors import SettingsError
from analytics.store.schema import ALL_SCHEMAS

MARKER = "run.json"
EVENTS_FILE = "events.jsonl"
CHECKS_FOLDER = "checks"
CORRECTIONS_CACHE = "corrections.cache.json"
_OWN = {*ALL_SCHEMAS, MARKER, EVENTS_FILE, CHECKS_FOLDER, "sources"}


def refuse_inside_run(out: Path) -> None:
    """Of any run, by any spelling or link. Beside a run's tables, a file does no harm."""
    for path in {out.resolve(), out.parent.resolve() / out.name}:
        for entry in path, *path.parents:
            # Windows and macOS take PEOPLE for people.
            name = entry.name.casefold()
            is_own = name in _OWN or name.startswith("corrections.")
            if is_own and (entry.parent / MARKER).is_file():
                raise SettingsError(
                    f"{out} is part of the run itself, in {entry.parent}: choose another --out."
                )
