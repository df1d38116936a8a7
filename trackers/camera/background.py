"""What the locator needs of a picture, so that the picture can stay where it was decoded."""

from dataclasses import dataclass

import numpy as np

from trackers.camera.lines import LINES_EVERY_S, find_lines
from trackers.camera.watch import CHECK_EVERY_S, Corners, find_corners


@dataclass(frozen=True)
class Background:
    """Each is None in the keyframes between those in which it is looked for."""

    corners: Corners | None
    lines: np.ndarray | None


class BackgroundReader:
    def __init__(self) -> None:
        self._corners_s = self._lines_s = -np.inf

    def read(self, time_s: float, image: np.ndarray, boxes: np.ndarray) -> Background:
        """Takes each keyframe, with its people's boxes."""
        corners = lines = None
        if time_s - self._corners_s >= CHECK_EVERY_S - 0.01:
            self._corners_s, corners = time_s, find_corners(time_s, image, boxes)
            if time_s - self._lines_s >= LINES_EVERY_S:
                self._lines_s, lines = time_s, find_lines(image, boxes)
        return Background(corners, lines)
