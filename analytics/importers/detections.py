"""Boxes found earlier, from a MOTChallenge file or a run, in place of a detector."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from analytics.errors import InputError
from analytics.importers import mot
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from trackers.boxes import Detections
from trackers.detectors.download import compute_checksum


@dataclass(frozen=True)
class StoredDetections:
    by_frame: dict[int, Detections]
    trusted_score: float
    checksum: str
    from_run: bool  # a run leaves out the keyframes in which nothing changed

    def get(self, frame: int) -> Detections | None:
        """None where the detector did not run."""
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


def read_stored_detections(path: Path, source: str) -> StoredDetections:
    if not path.is_dir():
        found = mot.read_detections(path)
        trusted_score = mot.estimate_trusted_score(found)
        return StoredDetections(found, trusted_score, compute_checksum(path), from_run=False)
    run = Run.open(path)
    stored = {info.name: info for info in run.sources()}
    info = next(iter(stored.values())) if len(stored) == 1 else stored.get(source)
    if info is None or info.trusted_score is None:
        raise InputError(f"{path} holds no detections for the source '{source}'.")
    rows = run.read("detections", info.name)
    boxes = np.column_stack([rows[name].to_numpy() for name in BOX_COLUMNS]).astype(float)
    everything = Detections(boxes, rows["confidence"].to_numpy().astype(float))
    frames = run.read("frames", info.name).filter(pc.field("detected"))["frame"].to_numpy()
    spans = np.searchsorted(rows["frame"].to_numpy(), [frames, frames + 1]).T
    found = {int(f): everything[np.arange(*span)] for f, span in zip(frames, spans, strict=True)}
    return StoredDetections(found, info.trusted_score, info.models["detector"], from_run=True)
