"""Stored people on their floor again, with the old calibration or another, and no pictures."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from analytics.pipeline.camera import CUE_COLUMNS, describe_locator, list_places
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult
from analytics.store.schema import BOX_COLUMNS
from fformation import directions
from trackers.boxes import Tracks
from trackers.camera import Calibration, Camera, FloorLocator, Located, TableTop
from trackers.camera.settings import CameraSettings
from trackers.camera.tables import list_boxes, place_tables
from trackers.tracking.occlusion import compute_visibility


class SameFloor:
    """Positions stay. The floor is told again of their errors, and of the tables."""

    def __init__(self, settings: CameraSettings, info: SourceInfo) -> None:
        calibrations = [Calibration.model_validate(known) for known in info.calibrations]
        self._cameras: dict[int | None, Camera] = {known.id: known.camera for known in calibrations}
        self._is_fused = info.floor is not None
        stored = [TableTop.model_validate(table) for table in info.tables]
        if calibrations:
            settings = settings.scale_to(calibrations[0].camera.picture_size)
            placed = (place_tables(c, list_boxes(stored, c.id), settings) for c in calibrations)
            self._tables = [table for tables in placed for table in tables]
        else:
            declared = [TableTop(name=name, outline=top) for name, top in settings.tables.items()]
            self._tables = declared or stored

    def place_all(self, frames: Iterable[FrameResult]) -> Iterator[FrameResult]:
        for floor, stretch in groupby(frames, lambda frame: frame.calibration_id):
            tops = [np.array(t.outline) for t in self._tables if t.calibration_id in (floor, None)]
            for number, frame in enumerate(stretch):
                covariance, people = None, frame.people
                if camera := self._cameras.get(floor):
                    positions = np.column_stack([people["x_m"], people["y_m"]])
                    covariance = camera.compute_covariance(positions, people["position_error_m"])
                elif self._is_fused:
                    covariance = people["position_error_m"][:, None, None] ** 2 * np.eye(2)
                yield replace(frame, covariance=covariance, tables=None if number else tops)

    def describe(self) -> dict[str, Any]:
        return {"tables": [table.model_dump(mode="json") for table in self._tables]}


class Relocation:
    """Angles relative to the camera are kept, and turned onto the new floor."""

    def __init__(self, settings: CameraSettings, info: SourceInfo) -> None:
        assert info.picture_size is not None
        self._locator = FloorLocator(settings, info.picture_size, True)
        self._after_move = {known["id"] for known in info.calibrations if known["after_move"]}
        first_view = {known["id"] for known in info.calibrations} - self._after_move
        stored = [TableTop.model_validate(table) for table in info.tables]
        self._locator.recall_tables(stored, max(first_view, default=None))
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
        return replace(
            frame,
            people=people,
            calibration_id=located.calibration_id,
            covariance=located.covariance,
            tables=located.tables,
        )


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
        cues=np.column_stack([*(people[name] for name in CUE_COLUMNS), np.ones(len(boxes))]),
        drift=frame.drift,
    )
