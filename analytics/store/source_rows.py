"""One source's stored rows, sealed or not, as SQL for DuckDB."""

import functools
import glob
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analytics.store.info import SourceInfo
from analytics.store.losses import Loss
from analytics.store.parts import name_part, read_part, read_stretches
from analytics.store.rows import Stamp
from analytics.store.run import Run, TableSnapshot
from analytics.store.schema import ALL_SCHEMAS

# Without times, a frame's number stands in for its time.
TIME = "coalesce(time_s, frame)"
_IDS = {"people": "person_id", "groups": "group_id"}
_NO_ENDS = Stamp(0, None), Stamp(0, None)

Lifetimes = Mapping[int, tuple[float, float]]  # the times of each id's first and last rows


@dataclass(frozen=True, eq=False)
class SourceRows:
    src: int  # its number among the sources that are read together
    run: str
    info: SourceInfo
    files: dict[str, list[Path]]  # by table
    unsealed: dict[str, pa.Table]
    # The whole frames on either side of those that lost some or all of their parts.
    lost: tuple[tuple[float, float], ...]
    ends: dict[str, tuple[Stamp, Stamp]]  # the first and last frames of parts, by their files' name

    @classmethod
    def from_run(cls, run: Run, name: str = "", first_src: int = 0) -> list[Self]:
        """Every source of a run, as it stands now."""
        infos, tables, losses = run.sources(), run.snapshot(), run.find_losses()
        return [
            cls._pick(src, name, info, tables, losses[info.name], _list_ends(run, info))
            for src, info in enumerate(infos, first_src)
        ]

    @classmethod
    def _pick(
        cls,
        src: int,
        run: str,
        info: SourceInfo,
        tables: dict[str, TableSnapshot],
        losses: list[Loss],
        ends: dict[str, tuple[Stamp, Stamp]],
    ) -> Self:
        own = f"{info.number:06d}-"
        files = {n: [f for f in t.files if f.name.startswith(own)] for n, t in tables.items()}
        unsealed = {
            name: table.unsealed.filter(pc.equal(table.unsealed["source"], info.name))
            for name, table in tables.items()
        }
        journalled = pc.min(unsealed["frames"]["frame"]).as_py()  # these follow the last part
        end = math.inf if journalled is None else journalled
        lost = tuple(
            (
                loss.after.last.frame if loss.after and loss.after.last else -math.inf,
                loss.before.first.frame if loss.before and loss.before.first else end,
            )
            for loss in losses
        )
        return cls(src, run, info, files, unsealed, lost, ends)

    def rows(self, table: str) -> str:
        """A subquery of its rows of a table, in frame order, without posters and dummies."""
        living = " WHERE lifeless IS NOT TRUE" if table == "people" else ""
        return f"(FROM {self.stored(table)}{living})"

    def stored(self, table: str) -> str:
        """The same with every row. Columns that came after a part was written are null in it."""
        parts = []
        if self.files[table]:
            # DuckDB takes every path for a pattern.
            files = ", ".join(quote(glob.escape(str(path))) for path in self.files[table])
            options = f"hive_partitioning = false, union_by_name = {table in self._older}"
            parts.append(f"FROM read_parquet([{files}], {options})")
        if self._needs_unsealed(table):
            parts.append(f"FROM unsealed_{table}_{self.src}")
        return f"({' UNION ALL BY NAME '.join(parts)})"

    def attach(self, db: duckdb.DuckDBPyConnection) -> None:
        """Gives a database what the subqueries rely on."""
        for table, rows in self.unsealed.items():
            if self._needs_unsealed(table):
                db.from_arrow(rows).create(f"unsealed_{table}_{self.src}")

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A database of its own, for the caller to close."""
        db = open_database()
        self.attach(db)
        return db

    def fetch(self, sql: str) -> pa.Table:
        with self.connect() as db, reading_run(self):
            return db.sql(sql).to_arrow_table()

    def find_lifetimes(self, table: str) -> Lifetimes:
        """Of the tracks in `people`, or of the groups in `groups`."""
        files = tuple((path, path.stat().st_mtime_ns) for path in self.files[table])
        key = files, len(self.unsealed[table])
        if not files:  # then nothing tells one run's rows from another's
            return self._scan_lifetimes(table)
        known = _remember(table, key)
        if not known:
            known.update(self._scan_lifetimes(table))
        return known

    def within(self, table: str, first_frame: int, last_frame: int) -> Self:
        """The same source, reading only those parts of a table that hold any of these frames."""

        def holds_any(path: Path) -> bool:
            # A thinned run keeps the boxes of frames that have no row.
            ends = self.ends.get(path.name) if table != "detections" else None
            first, last = (ends[0].frame, ends[1].frame) if ends else find_frames(path)
            return first <= last_frame and last >= first_frame

        return self._keep_parts(table, holds_any)

    def during(self, table: str, from_s: float, to_s: float) -> Self:
        """The same for a range of `time_s`."""

        def holds_any(path: Path) -> bool:
            first_s, last_s = (end.time_s for end in self.ends.get(path.name, _NO_ENDS))
            return first_s is None or last_s is None or (first_s <= to_s and last_s >= from_s)

        return self._keep_parts(table, holds_any)

    def _keep_parts(self, table: str, is_wanted: Callable[[Path], bool]) -> Self:
        # The first part stays, since it decides which columns must be filled in.
        kept = self.files[table][:1] + list(filter(is_wanted, self.files[table][1:]))
        narrowed = replace(self, files=self.files | {table: kept})
        vars(narrowed)["_older"] = self._older  # it would be read again
        return narrowed

    def list_furniture(self, calibration_id: int | None) -> list[np.ndarray]:
        """The outline (n, 2) of each table that stands on this calibration's floor."""
        own = (table for table in self.info.tables if table["calibration_id"] == calibration_id)
        return [np.array(table["outline"]) for table in own]

    def _scan_lifetimes(self, table: str) -> dict[int, tuple[float, float]]:
        rows = self.fetch(f"""
            SELECT {_IDS[table]}, min({TIME}), max({TIME}) FROM {self.rows(table)}
            GROUP BY ALL ORDER BY ALL""")
        return {i: (first, last) for i, first, last in zip(*rows.to_pydict().values(), strict=True)}

    def _needs_unsealed(self, table: str) -> bool:
        return bool(len(self.unsealed[table])) or not self.files[table] or table in self._older

    @functools.cached_property
    def _older(self) -> set[str]:
        """The tables whose first part lacks some of today's columns."""
        with reading_run(self):
            return {
                table
                for table, files in self.files.items()
                if files and set(ALL_SCHEMAS[table].names) - set(pq.read_schema(files[0]).names)
            }


def _list_ends(run: Run, info: SourceInfo) -> dict[str, tuple[Stamp, Stamp]]:
    return {
        name_part(run.path, "frames", info.number, each.batch).name: (each.first, each.last)
        for each in read_stretches(run.stretches_path(info.number))
        if each.first and each.last
    }


def open_database(**config: str) -> duckdb.DuckDBPyConnection:
    # Unless it is given a folder, DuckDB would spill into the current one, which may be the run.
    db = duckdb.connect(config={"temp_directory": "", **config})
    db.execute("""
        SET enable_progress_bar = false; SET autoinstall_known_extensions = false;
        SET parquet_metadata_cache = true; SET python_enable_replacements = false""")
    return db


@contextmanager
def reading_run(*sources: SourceRows) -> Iterator[None]:
    """Says which of their files cannot be read."""
    try:
        yield
    except (duckdb.IOException, duckdb.InvalidInputException, pa.ArrowInvalid) as error:
        if ".parquet" not in str(error):
            _find_damaged_part(sources)
        raise OSError(
            f"cannot read the run: {error}. If that file is damaged, delete it: the rest then "
            "opens, and giving `fformation run` the recording again makes it anew."
        ) from error
    except (duckdb.Error, OSError) as error:
        if type(error) in (duckdb.Error, OSError):  # as from the decoders, which name no file
            _find_damaged_part(sources)
        raise


def _find_damaged_part(sources: Sequence[SourceRows]) -> None:
    for part in (part for source in sources for own in source.files.values() for part in own):
        read_part(part)


def find_frames(part: Path) -> tuple[int, int]:
    """A part's first and last frames, without reading its rows."""
    return _read_frame_range(part, part.stat().st_mtime_ns)


@functools.lru_cache(100_000)  # the parts of two camera-years
def _read_frame_range(part: Path, _changed: int) -> tuple[int, int]:
    about = pq.read_metadata(part)
    if not about.num_rows:
        return 0, -1
    column = about.schema.names.index("frame")
    ends = [about.row_group(g).column(column).statistics for g in (0, about.num_row_groups - 1)]
    return ends[0].min, ends[1].max


@functools.lru_cache(8)
def _remember(_table: str, _rows: Sequence) -> dict[int, tuple[float, float]]:
    """A place for the lifetimes of these very rows, which each new correction needs again."""
    return {}


def quote(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''") + "'"
