"""The room's own floor, as if seen from straight above, to put behind a map."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from analytics.errors import QueryError
from analytics.outputs.charts.floors import FloorMap
from analytics.outputs.render.frames import read_frame
from analytics.outputs.render.overlay import blur_people
from analytics.outputs.render.recording import open_pictures
from analytics.queries import Study
from analytics.queries.ticks import ticks
from trackers.camera import Calibration

PICTURES = 7  # whose median removes those who walk by
WITHIN_S = 60  # of the floor's first frame, since all of that time is decoded
SIDE_PX = 900  # the longer one, which is as large as a page shows it


def draw_backdrop(study: Study, floor: FloorMap, video: Path | None = None) -> np.ndarray:
    """RGB over the floor's extent, white out of view. People who stay put are blurred."""
    source = study.sources[0].info
    stored = [c for c in source.calibrations if c["id"] == floor.calibration_id]
    reader = open_pictures(source, video, study.sources[0])
    if not (reader and stored):
        raise QueryError(
            f"the source {source.name!r} was not a calibrated recording, so there is no picture "
            "of its floor: leave out --floor-picture."
        )
    frames = study.db.sql(f"""
        SELECT frame, start_s FROM {ticks(study)} WHERE calibration_id = {floor.calibration_id}
        QUALIFY start_s < min(start_s) OVER () + {WITHIN_S} ORDER BY frame""").fetchall()
    pictures = []
    with closing(reader):
        for place in np.unique(np.linspace(0, len(frames) - 1, PICTURES).astype(int)):
            shown = read_frame(study, *frames[place])
            assert shown.file and shown.file_frame is not None
            pictures.append(reader.read(shown.file, shown.file_frame).copy())
            blur_people(pictures[-1], shown.boxes_to_blur)
    (x0, y0), (x1, y1) = floor.extent
    step_m = max(x1 - x0, y1 - y0) / SIDE_PX
    x, y = np.meshgrid(np.arange(x0, x1, step_m), np.arange(y1, y0, -step_m))
    pixels = Calibration.model_validate(stored[0]).camera.to_pixels(np.dstack([x, y, 0 * x]))
    u, v = np.nan_to_num(pixels, nan=-9).clip(-9, 30_000).astype(np.float32).transpose(2, 0, 1)
    empty = np.median(pictures, axis=0).astype(np.uint8)
    return cv2.remap(empty, u, v, cv2.INTER_LINEAR, borderValue=(255, 255, 255))
