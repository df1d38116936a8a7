"""A run's folder: making one, and reading one while it may still be written."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock

from analytics.errors import RunError
from analytics.store.files import write_atomically
from analytics.store.info import SourceInfo
from analytics.store.journal import Journal
from analytics.store.schema import FORMAT_VERSION, SCHEMAS

MARKER = "run.json"
# What file managers leave in a folder that looks empty, and our own marker half written.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", f".{MARKER}.tmp"}


@dataclass(frozen=True)
class TableSnapshot:
    """Every row of a table exactly once: in `files` (never empty) or in `unsealed`."""

    files: list[Path]
    unsealed: pa.Table


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            stored = int(json.loads((path / MARKER).read_bytes())["fformation_format"])
        except (FileNotFoundError, NotADirectoryError, LookupError, TypeError, ValueError):
            raise RunError(
                f"{path} is not a run: give a folder that `fformation run` wrote."
            ) from None
        if stored > FORMAT_VERSION:
            raise RunError(
                f"{path} has format version {stored}, and this fformation reads up to "
                f"{FORMAT_VERSION}: upgrade fformation."
            )
        return cls(path)

    @classmethod
    def check_usable(cls, path: Path) -> None:
        """Refuse a path that holds anything but a run. Changes nothing."""
        if (path / MARKER).exists():
            cls.open(path)
        elif path.is_file() or (path.exists() and {p.name for p in path.iterdir()} - _LITTER):
            raise RunError(f"{path} holds something that is not a run: choose a new folder.")

    @classmethod
    def create(cls, path: Path) -> Self:
        """Make a run in a new or empty folder, or open the run that is already there."""
        cls.check_usable(path)
        run = cls(path)
        path.mkdir(parents=True, exist_ok=True)
        if not (path / MARKER).exists():
            marker = {"fformation_format": FORMAT_VERSION, "written_by": version("fformation")}
            with write_atomically(path / MARKER) as file:
                file.write(json.dumps(marker, indent=2).encode())
        with run._lock():
            for name, schema in SCHEMAS.items():
                # A part with no rows lets every reader open a table that has none.
                empty = run.part_path(name, 0, 0)
                if not empty.exists():
                    empty.parent.mkdir(exist_ok=True)
                    with write_atomically(empty) as file:
                        pq.write_table(schema.empty_table(), file)
        return run

    def sources(self) -> list[SourceInfo]:
        paths = sorted((self.path / "sources").glob("*/source.json"))
        return [SourceInfo.model_validate_json(path.read_bytes()) for path in paths]

    def register(self, *sources: SourceInfo) -> list[SourceInfo]:
        """For each, the stored source of that name, or else itself under the next number."""
        with self._lock():
            known = {stored.name: stored for stored in self.sources()}
            number = max((stored.number for stored in known.values()), default=0)
            for info in sources:
                if info.name not in known:
                    number += 1
                    known[info.name] = info.model_copy(update={"number": number})
                    self.source_folder(number).mkdir(exist_ok=True)
                    self.journal(number).create()
                    self.save_info(known[info.name])
            return [known[info.name] for info in sources]

    def read_info(self, number: int) -> SourceInfo:
        path = self.source_folder(number) / "source.json"
        return SourceInfo.model_validate_json(path.read_bytes())

    def save_info(self, info: SourceInfo) -> None:
        with write_atomically(self.source_folder(info.number) / "source.json") as file:
            file.write(info.model_dump_json(indent=2).encode())

    def snapshot(self) -> dict[str, TableSnapshot]:
        """The tables as committed so far. Later writing does not disturb it."""
        sealed = {0: 0}
        unsealed = {name: [schema.empty_table()] for name, schema in SCHEMAS.items()}
        for source in self.sources():
            sealed[source.number], batches = self.journal(source.number).read_unsealed()
            for name, rows in batches:
                unsealed[name].append(rows)
        return {
            name: TableSnapshot(self._list_parts(name, sealed), pa.concat_tables(unsealed[name]))
            for name in SCHEMAS
        }

    def read(self, name: str, source: str | None = None) -> pa.Table:
        """A whole table in memory, or one source's rows in frame order."""
        table = self.snapshot()[name]
        rows = pa.concat_tables([*(pq.ParquetFile(f).read() for f in table.files), table.unsealed])
        return rows if source is None else rows.filter(pc.field("source") == source)

    def source_folder(self, number: int) -> Path:
        return self.path / "sources" / f"{number:06d}"

    def journal(self, number: int) -> Journal:
        return Journal(self.source_folder(number) / "journal.sqlite")

    def part_path(self, name: str, number: int, last_batch: int) -> Path:
        return self.path / name / f"{number:06d}-{last_batch:09d}.parquet"

    def _list_parts(self, name: str, sealed: dict[int, int]) -> list[Path]:
        """Leaves out parts that appeared after their rows were read from the journal."""
        parts = []
        for path in sorted((self.path / name).glob("[0-9]" * 6 + "-" + "[0-9]" * 9 + ".parquet")):
            number, last_batch = map(int, path.stem.split("-"))
            if last_batch <= sealed.get(number, -1):
                parts.append(path)
        if not parts:
            raise RunError(f"{self.path} is not a whole run: its {name} table is missing.")
        return parts

    def _lock(self) -> FileLock:
        (self.path / "sources").mkdir(exist_ok=True)
        return FileLock(self.path / "sources" / "lock")
