"""Lays out one frame of the video: the picture, if there is one, beside the floor plan."""

from datetime import timedelta

import cv2
import numpy as np

from analytics.outputs.render import pen
from analytics.outputs.render.frames import ShownFrame, sample_positions
from analytics.outputs.render.marks import Marks
from analytics.outputs.render.overlay import FrameCamera, blur_people, draw_overlay
from analytics.outputs.render.plan import FloorPlan
from analytics.outputs.render.views import FloorViews
from analytics.queries import Study
from analytics.queries.floor import list_floor_zones
from analytics.queries.notes import list_notes
from trackers.camera import Calibration

# Large enough for readable labels, and small enough to play anywhere.
LOWEST_PX, HIGHEST_PX, WIDEST_PX = 576, 720, 1280
PLAN_WIDTH_PX = 520
PLAN_ALONE = (960, 720)


class Canvas:
    def __init__(
        self, study: Study, with_picture: bool, blur: bool, views: FloorViews | None = None
    ) -> None:
        source, self._views = study.sources[0].info, views
        self._study, self._positions, self._blur = study, sample_positions(study), blur
        self._notes = list_notes(study)
        self._calibrations: dict[int | None, Calibration] = {
            stored["id"]: Calibration.model_validate(stored) for stored in source.calibrations
        }
        self._plan: tuple[int | None, FloorPlan] | None = None
        self._picture_size, self._plan_size = (0, 0), PLAN_ALONE
        if with_picture and source.picture_size:
            self._picture_size = _fit_picture(*source.picture_size)
            self._plan_size = PLAN_WIDTH_PX, max(self._picture_size[1], LOWEST_PX)
            self._zoom = np.divide(self._picture_size, source.picture_size)
        if views:
            self._picture_size = views.size
            self._plan_size = PLAN_WIDTH_PX, max(views.size[1], LOWEST_PX)
        self.size = self._picture_size[0] + self._plan_size[0], self._plan_size[1]

    def prepare(self, picture: np.ndarray, shown: ShownFrame) -> np.ndarray:
        """The recording's picture at the size shown, and blurred if that was asked for."""
        how = cv2.INTER_AREA if picture.shape[1] > self._picture_size[0] else cv2.INTER_CUBIC
        picture = cv2.resize(picture, self._picture_size, interpolation=how)
        if self._blur:
            blur_people(picture, shown.boxes_to_blur * np.tile(self._zoom, 2))
        return picture

    def draw(self, shown: ShownFrame, marks: Marks, prepared: np.ndarray | None) -> np.ndarray:
        calibration = self._calibrations.get(shown.calibration_id)
        camera = calibration.camera if calibration else None
        if self._plan is None or self._plan[0] != shown.calibration_id:
            source, floor = self._study.sources[0], shown.calibration_id
            zones, tables = (
                list_floor_zones(self._study, source, floor),
                source.list_furniture(floor),
            )
            plan = FloorPlan(self._plan_size, self._positions, camera, zones, tables, self._notes)
            for name, place in self._views.places.items() if self._views else ():
                plan.mark_camera(name, place)
            self._plan = shown.calibration_id, plan
        frame = np.empty((self.size[1], self.size[0], 3), np.uint8)
        width, height = self._picture_size
        frame[:, width:] = self._plan[1].draw(marks, _tell_time(shown))
        if prepared is None or height < len(frame):
            frame[:, :width] = pen.INK
        picture = self._views.draw(shown, marks) if self._views else None
        if prepared is not None:
            picture = prepared.copy()
            draw_overlay(picture, marks, FrameCamera.of(camera, shown.drift), self._zoom)
        if picture is not None:
            top = (len(frame) - height) // 2
            frame[top : top + height, :width] = picture
        return frame


def _fit_picture(width: int, height: int) -> tuple[int, int]:
    """H.264 needs it even."""
    zoom = min(min(max(height, LOWEST_PX), HIGHEST_PX) / height, WIDEST_PX / width)
    return max(round(width * zoom / 2), 1) * 2, max(round(height * zoom / 2), 1) * 2


def _tell_time(shown: ShownFrame) -> str:
    if shown.time_s is None:
        return f"frame {shown.frame}"
    seconds, tenths = divmod(int(shown.time_s * 10 + 1e-6), 10)
    elapsed = f"{timedelta(seconds=seconds)}.{tenths}"
    return f"{elapsed}   {shown.timestamp:%Y-%m-%d %H:%M:%S %Z}" if shown.timestamp else elapsed
