"""A source's frames by time, however long it is."""

import functools
import math
import threading
from dataclasses import dataclass

import numpy as np

from analytics.annotations.labels import ROUNDING_S
from analytics.store.source_rows import TIME, SourceRows, reading_run

BLOCK_FRAMES = 50  # read at once, in about the time for which a frame is shown
OVERVIEW_BARS = 300  # three or four pixels each


@dataclass(frozen=True)
class ReelFrame:
    row: dict  # of `frames`, where `time_s` is the frame's number if there are no times
    block: int
    previous_s: float | None
    next_s: float | None


class Reel:
    def __init__(self, source: SourceRows) -> None:
        self.source = source
        self._db, self._lock = source.connect(), threading.Lock()
        self._read_block = functools.lru_cache(8)(self._fetch_block)
        with reading_run(self.source):
            blocks = self._db.sql(f"""
                SELECT min(frame) AS first, max(frame) AS last, min({TIME}) AS first_s,
                       max({TIME}) AS last_s, coalesce(avg(n_people), 0) AS people,
                       coalesce(max(calibration_id), -1) AS floor, count(time_s) > 0 AS is_timed,
                       count(*) AS frames
                FROM {source.rows("frames")} GROUP BY frame // {BLOCK_FRAMES} ORDER BY 1""")
            self.blocks: dict[str, np.ndarray] = blocks.fetchnumpy()  # type: ignore[assignment]

    def __len__(self) -> int:
        return len(self.blocks["first"])

    @property
    def count(self) -> int:
        return int(self.blocks["frames"].sum())

    @property
    def is_timed(self) -> bool:
        return bool(self.blocks["is_timed"].all())

    @property
    def span_s(self) -> tuple[float, float]:
        """The times of the first frame and the last."""
        return self.span_of(0, len(self)) if len(self) else (0.0, 0.0)

    def span_of(self, start: int, stop: int) -> tuple[float, float]:
        """Of a range of blocks."""
        return float(self.blocks["first_s"][start]), float(self.blocks["last_s"][:stop][-1])

    def find_block(self, time_s: float) -> int:
        after = np.searchsorted(self.blocks["first_s"], time_s + ROUNDING_S, "right")
        return max(int(after) - 1, 0)

    def find(self, time_s: float) -> ReelFrame:
        """The last frame at or before a time, or else the first. There must be one."""
        block = self.find_block(time_s)
        rows = self._read_block(block)
        times = [
            float(self.blocks["last_s"][block - 1]) if block else None,
            *(row["time_s"] for row in rows),
            float(self.blocks["first_s"][block + 1]) if block + 1 < len(self) else None,
        ]
        place = max(sum(row["time_s"] <= time_s + ROUNDING_S for row in rows) - 1, 0)
        return ReelFrame(rows[place], block, times[place], times[place + 2])

    def count_people(self) -> list[float | None]:
        """The most who were in view in each of equal parts of the span. None was not observed."""
        start_s, end_s = self.span_s
        scale = (OVERVIEW_BARS - 1) / (end_s - start_s or 1)
        first_s, last_s = self.blocks["first_s"], self.blocks["last_s"]
        until_s = np.minimum(last_s + (last_s - first_s) / self.blocks["frames"], end_s)
        first, last = (((each - start_s) * scale).astype(int) for each in (first_s, until_s))
        most = np.full(OVERVIEW_BARS, math.nan)
        for bars in first, last:
            np.fmax.at(most, bars, self.blocks["people"])
        for block in np.flatnonzero(last > first + 1):
            most[first[block] + 1 : last[block]] = self.blocks["people"][block]
        return most.round(1).tolist()

    def _fetch_block(self, block: int) -> list[dict]:
        first, last = int(self.blocks["first"][block]), int(self.blocks["last"][block])
        rows = self.source.within("frames", first, last).rows("frames")
        with self._lock, reading_run(self.source):
            found = self._db.sql(f"""
                SELECT frame, {TIME}::DOUBLE AS time_s, epoch_us(timestamp) / 1e6 AS clock_s, file,
                       file_frame, calibration_id, drift
                FROM {rows} WHERE frame BETWEEN {first} AND {last} ORDER BY frame""")
            return found.to_arrow_table().to_pylist()
