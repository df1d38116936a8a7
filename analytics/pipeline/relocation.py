"""Placing stored people again, with another calibration and no pictures."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from analytics.pipeline.camera import describe_locator, list_places
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult
from analytics.store.schema import BOX_COLUMNS
from fformation import directions
from trackers.boxes import Tracks
from trackers.camera import FloorLocator, Located
from trackers.camera.settings import CameraSettings
from trackers.tracking.occlusion import compute_visibility


class Relocation:
    """Angles relative to the camera are kept, and turned onto the new floor."""

    def __init__(self, settings: CameraSettings, info: SourceInfo) -> None:
        assert info.picture_size is not None
        self._locator = FloorLocator(settings, info.picture_size, True)
        self._after_move = {known["id"] for known in info.calibrations if known["after_move"]}
        self._waiting: deque[FrameResult] = deque()

    def place_all(self, frames: Iterable[FrameResult]) -> Iterator[FrameResult]:
        placed: FrameResult | None = None  # the last frame that had a calibration
        for frame in frames:
            if frame.stamp.after_gap:
                yield from map(self._apply, self._locator.flush())
            if placed and self._shows_move(placed, frame):
                self._locator.restart(placed.stamp.time_s or 0.0, frame.stamp.time_s)
            placed = None if frame.calibration_id is None else frame
            self._waiting.append(frame)
            yield from map(self._apply, self._locator.push(_to_tracks(frame)))
        yield from map(self._apply, self._locator.flush())

    def describe(self) -> dict[str, Any]:
        return describe_locator(self._locator)

    def _shows_move(self, before: FrameResult, frame: FrameResult) -> bool:
        """The new calibration is for the first view, and holds no longer than the old one did."""
        now = frame.calibration_id
        return now != before.calibration_id and (now is None or now in self._after_move)

    def _apply(self, located: Located) -> FrameResult:
        frame = self._waiting.popleft()
        people = {**frame.people, **list_places(located)}
        for part in "body", "head":
            view_deg = located.handedness * people[f"{part}_view_deg"]
            people[f"{part}_deg"] = directions.wrap(located.bearing_deg + view_deg)
        return replace(frame, people=people, calibration_id=located.calibration_id)


def _to_tracks(frame: FrameResult) -> Tracks:
    people = frame.people
    boxes = np.column_stack([people[name] for name in BOX_COLUMNS]).astype(float)
    return Tracks(
        time_s=frame.stamp.time_s or 0.0,
        ids=people["person_id"],
        boxes=boxes,
        confidence=people["confidence"],
        observed=people["observed"],
        detection_rows=np.arange(people["observed"].sum()),
        visibility=compute_visibility(boxes),
        lifeless_ids=tuple(people["person_id"][people["lifeless"]].tolist()),
    )
