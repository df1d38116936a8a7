"""What corrections need to know of the stored rows, worked out once and kept in a file.

Written rows never change, so an answer holds for as long as its question, which is its key, does.
The file can be deleted at any time.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from analytics.annotations.labels import Span, cover
from analytics.store.files import write_atomically
from analytics.store.guard import CORRECTIONS_CACHE
from analytics.store.source_rows import TIME, SourceRows, reading_run


class Cache:
    def __init__(self, run: Path) -> None:
        self._path = run / CORRECTIONS_CACHE
        self._known: dict[str, Any] = {}
        self._used: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(self._path.read_bytes()))

    def get(self, question: object, answer: Callable[[], Any]) -> Any:
        key = hashlib.blake2b(repr(question).encode(), digest_size=12).hexdigest()
        if key not in self._used:
            self._used[key] = self._known[key] if key in self._known else answer()
        return self._used[key]

    def save(self) -> None:
        """If anything is new. A run that cannot be written to is only slower."""
        if self._used.keys() - self._known.keys():
            with suppress(OSError), write_atomically(self._path, sync=False) as file:
                file.write(json.dumps(self._used).encode())


class Lookups:
    """Of one source. It must be closed."""

    def __init__(self, source: SourceRows, cache: Cache) -> None:
        self._source, self._cache = source, cache
        self._db: duckdb.DuckDBPyConnection | None = None

    def recall(self, question: tuple, answer: Callable[[], Any]) -> Any:
        return self._cache.get((self._source.info.name, self._source.lost, question), answer)

    def read(
        self, table: str, columns: str, from_s: float, to_s: float, rest: str = ""
    ) -> pa.Table:
        """Rows in a time range. `rest` is SQL that follows the condition."""
        # A condition on the plain column lets DuckDB skip files.
        time = "time_s" if self.is_timed else "frame"
        return self._fetch(f"""
            SELECT {columns} FROM {self._source.rows(table)}
            WHERE {time} >= '{from_s!r}'::DOUBLE AND {time} < '{to_s!r}'::DOUBLE {rest}""")

    @property
    def is_timed(self) -> bool:
        first = f"SELECT time_s FROM {self._source.rows('frames')} LIMIT 1"
        return self.recall(("timed",), lambda: not self._fetch(first)[0].null_count)

    def has_frames(self, from_s: float, to_s: float) -> bool:
        def look() -> bool:
            return bool(len(self.read("frames", "frame", from_s, to_s, "LIMIT 1")))

        # A run that is still going may get some.
        return self.recall(("frames", from_s, to_s), look) or look()

    def find_both_seen(self, a: Span, b: Span) -> float | None:
        """The first time at which both have a row. Tracks from a table may have long holes."""
        both = a.clip(b.from_s, b.to_s)
        if both.is_empty:
            return None
        rest = f"""AND person_id IN ({a.stored_id}, {b.stored_id})
                   GROUP BY ALL HAVING count(*) > 1 ORDER BY 1 LIMIT 1"""
        times = self.recall(
            ("both", b.stored_id, *both[:3]),
            lambda: self.read("people", TIME, both.from_s, both.to_s, rest)[0].to_pylist(),
        )
        return times[0] if times else None

    def find_presence(self, span: Span) -> list[Span]:
        """The parts of a span in which its track has a row in every frame, with mean positions."""
        found = self.recall(("presence", *span[:3]), lambda: self._list_presence(span))
        return [
            cover(span.stored_id, first_s, last_s, span.label)._replace(x_m=x_m, y_m=y_m)
            for first_s, last_s, x_m, y_m in found
        ]

    def close(self) -> None:
        if self._db:
            self._db.close()

    def _list_presence(self, span: Span) -> list[list[float]]:
        times = span.from_s, span.to_s
        frames = self.read("frames", f"frame, {TIME} AS time_s, calibration_id", *times)
        rows = self.read("people", "frame, x_m, y_m", *times, f"AND person_id = {span.stored_id}")
        both = frames.to_pandas().merge(rows.to_pandas(), how="left", indicator="seen")
        both["seen"] = both["seen"] == "both"
        state = both[["seen", "calibration_id"]].fillna(-1)
        parts = both[both["seen"]].groupby((state != state.shift()).any(axis=1).cumsum())
        found = parts.agg({"time_s": ["min", "max"], "x_m": "mean", "y_m": "mean"})
        return found.to_numpy(float).tolist()

    def _fetch(self, sql: str) -> pa.Table:
        self._db = self._db or self._source.connect()
        with reading_run(self._source):
            return self._db.sql(sql).to_arrow_table()
