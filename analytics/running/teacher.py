"""Other cameras' angles, from a fused run, as labels for one camera's regressors."""

import logging
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from analytics.errors import SettingsError
from analytics.pipeline.describing import Keyframe
from analytics.pipeline.fused import LABEL_COLUMNS
from analytics.store.floor_info import CAMERAS_FOLDER, FloorCamera
from analytics.store.info import SourceInfo
from analytics.store.reader import SourceReader
from analytics.store.run import MARKER, Run
from analytics.store.schema import BOX_COLUMNS
from fformation.solver.coupled import CoupledSolver
from fformation.solver.smoothing import TICK_S
from trackers.boxes import compute_iou
from trackers.tracking.occlusion import compute_visibility

log = logging.getLogger(__name__)

# A camera learns only where its doubt is this many times the others'. Labels from one that sees no
# better cost up to 4 degrees on campus4, however confident they are.
LEAST_ADVANTAGE = 1.25
SAME_IOU = 0.6
REACH_S = 0.3  # from a keyframe to the label of the same box
LONGEST_WAIT_S = 180.0  # for a live floor, which may be waiting for a camera
REFRESH_S = 2.0
_COLUMNS = {"frames": ["time_s"], "sightings": ["time_s", "camera", *BOX_COLUMNS, *LABEL_COLUMNS]}


@dataclass(frozen=True)
class _Unlabelled:
    time_s: float
    seconds: float  # that it stands for
    boxes: np.ndarray
    body: np.ndarray  # features, a row for each box


class Teacher:
    """Keyframes wait here until the floor has reached them. None of them is ever saved."""

    def __init__(self, fused: Path, pupil: SourceInfo, solver: CoupledSolver) -> None:
        self._run, self._pupil, self._solver = Run.open(fused), pupil, solver
        self._waiting: deque[_Unlabelled] = deque()
        self._reader: SourceReader | None = None
        self._camera: FloorCamera | None = None
        self._last_s = -np.inf
        self._refresh()
        if not self._camera and not pupil.is_live:
            raise SettingsError(
                f"orientation.taught_by: {fused} was not fused from {pupil.origin}. Give a run "
                "that `fformation fuse` made from a run of this same recording, where it is now."
            )
        if not pupil.is_live and not self._has_better:
            log.warning("The other cameras of %s see no better, so they teach nothing.", fused)

    def push(self, time_s: float, keyframe: Keyframe) -> None:
        if keyframe.features is not None and len(keyframe.described):
            boxes, seconds = (
                keyframe.detections.boxes[keyframe.described],
                min(time_s - self._last_s, TICK_S),
            )
            self._waiting.append(_Unlabelled(time_s, seconds, boxes, keyframe.features.body))
        self._last_s = time_s
        if self._pupil.is_live and time.monotonic() - self._refreshed_at >= REFRESH_S:
            self._refresh()
        while self._waiting and (
            self._teach(self._waiting[0]) or time_s - self._waiting[0].time_s > LONGEST_WAIT_S
        ):
            self._waiting.popleft()

    def _refresh(self) -> None:
        self._refreshed_at = time.monotonic()
        for info in self._run.sources():
            for camera in info.floor.cameras if info.floor else ():
                if info.floor and (camera.source, camera.origin) == (
                    self._pupil.name,
                    self._pupil.origin,
                ):
                    self._camera, self._start_s = camera, info.floor.grid.start_s
                    self._has_better = _has_better(camera, info.floor.cameras)
                    self._reader = self._reader or SourceReader(self._run, info.number, _COLUMNS)
        if self._reader:
            self._reader.refresh()
            self._reached_s = max(
                (end_s for _, end_s in self._reader.list_spans()), default=-np.inf
            )

    def _teach(self, keyframe: _Unlabelled) -> bool:
        """False if the floor has yet to reach it."""
        if not (self._reader and self._camera and self._camera.views):
            return False
        pose = self._camera.views[max(self._camera.views)].view.pose
        time_s = float(pose.to_floor_s(keyframe.time_s)) - self._start_s
        if time_s + REACH_S > self._reached_s and self._pupil.is_live:
            return False
        rows = self._reader.read("sightings", time_s - REACH_S, time_s + REACH_S)
        rows = rows.filter(pc.equal(rows["camera"], self._camera.name)).drop_null()
        if len(rows) and self._has_better:
            boxes = np.column_stack([rows[name].to_numpy() for name in BOX_COLUMNS])
            overlap = compute_iou(keyframe.boxes, boxes)
            # Each label goes to the one box that is most like its own.
            overlap *= overlap == overlap.max(0)
            is_known, labels = overlap.max(1) >= SAME_IOU, overlap.argmax(1)
            view_deg, confidence = (
                rows[name].to_numpy()[labels[is_known]] for name in LABEL_COLUMNS
            )
            seconds = keyframe.seconds * compute_visibility(keyframe.boxes[is_known]) ** 2
            self._solver.teach(keyframe.body[is_known], view_deg, confidence, seconds)
        return True


def _has_better(pupil: FloorCamera, cameras: list[FloorCamera]) -> bool:
    """Runs of boxes or positions, and those of version 0.1.0, have no doubt."""
    doubts = [other.doubt for other in cameras if other is not pupil and other.doubt is not None]
    return bool(doubts) and (pupil.doubt or 0) > LEAST_ADVANTAGE * float(np.mean(doubts))


def find_own_floor(run: Run) -> Path | None:
    """The run of the floor that these cameras were declared to share."""
    path = run.path.resolve()
    return path.parent if path.name == CAMERAS_FOLDER and (path.parent / MARKER).exists() else None
