"""Reading spans of time from one source, in flat memory, while it may still be written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.store.parts import index_parts, reading
from analytics.store.run import Run
from analytics.store.schema import ALL_SCHEMAS, conform


class RowGroup(NamedTuple):
    path: Path
    number: int
    from_s: float
    to_s: float


class SourceReader:
    """Sees what was committed by the last `refresh`. `columns` lists those wanted of each table."""

    def __init__(self, run: Run, number: int, columns: Mapping[str, Sequence[str]]) -> None:
        self._run, self._number, self._columns = run, number, columns
        self._groups: dict[str, list[RowGroup]] = {name: [] for name in columns}
        self._unsealed: dict[str, list[pa.Table]] = {name: [] for name in columns}
        self._sealed = self._committed = 0
        self._latest: dict[str, tuple[RowGroup, pa.Table]] = {}  # for each table, decoded
        self.refresh()

    def refresh(self) -> None:
        # The journal first: rows leave it only after they are in parts.
        journal = self._run.journal(self._number).read(after=self._committed)
        if journal is None or journal.sealed > self._sealed or not self._committed:
            journal = journal and self._run.journal(self._number).read()
            self._list_groups(journal.sealed if journal and journal.batches else np.inf)
            self._unsealed = {name: [] for name in self._columns}
        if journal:
            self._sealed, self._committed = journal.sealed, journal.committed
            for name, _, rows in journal.batches:
                if name in self._columns:
                    self._unsealed[name].append(conform(name, rows).select(self._columns[name]))

    def read(self, table: str, from_s: float, to_s: float) -> pa.Table:
        """The rows from the first time up to, and not including, the second."""
        groups = [g for g in self._groups[table] if g.from_s < to_s and g.to_s >= from_s]
        pieces = [ALL_SCHEMAS[table].empty_table().select(self._columns[table])]
        for rows in *map(self._read_group, groups), *self._unsealed[table]:
            start, end = np.searchsorted(rows["time_s"].to_numpy(), [from_s, to_s])
            pieces += [rows[start:end]] if start < end else []
        return pa.concat_tables(pieces)

    def release(self) -> None:
        """Gives back the memory of what was last read."""
        self._latest.clear()
        pa.default_memory_pool().release_unused()

    def list_spans(self, table: str = "frames") -> list[tuple[float, float]]:
        """The first and last time of each piece of a table. There are no rows between them."""
        spans = [(group.from_s, group.to_s) for group in self._groups[table]]
        ends = (rows["time_s"].take([0, len(rows) - 1]) for rows in self._unsealed[table])
        return spans + [tuple(times.to_pylist()) for times in ends if not times.null_count]

    def _list_groups(self, last_batch: float) -> None:
        parts = index_parts(self._run.path, self._columns)[self._number]
        for name, known in self._groups.items():
            paths = [parts[b][name] for b in sorted(parts) if b <= last_batch and name in parts[b]]
            kept, done = set(paths), {group.path for group in known}
            new = [group for path in paths if path not in done for group in _read_footer(path)]
            self._groups[name] = [group for group in known if group.path in kept] + new

    def _read_group(self, group: RowGroup) -> pa.Table:
        table = group.path.parent.name
        if table not in self._latest or self._latest[table][0] != group:
            self._latest[table] = group, self._decode(group)
        return self._latest[table][1]

    def _decode(self, group: RowGroup) -> pa.Table:
        table = group.path.parent.name
        with reading(group.path), pq.ParquetFile(group.path) as file:
            there = [name for name in self._columns[table] if name in file.schema_arrow.names]
            rows = file.read_row_group(group.number, there, use_threads=False)
        return conform(table, rows).select(self._columns[table])


def _read_footer(path: Path) -> list[RowGroup]:
    with reading(path):
        footer = pq.read_metadata(path)
    place = footer.schema.to_arrow_schema().get_field_index("time_s")
    times = (footer.row_group(k).column(place).statistics for k in range(footer.num_row_groups))
    return [RowGroup(path, k, s.min, s.max) for k, s in enumerate(times) if s and s.has_min_max]
