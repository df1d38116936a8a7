"""Keeps other files out of a run's own, where they would break its readers or destroy its data."""

from pathlib import Path

from analytics.errors import SettingsError
from analytics.store.run import CHECKS_FOLDER, EVENTS_FILE, MARKER
from analytics.store.schema import ALL_SCHEMAS

_OWN = {*ALL_SCHEMAS, MARKER, EVENTS_FILE, CHECKS_FOLDER, "sources"}


def refuse_inside_run(out: Path) -> None:
    """Of any run, by any spelling or link. Beside its tables, a file does no harm."""
    for path in {out.resolve(), out.parent.resolve() / out.name}:
        for entry in path, *path.parents:
            # Windows and macOS take PEOPLE for people.
            name = entry.name.casefold()
            is_own = name in _OWN or name.startswith("corrections.")
            if is_own and (entry.parent / MARKER).is_file():
                raise SettingsError(f"{out} is part of the run itself: choose another --out.")
