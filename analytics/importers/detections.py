"""Boxes found earlier, from a file or a run, in place of a detector."""

import logging
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from analytics.errors import InputError
from analytics.importers import mot
from analytics.importers.boxes import BoxFormat, read_boxes
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from trackers.boxes import Detections
from trackers.camera.tables import TableTop, list_boxes
from trackers.detectors.download import compute_checksum

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredDetections:
    by_frame: dict[int, Detections]
    trusted_score: float
    checksum: str
    from_run: bool  # a run leaves out the keyframes in which nothing changed
    notes: tuple[str, ...] = ()  # what was assumed of a file, and what was left out
    origin: SourceInfo | None = None  # the run's source
    end: int | None = None  # the first frame that an unfinished run did not reach

    def get(self, frame: int) -> Detections | None:
        """None where the detector did not run."""
        if self.end is not None and frame >= self.end:
            raise InputError(
                f"the run given as --detections stops at frame {self.end}: finish it first, or "
                "leave the option out."
            )
        if self.from_run or frame in self.by_frame:
            return self.by_frame.get(frame)
        # A file leaves out frames with nobody in them, and may hold only keyframes.
        before = bisect(self._frames, frame) - 1
        since = frame - (self._frames[before] if before >= 0 else -1)
        return Detections.empty() if since % (2 * self._stride - 1) == 0 else None

    @cached_property
    def _frames(self) -> list[int]:
        return sorted(self.by_frame)

    @cached_property
    def _stride(self) -> int:
        return int(np.ceil(np.median(np.diff(self._frames)))) if len(self._frames) > 1 else 1


def read_detections_file(path: Path, given: BoxFormat) -> StoredDetections:
    """Frames and pixels count from 0. With a picture size, boxes are checked against it."""
    notes: list[str] = []
    found = read_boxes(path, given, notes.append)
    for note in notes:
        logger.warning("%s", note)
    trusted_score = mot.estimate_trusted_score(found)
    mot.check_crowds(found, trusted_score)
    return StoredDetections(found, trusted_score, compute_checksum(path), False, tuple(notes))


def read_stored_detections(
    path: Path, source: str, given: BoxFormat | None = None
) -> StoredDetections:
    if not path.is_dir():
        return read_detections_file(path, given or BoxFormat())
    run = Run.open(path)
    stored = {info.name: info for info in run.sources()}
    info = next(iter(stored.values())) if len(stored) == 1 else stored.get(source)
    if info is None or info.trusted_score is None:
        raise InputError(f"{path} holds no detections for the source '{source}'.")
    rows = run.read("detections", info.name)
    boxes = np.column_stack([rows[name].to_numpy() for name in BOX_COLUMNS]).astype(float)
    # Tables are recorded once for the source; those of its first view stand for every keyframe.
    first_view = max((c["id"] for c in info.calibrations if not c["after_move"]), default=None)
    tops = list_boxes([TableTop.model_validate(table) for table in info.tables], first_view)
    tables = np.column_stack([tops, np.ones(len(tops))])
    everything = Detections(boxes, rows["confidence"].to_numpy().astype(float), tables=tables)
    kept = run.read("frames", info.name)
    # `rows_per_s` thins the frames, but keeps every keyframe's boxes.
    frames = np.union1d(kept.filter(pc.field("detected"))["frame"], rows["frame"]).astype(int)
    if info.settings.get("output", {}).get("rows_per_s"):
        # A keyframe with no box left no trace, except that everyone is gone in the next row.
        is_emptied = np.diff((kept["n_people"].to_numpy() == 0).astype(int), prepend=1) > 0
        frames = np.union1d(frames, kept["frame"].to_numpy()[is_emptied])
    end = None if info.finished else int(np.r_[kept["frame"], frames].max(initial=-1)) + 1
    spans = np.searchsorted(rows["frame"].to_numpy(), [frames, frames + 1]).T
    found = {int(f): everything[np.arange(*span)] for f, span in zip(frames, spans, strict=True)}
    return StoredDetections(found, info.trusted_score, info.models["detector"], True, (), info, end)
