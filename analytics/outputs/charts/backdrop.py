"""The room's own floor, as if seen from straight above, to put behind a map."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from analytics.errors import QueryError
from analytics.outputs.charts.floors import FloorMap
from analytics.outputs.render.frames import read_frame
from analytics.outputs.render.overlay import blur_people
from analytics.outputs.render.recording import find_camera_rows, has_pictures, open_pictures
from analytics.queries import Study
from analytics.queries.ticks import ticks
from trackers.camera import Calibration, Camera

PICTURES = 7  # whose median removes those who walk by
WITHIN_S = 60  # of the floor's first frame, since all of that time is decoded
SIDE_PX = 900  # the longer one, which is as large as a page shows it


def draw_backdrop(study: Study, floor: FloorMap, video: Path | None = None) -> np.ndarray:
    """RGB over the floor's extent, white out of view. People who stay put are blurred.

    Of several cameras, each spot is taken from the nearest that shows it.
    """
    (x0, y0), (x1, y1) = floor.extent
    step_m = max(x1 - x0, y1 - y0) / SIDE_PX
    x, y = np.meshgrid(np.arange(x0, x1, step_m), np.arange(y1, y0, -step_m))
    spots, nearest_m = np.dstack([x, y, 0 * x]), np.full(x.shape, np.inf)
    backdrop, views = np.full(spots.shape, 255, np.uint8), list(_list_views(study, floor, video))
    if not views:
        raise QueryError(
            f"the source {study.sources[0].info.name!r} was not a calibrated recording, so there "
            "is no picture of its floor: leave out --floor-picture."
        )
    for camera, empty in views:
        pixels = np.nan_to_num(camera.to_pixels(spots), nan=-9).clip(-9, 30_000).astype(np.float32)
        away_m = np.linalg.norm(spots - camera.position, axis=2)
        is_best = ((pixels >= 0) & (pixels <= np.subtract(empty.shape[1::-1], 1))).all(2)
        is_best &= away_m < nearest_m
        u, v = pixels.transpose(2, 0, 1)
        backdrop[is_best] = cv2.remap(empty, u, v, cv2.INTER_LINEAR)[is_best]
        nearest_m[is_best] = away_m[is_best]
    return backdrop


def _list_views(
    study: Study, floor: FloorMap, video: Path | None
) -> Iterator[tuple[Camera, np.ndarray]]:
    """Each camera on this floor, with its picture of the empty room."""
    source = study.sources[0]
    for camera in source.info.floor.cameras if source.info.floor else ():
        fused = study.runs[source.run]
        rows = find_camera_rows(camera, fused)
        if camera.views and rows and has_pictures(rows.info):
            own, last = Study(camera.find_run(fused), source=camera.source), max(camera.views)
            if model := camera.views[last].view.camera:
                yield model, _photograph(own, last, video)
    for stored in source.info.calibrations:
        if stored["id"] == floor.calibration_id and (video or has_pictures(source.info)):
            yield Calibration.model_validate(stored).camera, _photograph(study, stored["id"], video)


def _photograph(study: Study, calibration_id: int, video: Path | None) -> np.ndarray:
    reader = open_pictures(study.sources[0].info, video, study.sources[0])
    assert reader is not None
    frames = study.db.sql(f"""
        SELECT frame, start_s FROM {ticks(study)} WHERE calibration_id = {calibration_id}
        QUALIFY start_s < min(start_s) OVER () + {WITHIN_S} ORDER BY frame""").fetchall()
    pictures = []
    with closing(reader):
        for place in np.unique(np.linspace(0, len(frames) - 1, PICTURES).astype(int)):
            shown = read_frame(study, *frames[place])
            assert shown.file and shown.file_frame is not None
            pictures.append(reader.read(shown.file, shown.file_frame).copy())
            blur_people(pictures[-1], shown.boxes_to_blur)
    return np.median(pictures, axis=0).astype(np.uint8)
