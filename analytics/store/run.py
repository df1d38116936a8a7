"""A run's folder: making one, and reading one while it may still be written."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic import ValidationError

from analytics.errors import QueryError, RunError
from analytics.store.files import write_atomically
from analytics.store.floor_info import CAMERAS_FOLDER
from analytics.store.guard import MARKER, refuse_inside_run
from analytics.store.info import SourceInfo
from analytics.store.journal import Journal, JournalContents
from analytics.store.losses import Loss, describe_shortfalls, find_losses
from analytics.store.parts import (
    add_unlisted,
    index_parts,
    name_part,
    read_part,
    read_stretches,
    write_part,
)
from analytics.store.schema import ALL_SCHEMAS, EXTRA_SCHEMAS, FORMAT_VERSION, SCHEMAS, conform

# What file managers leave in a folder that looks empty, and 0.1.0's marker half written.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", f".{MARKER}.tmp"}
# Claims a folder until its marker is written. That comes last, so readers find a whole run or none.
_BEGUN = ".begun"
# A killed run's workers take a moment to notice, and `status` touches the lock too.
_LOCK_WAIT_S = 1.5


@dataclass(frozen=True)
class TableSnapshot:
    """Every row of a table exactly once: in `files` (never empty) or in `unsealed`.

    Files of an earlier release lack the columns that were added since.
    """

    files: list[Path]
    unsealed: pa.Table


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def open(cls, path: Path) -> Self:
        run = cls(path)
        if (stored := run._read_version()) > FORMAT_VERSION:
            raise RunError(
                f"{path} has format version {stored}, and this fformation reads up to "
                f"{FORMAT_VERSION}: upgrade fformation."
            )
        return run

    @classmethod
    def check_usable(cls, path: Path) -> None:
        """Refuse a path that holds anything but a run. Changes nothing."""
        refuse_inside_run(path)
        names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
        if MARKER in names:
            cls.open(path)
        elif path.is_file() or (names - _LITTER and _BEGUN not in names):
            raise RunError(f"{path} holds something that is not a run: choose a new folder.")

    @classmethod
    def check_unused(cls, path: Path) -> None:
        """Also refuse a run that has a source."""
        cls.check_usable(path)
        if cls(path).sources():
            raise RunError(f"{path} already holds a run: choose a new folder, or delete that one.")

    @classmethod
    def create(cls, path: Path, extra_tables: Sequence[str] = ()) -> Self:
        """Make a run in a new or empty folder, or make the run that is there ready for writing."""
        cls.check_usable(path)
        run = cls(path)
        path.mkdir(parents=True, exist_ok=True)
        run._refuse_links()
        if not (path / MARKER).exists():
            (path / _BEGUN).touch()
        with run.lock():
            is_new = not (path / MARKER).exists()
            if not is_new and run._read_version() < FORMAT_VERSION:
                run._check_no_writers()
                run._write_marker()  # from here on, earlier releases keep away
            for name in {*run.list_tables(), *extra_tables}:
                run._add_columns(name)
            if is_new:
                run._write_marker()
            (path / _BEGUN).unlink(missing_ok=True)
        return run

    def list_tables(self) -> list[str]:
        return [*SCHEMAS, *(name for name in EXTRA_SCHEMAS if (self.path / name).is_dir())]

    def list_with_cameras(self) -> list["Run"]:
        """Itself and, for a declared floor, the run of its cameras."""
        cameras = self.path / CAMERAS_FOLDER
        return [self, Run.open(cameras)] if (cameras / MARKER).exists() else [self]

    def sources(self) -> list[SourceInfo]:
        return [_read_info(path) for path in sorted(self.path.glob("sources/*/source.json"))]

    def register(self, *sources: SourceInfo) -> list[SourceInfo]:
        """For each, the stored source of that name, or else itself under the next number."""
        with self.lock():
            known = {stored.name: stored for stored in self.sources()}
            number = max((stored.number for stored in known.values()), default=0)
            if any(info.name not in known for info in sources):
                self._check_described(index_parts(self.path, ["frames"]))
            for info in sources:
                if info.name not in known:
                    number += 1
                    update = {"number": number, "format_version": FORMAT_VERSION}
                    known[info.name] = info.model_copy(update=update)
                    self.source_folder(number).mkdir(exist_ok=True)
                    self.journal(number).create()
                    self.save_info(known[info.name])
            return [known[info.name] for info in sources]

    def read_info(self, number: int) -> SourceInfo:
        return _read_info(self.source_folder(number) / "source.json")

    def save_info(self, info: SourceInfo) -> None:
        with write_atomically(self.source_folder(info.number) / "source.json") as file:
            file.write(info.model_dump_json(indent=2).encode())

    def snapshot(self) -> dict[str, TableSnapshot]:
        """The tables as committed so far. Later writing does not disturb it."""
        # The journals first: rows leave them only after they are in parts.
        journals = {info.number: self.journal(info.number).read() for info in self.sources()}
        names = self.list_tables()
        index = index_parts(self.path, names)
        self._check_described(index.keys() - journals.keys())
        files = {name: [index[0][0][name]] if name in index[0][0] else [] for name in names}
        unsealed = {name: [ALL_SCHEMAS[name].empty_table()] for name in names}
        for number, journal in journals.items():
            for tables in _list_batches(index[number], journal):
                for name, rows in tables.items():
                    if isinstance(rows, Path):
                        files[name].append(rows)
                    else:
                        unsealed[name].append(rows)
        if missing := [name for name in names if not files[name]]:
            raise RunError(f"{self.path} is not a whole run: its {missing[0]} table is missing.")
        return {
            name: TableSnapshot(files[name], pa.concat_tables(unsealed[name])) for name in names
        }

    def read(self, name: str, source: str | None = None) -> pa.Table:
        """A whole table in memory, or one source's rows in frame order."""
        table = self.snapshot()[name]
        rows = pa.concat_tables([*map(read_part, table.files), table.unsealed])
        return rows if source is None else rows.filter(pc.field("source") == source)

    def read_stretches(self, number: int) -> Iterator[dict[str, pa.Table]]:
        """One source's tables in frame order, for one stretch of frames at a time."""
        journal, names = self.journal(number).read(), self.list_tables()
        for tables in _list_batches(index_parts(self.path, names)[number], journal):
            yield {name: ALL_SCHEMAS[name].empty_table() for name in names} | {
                name: read_part(rows) if isinstance(rows, Path) else rows
                for name, rows in tables.items()
            }

    def find_shortfalls(self) -> dict[str, list[str]]:
        """For each source's name, what its rows lack, in plain sentences. Mostly there are none."""
        return {
            info.name: describe_shortfalls(info, losses, has_journal, last_s)
            for info, losses, has_journal, last_s in self._survey()
        }

    def find_losses(self) -> dict[str, list[Loss]]:
        """For each source's name, the frames whose parts are missing."""
        return {info.name: losses for info, losses, *_ in self._survey()}

    def _survey(self) -> Iterator[tuple[SourceInfo, list[Loss], bool, float | None]]:
        """Each source, its losses, whether it has a journal, and the time of its last frame."""
        infos = self.sources()
        journals = [self.journal(info.number).read() for info in infos]
        lists = [read_stretches(self.stretches_path(info.number)) for info in infos]
        index = index_parts(self.path, self.list_tables())
        for info, journal, listed in zip(infos, journals, lists, strict=True):
            parts = index[info.number]
            reach = _find_reach(parts, None) if journal is None else journal.sealed
            stretches = add_unlisted(listed, {b: parts[b] for b in parts if b <= reach})
            losses = find_losses(info, stretches, parts, journal.sealed if journal else 0)
            times_s = [stretch.last.time_s for stretch in stretches if stretch.last]
            for name, _, rows in journal.batches if journal else ():
                times_s += [rows["time_s"][-1].as_py()] if name == "frames" else []
            last_s = times_s[-1] if times_s else None
            yield info, losses, journal is not None, last_s

    def source_folder(self, number: int) -> Path:
        return self.path / "sources" / f"{number:06d}"

    def journal(self, number: int) -> Journal:
        return Journal(self.source_folder(number) / "journal.sqlite")

    def stretches_path(self, number: int) -> Path:
        return self.source_folder(number) / "parts.json"

    def lock(self) -> FileLock:
        """For what is shared between sources."""
        (self.path / "sources").mkdir(exist_ok=True)
        return FileLock(self.path / "sources" / "lock")

    def lock_events(self) -> FileLock:
        """Retention rewrites the file that events are added to."""
        return FileLock(self.path / "sources" / "events.lock")

    def lock_source(self, info: SourceInfo) -> ExitStack:
        """Taken at once, and held until it is closed."""
        held = ExitStack()
        try:
            held.enter_context(FileLock(self.source_folder(info.number) / "lock", _LOCK_WAIT_S))
        except Timeout:
            raise RunError(
                f"another process is writing the source '{info.name}' in {self.path}."
            ) from None
        return held

    def _read_version(self) -> int:
        try:
            return int(json.loads((self.path / MARKER).read_bytes())["fformation_format"])
        except (FileNotFoundError, NotADirectoryError, LookupError, TypeError, ValueError):
            raise RunError(
                f"{self.path} is not a run: give a folder that `fformation run` wrote."
            ) from None

    def _write_marker(self) -> None:
        marker = {"fformation_format": FORMAT_VERSION, "written_by": version("fformation")}
        with write_atomically(self.path / MARKER) as file:
            file.write(json.dumps(marker, indent=2).encode())

    def _check_no_writers(self) -> None:
        for info in self.sources():
            self.lock_source(info).close()

    def _check_described(self, numbers: Iterable[int]) -> None:
        """Rows of no known source, as in a partial copy, would be left out without a word."""
        for number in filter(None, numbers):
            if not (path := self.source_folder(number) / "source.json").exists():
                raise RunError(
                    f"{path} is missing: copy the whole run again. Its rows still open in pandas."
                )

    def _add_columns(self, name: str) -> None:
        """Readers take the columns from a table's or a source's first file, so those are last."""
        schema, first = ALL_SCHEMAS[name], name_part(self.path, name, 0, 0)
        if first.exists() and set(schema.names) <= set(pq.read_schema(first).names):
            return
        first.parent.mkdir(exist_ok=True)
        for number, batches in index_parts(self.path, [name]).items():
            for path in sorted((parts[name] for parts in batches.values() if number), reverse=True):
                if pq.read_schema(path).names != schema.names:
                    write_part(path, read_part(path))
        write_part(first, schema.empty_table())

    def _refuse_links(self) -> None:
        """A run that someone sent must not lead a writer to other files."""
        folders = [self.path / "sources", *self.path.glob("sources/*")]
        for folder in self.path, *filter(Path.is_dir, folders):
            with os.scandir(folder) as entries:
                links = [e.path for e in entries if e.is_symlink() and not e.name.endswith(".tmp")]
            if links:
                raise RunError(
                    f"{links[0]} is a link, and nothing is written through one: put a copy there."
                )


def name_runs(paths: list[Path]) -> dict[str, Path]:
    """Each run under its folder's name, or under as much of its path as tells it apart."""
    paths = [path if not path.exists() else path.resolve() for path in paths]
    if not paths:
        raise QueryError("name at least one run.")
    if len(set(paths)) < len(paths):
        raise QueryError("the same run is named twice, which would count everything twice.")
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        named = {"/".join(path.parts[-depth:]): path for path in paths}
        if len(named) == len(paths):
            return named
    return {os.fspath(path): path for path in paths}


def _read_info(path: Path) -> SourceInfo:
    try:
        return SourceInfo.model_validate_json(path.read_bytes())
    except ValidationError:
        raise RunError(
            f"{path} is damaged: restore it from a copy. Its rows still open in pandas."
        ) from None


def _find_reach(parts: Mapping[int, Mapping[str, Path]], journal: JournalContents | None) -> int:
    """The last batch that is whole. A seal writes `frames` last."""
    whole = [batch for batch, tables in parts.items() if "frames" in tables]
    return max([*whole, journal.committed if journal else 0])


def _list_batches(
    parts: Mapping[int, Mapping[str, Path]], journal: JournalContents | None
) -> list[dict[str, Path | pa.Table]]:
    """One source's rows once each, in order: in parts, and then in the journal."""
    sealed = max(_find_reach(parts, None), journal.sealed if journal else 0)
    batches: dict[int, dict[str, Path | pa.Table]] = {
        batch: dict(tables) for batch, tables in parts.items() if batch <= sealed
    }
    # A seal that is under way, or was cut short, still has all of its rows in the journal.
    if journal and journal.sealed < sealed <= journal.committed:
        batches = {batch: tables for batch, tables in batches.items() if batch <= journal.sealed}
        sealed = journal.sealed
    for name, batch, rows in journal.batches if journal else ():
        if batch > sealed:
            batches.setdefault(batch, {})[name] = conform(name, rows)
    return [batches[batch] for batch in sorted(batches)]
