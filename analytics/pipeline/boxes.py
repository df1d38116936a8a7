"""One camera known by its boxes alone: tracks, places and groups, with no pictures or angles."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from analytics.pipeline.camera import list_places
from analytics.pipeline.floor import FloorStages, FloorState
from analytics.settings import Settings
from analytics.store.rows import FrameResult, Stamp
from analytics.store.schema import BOX_COLUMNS
from trackers.boxes import Detections, Tracks
from trackers.camera import FloorLocator, Located, LocatorState, outside_masks
from trackers.tracking import Tracker, TrackerState


@dataclass
class BoxState:
    tracker: TrackerState
    locator: LocatorState
    floor: FloorState
    unplaced: deque[tuple[Stamp, Detections | None]] = field(default_factory=deque)
    next_frame: int = 0


class BoxPipeline:
    """Each frame comes out once, in order."""

    def __init__(
        self,
        settings: Settings,
        picture_size: tuple[int, int],
        trusted_score: float,
        state: BoxState | None = None,
    ) -> None:
        self.tracker = Tracker(settings.tracking, trusted_score, state.tracker if state else None)
        self.tracker.state.picture_size = picture_size
        self.locator = FloorLocator(
            settings.camera, picture_size, True, state.locator if state else None
        )
        self.floor = FloorStages(settings.grouping, state.floor if state else None)
        self.state = state or BoxState(self.tracker.state, self.locator.state, self.floor.state)

    def push(self, stamp: Stamp, raw: Detections | None) -> list[FrameResult]:
        """`raw` is None where the detector did not run."""
        self.state.unplaced.append((stamp, raw))
        self.state.next_frame = stamp.frame + 1
        found = None if raw is None else raw[outside_masks(raw.boxes, self.locator.settings.masks)]
        return self._place(self.tracker.push(stamp.time_s or 0.0, found, None, self.locator.camera))

    def finish(self, is_over: bool) -> list[FrameResult]:
        """Every frame still held. Unless it is over, tracks and groups carry on into later ones."""
        finished = self._place(self.tracker.flush() if is_over else self.tracker.drain())
        finished += self._group(self.locator.flush())
        return finished + (self.floor.flush() if is_over else self.floor.drain())

    def _place(self, tracked: list[Tracks]) -> list[FrameResult]:
        return self._group([located for tracks in tracked for located in self.locator.push(tracks)])

    def _group(self, frames: list[Located]) -> list[FrameResult]:
        return [done for located in frames for done in self.floor.push(self._to_result(located))]

    def _to_result(self, located: Located) -> FrameResult:
        (stamp, raw), tracks = self.state.unplaced.popleft(), located.tracks
        columns = {
            "person_id": tracks.ids,
            **dict(zip(BOX_COLUMNS, tracks.boxes.T, strict=True)),
            "confidence": tracks.confidence,
            "observed": tracks.observed,
            "lifeless": tracks.lifeless,
            **list_places(located),
            **dict.fromkeys(["body_deg", "head_deg"], np.full(len(tracks), np.nan)),
            **dict.fromkeys(["body_confidence", "head_confidence"], np.zeros(len(tracks))),
        }
        return FrameResult(
            stamp,
            columns,
            detections=raw,
            calibration_id=located.calibration_id,
            covariance=located.covariance,
            tables=located.tables,
        )
