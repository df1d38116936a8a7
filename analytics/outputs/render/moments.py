"""Reads one source of a run frame by frame, holding one row group at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS, SCHEMAS

_MOST_SAMPLES = 20_000
_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Moment:
    """One row of `frames`, with the rows of the other tables that belong to it."""

    frame: int
    time_s: float | None
    timestamp: datetime | None
    file: str | None
    file_frame: int | None
    calibration_id: int | None
    after_gap: bool
    people: pa.Table
    groups: list[dict]
    detected_boxes: np.ndarray  # every raw box of the keyframes on either side


def to_columns(rows: pa.Table, *names: str) -> np.ndarray:
    """Numeric columns side by side, with NaN for null."""
    return np.stack([rows[name].to_numpy() for name in names], axis=1).astype(float)


class SourceReader:
    def __init__(self, run: Run, source: str) -> None:
        self._tables = run.snapshot()
        self._of_source = pc.field("source") == source

    def read_moments(self, start_s: float | None, end_s: float | None) -> Iterator[Moment]:
        # From a little earlier and until a little later, to reach the keyframes on either side.
        around = _between(start_s, end_s, margin_s=10)
        people, groups, found = (
            _Cursor(name, self._scan(name, around)) for name in ("people", "groups", "detections")
        )
        for rows in self._scan("frames", _between(start_s, end_s)):
            for row in rows.to_pylist():
                yield Moment(
                    frame=row["frame"],
                    time_s=row["time_s"],
                    timestamp=row["timestamp"],
                    file=row["file"],
                    file_frame=row["file_frame"],
                    calibration_id=row["calibration_id"],
                    after_gap=bool(row["after_gap"]),
                    people=people.find(row["frame"]),
                    groups=groups.find(row["frame"]).to_pylist(),
                    detected_boxes=to_columns(found.find_nearest(row["frame"]), *BOX_COLUMNS),
                )

    def count_frames(self, start_s: float | None, end_s: float | None) -> int:
        return sum(map(len, self._scan("frames", _between(start_s, end_s))))

    def sample_positions(self, start_s: float | None, end_s: float | None) -> np.ndarray:
        """A bounded, even sample (n, 2) of where people stood."""
        rng = np.random.default_rng(0)
        sample = np.zeros((0, 3))
        known = pc.field("x_m").is_valid() & pc.field("y_m").is_valid()
        for rows in self._scan("people", _between(start_s, end_s) & known):
            sample = np.r_[sample, np.c_[rng.random(len(rows)), to_columns(rows, "x_m", "y_m")]]
            if len(sample) > 2 * _MOST_SAMPLES:
                sample = sample[sample[:, 0].argsort()[:_MOST_SAMPLES]]
        return sample[sample[:, 0].argsort()[:_MOST_SAMPLES], 1:]

    def _scan(self, name: str, condition: pc.Expression) -> Iterator[pa.Table]:
        wanted = self._of_source & condition
        table = self._tables[name]
        for path in table.files:
            for part in ds.dataset(path, format="parquet").get_fragments():
                for row_group in part.split_by_row_group(wanted):
                    yield from _cut(row_group.to_table(filter=wanted))
        yield from _cut(table.unsealed.filter(wanted))


def _cut(rows: pa.Table) -> Iterator[pa.Table]:
    return (rows.slice(start, _BATCH_ROWS) for start in range(0, len(rows), _BATCH_ROWS))


def _between(start_s: float | None, end_s: float | None, margin_s: float = 0) -> pc.Expression:
    condition = pc.scalar(True)
    if start_s is not None:
        condition &= pc.field("time_s") >= start_s - margin_s
    if end_s is not None:
        condition &= pc.field("time_s") < end_s + margin_s
    return condition


class _Cursor:
    """Looks up frames, in rising order, in batches of rows that are sorted by frame."""

    def __init__(self, name: str, batches: Iterator[pa.Table]) -> None:
        self._batches = batches
        self._rows = SCHEMAS[name].empty_table()
        self._frames = np.zeros(0, np.int64)

    def find(self, frame: int) -> pa.Table:
        self._advance(frame)
        return self._slice(frame, frame)

    def find_nearest(self, frame: int) -> pa.Table:
        """The rows of this frame, or else those of the frames before and after it that have any."""
        self._advance(frame)
        before, after = self._frames[self._frames <= frame], self._frames[self._frames >= frame]
        return self._slice(before[-1] if len(before) else frame, after[0] if len(after) else frame)

    def _advance(self, frame: int) -> None:
        """Until two later frames are held, so that the first of them is whole."""
        while not self._holds_two_after(frame) and (batch := next(self._batches, None)):
            passed = self._frames[self._frames <= frame]
            kept = self._rows.slice((passed < passed[-1:]).sum())
            self._rows = pa.concat_tables([kept, batch]).combine_chunks()
            self._frames = self._rows["frame"].to_numpy()

    def _holds_two_after(self, frame: int) -> bool:
        later = self._frames[np.searchsorted(self._frames, frame, "right") :]
        return len(later) > 0 and later[0] != later[-1]

    def _slice(self, first: int, last: int) -> pa.Table:
        start, stop = np.searchsorted(self._frames, [first, last + 1])
        return self._rows.slice(start, stop - start)
