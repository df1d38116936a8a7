"""A run's Parquet files, and each source's list of those that there should be.

A seal writes one part in each table that has new rows. Those parts are one stretch of frames.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.errors import RunError
from analytics.store.files import write_atomically
from analytics.store.rows import Stamp, read_stamp
from analytics.store.schema import conform

ROWS_PER_GROUP = 122_880  # DuckDB's own, which it reads in parallel
_RISING = "frame", "timestamp", "file_frame"
_PART_NAME = re.compile(r"(\d{6})-(\d{9})\.parquet")

# For each source's number and each batch's, the part of each table.
PartIndex = dict[int, dict[int, dict[str, Path]]]


class Stretch(msgspec.Struct, frozen=True):
    batch: int
    tables: list[str]  # those with a part; none once retention has removed them
    # Of its rows in `frames`. None if it has none, or if they were lost before this was noted.
    first: Stamp | None = None
    last: Stamp | None = None
    calibration_id: int | None = None  # of the last frame

    @classmethod
    def describe(cls, batch: int, tables: Iterable[str], frames: pa.Table | None) -> "Stretch":
        if frames is None or not len(frames):
            return cls(batch, sorted(tables))
        first, last = frames.take([0, len(frames) - 1]).to_pylist()
        return cls(
            batch, sorted(tables), read_stamp(first), read_stamp(last), last["calibration_id"]
        )


def name_part(run: Path, table: str, number: int, batch: int) -> Path:
    return run / table / f"{number:06d}-{batch:09d}.parquet"


def index_parts(run: Path, tables: Iterable[str]) -> PartIndex:
    """`frames` is written last and listed first, so a seal that has it is seen whole."""
    index: PartIndex = defaultdict(lambda: defaultdict(dict))
    for table in sorted(tables, key=lambda table: table != "frames"):
        folder = run / table
        for name in os.listdir(folder) if folder.is_dir() else ():  # noqa: PTH208
            if found := _PART_NAME.fullmatch(name):
                index[int(found[1])][int(found[2])][table] = folder / name
    return index


def read_part(path: Path) -> pa.Table:
    """With today's columns, whichever version wrote it."""
    with reading(path), pq.ParquetFile(path) as file:
        return conform(path.parent.name, file.read())


def write_part(path: Path, rows: pa.Table) -> None:
    """A dictionary of values that seldom repeat makes a file larger, and slower to read.

    Measured numbers are noise to zstd, which takes three times as long over them as Snappy.
    """
    compression, repeating = {}, []
    for field in rows.schema:
        is_list = pa.types.is_list(field.type)
        leaf = f"{field.name}.list.element" if is_list else field.name
        is_measured = pa.types.is_floating(field.type.value_type if is_list else field.type)
        compression[leaf] = "snappy" if is_measured and field.name != "time_s" else "zstd"
        repeating += [] if is_measured or field.name in _RISING else [leaf]
    with write_atomically(path) as file:
        pq.write_table(
            rows, file, ROWS_PER_GROUP, compression=compression, use_dictionary=repeating
        )


def read_stretches(path: Path) -> list[Stretch]:
    """One source's list. Format 1 had none."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Stretch])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def add_unlisted(listed: list[Stretch], parts: Mapping[int, Mapping[str, Path]]) -> list[Stretch]:
    unlisted = parts.keys() - {stretch.batch for stretch in listed}
    inferred = [_infer_stretch(batch, parts[batch]) for batch in unlisted]
    return sorted(listed + inferred, key=lambda stretch: stretch.batch)


def write_stretches(path: Path, stretches: list[Stretch]) -> None:
    with write_atomically(path) as file:
        file.write(msgspec.json.encode(stretches))


def _infer_stretch(batch: int, parts: Mapping[str, Path]) -> Stretch:
    """From the parts' footers alone. Rows of one table tell which others the same frames had."""
    tables, first, last = set(parts), None, None
    if tables - {"detections"}:  # a thinned run keeps the boxes of frames that have no row
        tables.add("frames")
    if "frames" in parts:
        frames, times_s, people = _read_ranges(parts["frames"], "frame", "time_s", "n_people")
        first, last = (Stamp(frames[end], times_s[end]) for end in (0, 1))
        tables |= {"people"} if people[1] else set()
    if "people" in parts and "groups" not in parts:
        [group_ids] = _read_ranges(parts["people"], "group_id")
        tables |= set() if group_ids[1] is None else {"groups"}
    return Stretch(batch, sorted(tables), first, last)


def _read_ranges(path: Path, *columns: str) -> list[tuple[Any, Any]]:
    """The least and the greatest value of each column, or None twice."""
    with reading(path):
        footer = pq.read_metadata(path)
    ranges = []
    for place in map(footer.schema.to_arrow_schema().get_field_index, columns):
        known = [footer.row_group(i).column(place).statistics for i in range(footer.num_row_groups)]
        ends = [end for s in known if s and s.has_min_max for end in (s.min, s.max)]
        ranges.append((min(ends, default=None), max(ends, default=None)))
    return ranges


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the system's, where Arrow's own have no number
            raise
        raise RunError(
            f"{path} is damaged: delete it, and give `fformation run` the recording again to make "
            "it anew."
        ) from None
