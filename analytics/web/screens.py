"""The pictures of a source: its own recording, or those of a fused source's cameras."""

import base64
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from analytics.errors import MENDABLE, RunError
from analytics.outputs.render.overlay import FrameCamera
from analytics.outputs.render.recording import (
    FRAME_REACH_S,
    PictureReader,
    find_camera_rows,
    has_pictures,
)
from analytics.store.floor_info import FloorCamera
from analytics.store.info import SourceInfo
from analytics.store.schema import BOX_COLUMNS
from analytics.store.source_rows import SourceRows, quote
from analytics.web.reel import Reel
from trackers.camera import Calibration

WIDEST_PX = 1280  # a wider picture costs playing speed, and no page has room for it
JPEG_QUALITY = 85  # trades blocks in the picture against the size of each frame


@dataclass(frozen=True)
class Shown:
    """What a screen has for one frame."""

    size: tuple[int, int] | None = None
    picture: np.ndarray | None = None
    problem: str | None = None  # why there is no picture
    camera: FrameCamera | None = None
    boxes: dict[int, list[float]] | None = None  # by stored id, where the rows have none


class Screen:
    """Nothing is written to disk. A recording is opened again when the source gains a file."""

    def __init__(self, video: Path | None) -> None:
        self._video, self._lock = video, threading.Lock()
        self._reader: PictureReader | None = None

    def show(self, source: SourceRows, frame: dict) -> Shown:
        info = source.info
        stored = [c for c in info.calibrations if c["id"] == frame["calibration_id"]]
        camera = Calibration.model_validate(stored[0]).camera if stored else None
        picture = problem = None
        if frame["file"] and can_show(info, self._video):
            try:
                picture = self._read(source, frame)
            except MENDABLE as error:
                problem = str(error)
        return Shown(info.picture_size, picture, problem, FrameCamera.of(camera, frame["drift"]))

    def _read(self, source: SourceRows, frame: dict) -> np.ndarray:
        with self._lock:
            if not self._reader or frame["file"] not in self._reader.paths:
                self._reader = PictureReader(source.info, self._video, source)
            try:
                return self._reader.read(frame["file"], frame["file_frame"], frame["time_s"])
            except BaseException:
                self._reader = None
                raise


class CameraScreen:
    """One camera of a fused source, with the floor's people as it saw them."""

    def __init__(self, camera: FloorCamera, fused: Path, video: Path | None) -> None:
        self._camera, self._run, self._screen = camera, fused, Screen(video)
        self._reel: Reel | None = None
        self._fused: SourceRows | None = None

    def show(self, source: SourceRows, frame: dict) -> Shown:
        try:
            reel = self._open(source)
        except RunError as error:
            return Shown(problem=str(error))
        assert source.info.floor
        floor_s = source.info.floor.grid.start_s + frame["time_s"]
        for calibration_id, placed in self._camera.views.items() if len(reel) else ():
            own_s = float(placed.view.pose.to_camera_s(floor_s))
            own = reel.find(own_s).row
            is_near = abs(own["time_s"] - own_s) < FRAME_REACH_S
            if is_near and own["calibration_id"] == calibration_id:
                shown = self._screen.show(reel.source, own)
                boxes = self._find_boxes(source, frame["frame"])
                camera = FrameCamera.of(placed.view.camera, own["drift"])
                return replace(shown, camera=camera, boxes=boxes)
        return Shown(reel.source.info.picture_size, None, "This camera saw nothing then.", None, {})

    def _open(self, fused: SourceRows) -> Reel:
        """Anew when the fused run has grown."""
        if self._reel is None or fused is not self._fused:
            if not (rows := find_camera_rows(self._camera, self._run)):
                raise RunError(f"the run of {self._camera.name!r} is not at {self._camera.run}.")
            self._reel, self._fused = Reel(rows), fused
        return self._reel

    def _find_boxes(self, source: SourceRows, frame: int) -> dict[int, list[float]]:
        box = ", ".join(f'"{name}"' for name in BOX_COLUMNS)
        near = source.within("sightings", frame, frame).rows("sightings")
        rows = source.fetch(f"""
            SELECT person_id, [{box}] FROM {near}
            WHERE frame = {frame} AND camera = {quote(self._camera.name)}""")
        return dict(zip(*rows.to_pydict().values(), strict=True))


def can_show(info: SourceInfo, video: Path | None) -> bool:
    """For another tool's boxes, `video` may be their recording."""
    return has_pictures(info) or bool(video and info.files and info.picture_size)


def to_address(picture: np.ndarray, widest_px: int = WIDEST_PX) -> str:
    """RGB as a JPEG in a data address."""
    if (zoom := widest_px / picture.shape[1]) < 1:
        how = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=how)
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    coded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(coded.tobytes()).decode()}"
