"""Removing rows that are older than the user wants to keep."""

import json
from collections import Counter
from datetime import datetime
from itertools import takewhile

import msgspec
import pyarrow.compute as pc

from analytics.store.files import write_atomically
from analytics.store.guard import CHECKS_FOLDER, CORRECTIONS_CACHE, EVENTS_FILE
from analytics.store.parts import Stretch, read_part, write_part
from analytics.store.writer import SourceWriter


def remove_rows(writer: SourceWriter, before: datetime, dry_run: bool = False) -> Counter[str]:
    """How many go, of each table and of the events. Rows with no timestamp stay."""
    removed: Counter[str] = Counter()
    parts, is_kept = (
        writer.list_parts(),
        ~(pc.field("timestamp") < before) | pc.field("timestamp").is_null(),
    )
    for stretch in [s for s in writer.stretches if s.batch in parts and _reaches_back(s, before)]:
        tables = {name: read_part(path) for name, path in parts[stretch.batch].items()}
        kept = {name: rows.filter(is_kept) for name, rows in tables.items()}
        counts = +Counter({name: len(tables[name]) - len(kept[name]) for name in tables})
        removed += counts
        if dry_run or not counts:
            continue
        # Noted first, so that a kill leaves nothing that looks lost.
        writer.update_info(removed_before=max(before, writer.info.removed_before or before))
        left = [name for name in stretch.tables if name not in kept or len(kept[name])]
        _note(writer, msgspec.structs.replace(stretch, tables=left))
        for name in counts:
            path = parts[stretch.batch][name]
            write_part(path, kept[name]) if len(kept[name]) else path.unlink()
    if not dry_run:
        _merge_emptied(writer)
        if removed:  # it holds where some people stood
            (writer.run.path / CORRECTIONS_CACHE).unlink(missing_ok=True)
            _remove_checked_moments(writer, before)
    return removed + Counter(events=_remove_events(writer, before, dry_run))


def describe_removed(name: str, removed: Counter[str], before: datetime) -> str:
    counts = ", ".join(f"{count:,} of {table}" for table, count in sorted(removed.items()))
    return f"rows of '{name}' from before {before:%Y-%m-%d %H:%M} UTC: {counts or 'none'}"


def _reaches_back(stretch: Stretch, before: datetime) -> bool:
    ends = [stamp.timestamp for stamp in (stretch.first, stretch.last) if stamp]
    return not ends or any(end < before for end in ends if end)


def _note(writer: SourceWriter, changed: Stretch) -> None:
    writer.save_stretches([changed if s.batch == changed.batch else s for s in writer.stretches])


def _merge_emptied(writer: SourceWriter) -> None:
    """So that the list of a camera that runs for years does not grow."""
    parts, stretches = writer.list_parts(), writer.stretches
    emptied = list(takewhile(lambda s: not s.tables and s.batch not in parts, stretches))
    if framed := [stretch for stretch in emptied if stretch.last]:
        merged = msgspec.structs.replace(framed[-1], batch=emptied[-1].batch, first=framed[0].first)
        writer.save_stretches([merged, *stretches[len(emptied) :]])


def _remove_checked_moments(writer: SourceWriter, before: datetime) -> None:
    """A blind check holds boxes too. Its result is about nobody, and stays."""
    path = writer.run.path / CHECKS_FOLDER / f"{writer.info.number:06d}.json"
    if writer.info.started and path.exists() and not path.parent.is_symlink():
        check, before_s = (
            json.loads(path.read_bytes()),
            (before - writer.info.started).total_seconds(),
        )
        if any(moment["time_s"] < before_s for moment in check["moments"]):
            with write_atomically(path) as file:
                file.write(json.dumps(check | {"moments": []}).encode())


def _remove_events(writer: SourceWriter, before: datetime, dry_run: bool) -> int:
    path = writer.run.path / EVENTS_FILE
    if not path.exists():
        return 0

    def is_old(line: bytes) -> bool:
        try:
            event = json.loads(line)
        except ValueError:  # a line that a power cut left unfinished
            return False
        is_own = event["source"] == writer.info.name and event["timestamp"]
        return bool(is_own) and datetime.fromisoformat(event["timestamp"]) < before

    with writer.run.lock_events():
        lines = path.read_bytes().splitlines(keepends=True)
        kept = [line for line in lines if not is_old(line)]
        if len(kept) < len(lines) and not dry_run:
            with write_atomically(path) as file:
                file.writelines(kept)
    return len(lines) - len(kept)
