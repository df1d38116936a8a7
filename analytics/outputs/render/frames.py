"""Reads one source frame by frame, as the filters, names and corrections show it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from analytics.queries import Study
from analytics.queries.episodes import select_grouped
from analytics.queries.ticks import select_rows, stretches, ticks
from analytics.store.schema import BOX_COLUMNS

_MOST_SAMPLES = 20_000  # enough to find the floor's extent
_BATCH_FRAMES = 1000  # held in memory at a time
# Raw boxes from this long before and after are read too, to reach the keyframes on either side.
KEYFRAME_REACH_S = 10
_BOX = ", ".join(f'"{name}"' for name in BOX_COLUMNS)


@dataclass(frozen=True)
class ShownFrame:
    """One row of `frames`, with what is drawn in it."""

    frame: int
    time_s: float | None
    timestamp: datetime | None
    file: str | None
    file_frame: int | None
    calibration_id: int | None
    drift: list[float] | None
    after_gap: bool  # or after time that was filtered out
    people: list[dict]  # rows of `select_grouped`
    # Everything that may be someone, shown or not: all tracks, and the keyframes' raw boxes.
    boxes_to_blur: np.ndarray


def count_frames(study: Study) -> int:
    return study.fetch(f"SELECT count(*) FROM {ticks(study)}")[0][0].as_py()


def sample_positions(study: Study) -> np.ndarray:
    """A bounded, even sample (n, 2) of where people stood."""
    rows = study.fetch(f"""
        FROM (SELECT x_m, y_m FROM {select_rows(study, study.sources[0], "people")}
              WHERE isfinite(x_m + y_m))
        USING SAMPLE reservoir({_MOST_SAMPLES} ROWS) REPEATABLE (0)""")
    return np.column_stack(rows.columns)


def read_frames(study: Study, with_boxes: bool = False) -> Iterator[ShownFrame]:
    batches = study.db.sql(f"""
        SELECT min(frame), max(frame), min(start_s), max(start_s) FROM {ticks(study)}
        GROUP BY tick // {_BATCH_FRAMES} ORDER BY 1""").fetchall()
    for batch in batches:
        yield from _read_batch(study, *batch, with_boxes=with_boxes)


def read_frame(study: Study, frame: int, time_s: float) -> ShownFrame:
    return next(_read_batch(study, frame, frame, time_s, time_s, with_boxes=not study.untimed))


def read_range(study: Study, first: int, last: int) -> list[ShownFrame]:
    """By frame number, with nothing to blur."""
    return list(_read_batch(study, first, last, 0, 0, with_boxes=False))


def _read_batch(
    study: Study, first: int, last: int, from_s: float, to_s: float, *, with_boxes: bool
) -> Iterator[ShownFrame]:
    source = study.sources[0]
    people: dict[int, list[dict]] = defaultdict(list)
    grouped = select_grouped(study, source, select_rows(study, source, "people", (first, last)))
    for row in study.fetch(f"FROM ({grouped}) ORDER BY person_id").to_pylist():
        people[row["frame"]].append(row)
    boxes = _Boxes(study, from_s, to_s) if with_boxes else None
    frames = study.fetch(f"""
        SELECT frame, time_s, timestamp, file, file_frame, f.calibration_id, drift,
               tick = first_tick AS after_gap
        FROM {select_rows(study, source, "frames", (first, last))} f
        JOIN {stretches(study)} USING (stretch) ORDER BY frame""")
    for row in frames.to_pylist():
        blurred = boxes.find(row["frame"]) if boxes else np.zeros((0, 4))
        yield ShownFrame(**row, people=people[row["frame"]], boxes_to_blur=blurred)


class _Boxes:
    """Stored boxes in a range of time. Corrections and filters must never take a blur away."""

    def __init__(self, study: Study, from_s: float, to_s: float) -> None:
        near = f"time_s BETWEEN {from_s - KEYFRAME_REACH_S} AND {to_s + KEYFRAME_REACH_S}"
        self._tracked, self._raw = (
            np.column_stack(
                study.fetch(f"""
                    SELECT frame::DOUBLE, {_BOX} FROM {study.sources[0].stored(table)}
                    WHERE {near} ORDER BY frame""").columns
            )
            for table in ("people", "detections")
        )

    def find(self, frame: int) -> np.ndarray:
        """Those tracked in a frame, and the raw ones of the nearest frames that have any."""
        frames = self._raw[:, 0]
        before = frames[frames <= frame][-1:].min(initial=frame)
        after = frames[frames >= frame][:1].max(initial=frame)
        raw = self._raw[(frames >= before) & (frames <= after)]
        return np.r_[self._tracked[self._tracked[:, 0] == frame], raw][:, 1:]
