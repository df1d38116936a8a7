"""The cameras of a floor, read from their runs."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from analytics.errors import RunError
from analytics.pipeline.footage import COLUMNS, ONLY_FLOOR, to_footage, to_frame_rows
from analytics.store.info import SourceInfo
from analytics.store.reader import SourceReader
from analytics.store.run import Run, name_runs
from trackers.camera import Calibration
from trackers.camera.settings import CameraSettings
from trackers.fusion.columns import sum_by
from trackers.fusion.footage import NO_CALIBRATION, Footage
from trackers.fusion.stretches import BLOCK_S, CameraStretch

RATE_SPAN_S = 60.0  # from which a camera's frame rate is taken


@dataclass
class _Extent:
    from_s: float = 0.0
    to_s: float = 0.0
    row_counts: Counter[int] = field(default_factory=Counter)


class StoredCamera:
    """One source, which may still be growing. Nothing in its run is changed."""

    def __init__(self, name: str, run: Run, info: SourceInfo) -> None:
        self.name, self.run, self.info = name, run, info
        self._reader = SourceReader(run, info.number, COLUMNS)
        self._first_calibration: tuple[float, int] | None = None

    def __reduce__(self) -> tuple:
        """Another process opens it afresh."""
        return StoredCamera, (self.name, self.run, self.info)

    def refresh(self) -> None:
        self._reader.refresh()
        self.info = self.run.read_info(self.info.number)  # last, so that it covers those rows

    def release(self) -> None:
        self._reader.release()

    @property
    def span_s(self) -> tuple[float, float] | None:
        """The times of its first and last frames."""
        spans = self._reader.list_spans()
        return (spans[0][0], spans[-1][1]) if spans else None

    def find_next_s(self, time_s: float) -> float:
        """A time from this one on, before which it has no frames."""
        later = (max(start, time_s) for start, end in self._reader.list_spans() if end >= time_s)
        return next(later, math.inf)

    def read(self, from_s: float, to_s: float) -> Footage:
        frames, people, boxes = (self._reader.read(name, from_s, to_s) for name in COLUMNS)
        likely = boxes.filter(pc.field("confidence") >= (self.info.trusted_score or 0) / 2)
        masks = []
        if (stored := self.info.settings.get("camera", {})).get("masks") and self.info.picture_size:
            drawn = CameraSettings(masks=stored["masks"], picture_size=stored.get("picture_size"))
            masks = drawn.scale_to(self.info.picture_size).masks
        footage = to_footage(frames, people, likely, bool(self.info.picture_size), masks)
        if len(footage.frames) and footage.frames.calibration_id[0] == NO_CALIBRATION:
            # It had no metres until somebody came, but it was watching an empty floor.
            first_s, calibration_id = self._find_first_calibration()
            is_empty = (footage.frames.time_s < first_s) & (frames["n_people"].to_numpy() == 0)
            ids = np.where(is_empty, calibration_id, footage.frames.calibration_id)
            footage = replace(footage, frames=replace(footage.frames, calibration_id=ids))
        return footage

    def measure_rate(self) -> tuple[float, int]:
        """Frames a second, and how many frames there are to each that has rows."""
        assert self.span_s is not None
        start_s = self.span_s[0]
        frames = to_frame_rows(self._reader.read("frames", start_s, start_s + RATE_SPAN_S), True)
        is_step = ~frames.after_gap[1:]
        counts, steps_s = np.diff(frames.frame)[is_step], np.diff(frames.time_s)[is_step]
        if not steps_s.sum():
            raise RunError(f"'{self.name}' has too few frames to tell its rate: put another first.")
        # Timestamps are rounded, and some frames are dropped or late.
        usual_s = np.median(steps_s / counts)
        is_usual = np.abs(steps_s / counts - usual_s) <= usual_s / 2
        return round(counts[is_usual].sum() / steps_s[is_usual].sum(), 3), int(np.median(counts))

    def list_stretches(self, number: int, from_s: float = -math.inf) -> list[CameraStretch]:
        """One for each calibration, with what was seen under it from that time on."""
        info, extents = self.info, self._measure_extents(from_s)
        known = {stored["id"]: Calibration.model_validate(stored) for stored in info.calibrations}
        stretches = []
        for calibration_id in known if info.picture_size else [ONLY_FLOOR]:
            calibration, extent = known.get(calibration_id), extents.get(calibration_id, _Extent())
            stretches.append(
                CameraStretch(
                    number,
                    self.name,
                    calibration_id,
                    calibration.camera if calibration else None,
                    is_surveyed=not calibration or calibration.method == "ground_points",
                    has_moved=bool(calibration and calibration.after_move),
                    started_s=info.started.timestamp() if info.started else None,
                    from_s=extent.from_s,
                    to_s=extent.to_s,
                    row_counts=dict(extent.row_counts),
                    read=self.read,
                )
            )
        return stretches

    def _find_first_calibration(self) -> tuple[float, int]:
        """When it first had metres, and under which calibration."""
        if self._first_calibration is None:
            known = self._measure_extents(-math.inf).items()
            starts = [
                (extent.from_s, number) for number, extent in known if number != NO_CALIBRATION
            ]
            self._first_calibration = min(starts, default=None)
        return self._first_calibration or (-math.inf, NO_CALIBRATION)

    def _measure_extents(self, from_s: float) -> dict[int, _Extent]:
        extents: dict[int, _Extent] = {}
        for start_s, end_s in self._join_spans(from_s):
            table = self._reader.read("frames", start_s, math.nextafter(end_s, math.inf))
            frames = to_frame_rows(table, bool(self.info.picture_size))
            for calibration_id in np.unique(frames.calibration_id).tolist():
                is_own = frames.calibration_id == calibration_id
                times_s = frames.time_s[is_own]
                extent = extents.setdefault(calibration_id, _Extent(float(times_s[0]), 0.0))
                extent.to_s = float(times_s[-1])
                blocks, rows = np.unique((times_s // BLOCK_S).astype(int), return_inverse=True)
                people = sum_by(rows, table["n_people"].to_numpy()[is_own], len(blocks)).astype(int)
                counts = Counter(dict(zip(blocks.tolist(), people.tolist(), strict=True)))
                extent.row_counts += counts
        return extents

    def _join_spans(self, from_s: float) -> Iterator[tuple[float, float]]:
        """Spans that are neither tiny, as a live camera's commits are, nor huge."""
        start_s = None
        spans = [span for span in self._reader.list_spans() if span[1] >= from_s]
        for place, (first_s, last_s) in enumerate(spans, 1):
            start_s = max(first_s, from_s) if start_s is None else start_s
            if last_s - start_s >= BLOCK_S or place == len(spans):
                yield start_s, last_s
                start_s = None


def open_cameras(paths: Sequence[Path]) -> list[StoredCamera]:
    """All the sources of these runs, under their own names, or as RUN/SOURCE where those repeat."""
    runs = {name: Run.open(path) for name, path in name_runs(list(paths)).items()}
    sources = [(name, run, info) for name, run in runs.items() for info in run.sources()]
    counts = Counter(info.name for _, _, info in sources)
    return [
        StoredCamera(info.name if counts[info.name] == 1 else f"{name}/{info.name}", run, info)
        for name, run, info in sources
    ]
