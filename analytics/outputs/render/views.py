"""The cameras of a fused run side by side, with the floor's ids and colours on each."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.outputs.render import pen
from analytics.outputs.render.frames import KEYFRAME_REACH_S, ShownFrame
from analytics.outputs.render.marks import Marks
from analytics.outputs.render.overlay import FrameCamera, blur_people, draw_overlay
from analytics.outputs.render.recording import (
    FRAME_REACH_S,
    PictureReader,
    find_camera_rows,
    has_pictures,
)
from analytics.queries import Study
from analytics.store.floor_info import FloorCamera
from analytics.store.reader import SourceReader
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS

log = logging.getLogger(__name__)

WIDEST_PX, HIGHEST_PX = 1400, 1080  # of all views together, so that it plays anywhere
LARGEST_VIEW_PX = 720  # so that two views leave room for the plan
_BOXES = ["time_s", *BOX_COLUMNS]


@dataclass(frozen=True)
class ViewPicture:
    """One camera at one moment, before anything is drawn on it."""

    picture: np.ndarray
    corner: tuple[int, int] = (0, 0)  # of the picture within its tile
    zoom: float = 1.0
    camera: FrameCamera | None = None  # on the shared floor


class _CameraView:
    def __init__(self, camera: FloorCamera, fused: Path, moved_to: Path | None) -> None:
        self.camera, self.pictures, self.size = camera, None, None
        run = Run(camera.find_run(fused))
        if rows := find_camera_rows(camera, fused):
            info = rows.info
            frames = ["time_s", "file", "file_frame", "calibration_id", "drift"]
            columns = {"frames": frames, "people": _BOXES, "detections": _BOXES}
            self._rows, self.size = SourceReader(run, info.number, columns), info.picture_size
            if has_pictures(info):
                self.pictures = PictureReader(info, moved_to, rows)
        else:
            log.warning("The run of '%s' is not at %s, so it is not shown.", camera.name, run.path)
        self._last: tuple[float, ViewPicture] | None = None

    def read(self, floor_s: float, tile: tuple[int, int], blur: bool) -> ViewPicture | None:
        """None while the camera is down, or is not on the floor."""
        for calibration_id, placed in self.camera.views.items():
            time_s = float(placed.view.pose.to_camera_s(floor_s))
            near = self._rows.read("frames", time_s - FRAME_REACH_S, time_s + FRAME_REACH_S)
            if len(near):
                [frame] = near.take(
                    [np.abs(near["time_s"].to_numpy() - time_s).argmin()]
                ).to_pylist()
                if frame["calibration_id"] != calibration_id:
                    continue
                # Files are read forwards only, and a slow camera shows each frame more than once.
                if self._last is None or self._last[0] < frame["time_s"]:
                    picture = self._prepare(frame, tile, blur)
                    camera = FrameCamera.of(placed.view.camera, frame["drift"])
                    self._last = frame["time_s"], replace(picture, camera=camera)
                return self._last[1]
        return None

    def _prepare(self, frame: dict, tile: tuple[int, int], blur: bool) -> ViewPicture:
        assert self.size is not None
        zoom = min(np.divide(tile, self.size).tolist())
        width, height = (max(int(side * zoom), 1) for side in self.size)
        picture = np.full((height, width, 3), 70, np.uint8)
        if self.pictures:
            how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
            whole = self.pictures.read(frame["file"], frame["file_frame"])
            picture = cv2.resize(whole, (width, height), interpolation=how)  # type: ignore[assignment]
            if blur:
                blur_people(picture, zoom * self._find_anyone(frame["time_s"]))
        return ViewPicture(picture, ((tile[0] - width) // 2, (tile[1] - height) // 2), zoom)

    def _find_anyone(self, time_s: float) -> np.ndarray:
        """The camera's own tracks and nearest raw boxes: the floor's votes take no blur away."""
        raw = self._rows.read("detections", time_s - KEYFRAME_REACH_S, time_s + KEYFRAME_REACH_S)
        times_s = raw["time_s"].to_numpy()
        before, after = times_s[times_s <= time_s][-1:], times_s[times_s >= time_s][:1]
        tracked = self._rows.read("people", time_s, math.nextafter(time_s, math.inf))
        return _to_boxes(
            pa.concat_tables([tracked, raw.filter(np.isin(times_s, [*before, *after]))])
        )


class FloorViews:
    def __init__(self, study: Study, views: list[_CameraView], blur: bool) -> None:
        source = study.sources[0]
        assert source.info.floor is not None
        self._views, self._blur, self._start_s = views, blur, source.info.floor.grid.start_s
        columns = {"sightings": ["frame", "person_id", "camera", *_BOXES]}
        self._sightings = SourceReader(Run(study.runs[source.run]), source.info.number, columns)
        aspect = float(np.median([view.size[0] / view.size[1] for view in views if view.size]))
        self._across = math.ceil(len(views) ** 0.5)
        down = math.ceil(len(views) / self._across)
        width = min(WIDEST_PX / self._across, HIGHEST_PX / down * aspect, LARGEST_VIEW_PX)
        self._tile = int(width / 2) * 2, int(width / aspect / 2) * 2  # H.264 needs it even
        self.size = self._across * self._tile[0], down * self._tile[1]

    @property
    def places(self) -> dict[str, np.ndarray]:
        """Where each camera last was on the floor."""
        cameras = {
            v.camera.name: p.view.camera for v in self._views for p in v.camera.views.values()
        }
        return {name: np.array(camera.position[:2]) for name, camera in cameras.items() if camera}

    @property
    def files(self) -> list[Path]:
        return [p for view in self._views if view.pictures for p in view.pictures.paths.values()]

    def draw(self, shown: ShownFrame, marks: Marks) -> np.ndarray:
        time_s, (width, height) = shown.time_s or 0.0, self._tile
        sightings = self._sightings.read("sightings", time_s, math.nextafter(time_s, math.inf))
        whole = np.full((self.size[1], self.size[0], 3), pen.INK, np.uint8)
        for number, view in enumerate(self._views):
            top, left = np.multiply(divmod(number, self._across), (height, width))
            tile, name = whole[top : top + height, left : left + width].copy(), view.camera.name
            if seen := view.read(self._start_s + time_s, self._tile, self._blur):
                own = sightings.filter(pc.equal(sightings["camera"], name))
                boxes = dict(zip(own["person_id"].to_pylist(), _to_boxes(own), strict=True))
                people = [
                    replace(mark, box=boxes[row["stored_id"]])
                    for row, mark in zip(shown.people, marks.people, strict=True)
                    if row["stored_id"] in boxes
                ]
                picture, (x, y) = seen.picture.copy(), seen.corner
                draw_overlay(
                    picture, replace(marks, people=people), seen.camera, np.full(2, seen.zoom)
                )
                tile[y : y + len(picture), x : x + picture.shape[1]] = picture
            pen.write(
                tile,
                name if seen else f"{name}: no picture",
                (0, height),
                pen.WHITE,
                (0, 1),
                pen.INK,
            )
            whole[top : top + height, left : left + width] = tile
        return whole

    def close(self) -> None:
        for view in self._views:
            if view.pictures:
                view.pictures.close()


def open_views(study: Study, moved_to: Path | None, blur: bool) -> FloorViews | None:
    """None unless the source is a floor with a camera that was a recording."""
    source = study.sources[0]
    cameras = source.info.floor.cameras if source.info.floor else []
    views = [_CameraView(camera, study.runs[source.run], moved_to) for camera in cameras]
    views = [view for view in views if view.size]
    return FloorViews(study, views, blur) if any(view.pictures for view in views) else None


def _to_boxes(rows: pa.Table) -> np.ndarray:
    return np.column_stack([rows[name].to_numpy() for name in BOX_COLUMNS]).astype(float)
