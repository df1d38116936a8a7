"""Finding someone again in a later picture by how they looked: template matching."""

import cv2
import numpy as np

from trackers.detectors.changes import Thumbnail

# Lengths are in person sizes: the longer side of the box.
PIXELS_PER_SIZE = 32  # shows a head and a coat, and no creases
# The part of a box that is matched, as shares of it. Legs swing, and the sides are background.
CORE = np.array([0.15, 0.02, 0.7, 0.63])
FASTEST = np.array([1.3, 0.8])  # a second, across and down: a brisk walk
SLACK = 0.1  # searched however short the time
SWERVE_COST = 0.3  # of likeness, for being a whole search radius from where they were expected


class Template:
    """How one person looked."""

    def __init__(self, thumbnail: Thumbnail, box: np.ndarray) -> None:
        self._size = max(box[2:].max(), 1.0)
        self._step = self._size / PIXELS_PER_SIZE  # pixels of the picture in one of the template's
        self._corner = box[:2] + CORE[:2] * box[2:]
        self._shape = np.maximum(np.round(CORE[2:] * box[2:] / self._step), 3).astype(int)
        self._pixels = self._cut(thumbnail, self._corner, self._shape)

    def find(
        self, thumbnail: Thumbnail, expected: np.ndarray, step_s: float
    ) -> tuple[np.ndarray, float]:
        """How far they have moved, in the picture's pixels, and their likeness there, up to 1."""
        reach = np.ceil((SLACK + FASTEST * min(step_s, 1)) * PIXELS_PER_SIZE).astype(int)
        window = self._cut(thumbnail, self._corner - reach * self._step, self._shape + 2 * reach)
        likeness = cv2.matchTemplate(window, self._pixels, cv2.TM_CCOEFF_NORMED)
        across, down = (
            ((np.arange(-most, most + 1) - centre / self._step) / most) ** 2
            for most, centre in zip(reach, expected, strict=True)
        )
        best = np.argmax(likeness - SWERVE_COST * (across + down[:, None]))
        row, column = np.unravel_index(best, likeness.shape)
        return ((column, row) - reach) * self._step, float(likeness[row, column])

    def compare(self, thumbnail: Thumbnail) -> float:
        """Their likeness to what is now in their place."""
        there = self._cut(thumbnail, self._corner, self._shape)
        return float(cv2.matchTemplate(there, self._pixels, cv2.TM_CCOEFF_NORMED)[0, 0])

    def _cut(self, thumbnail: Thumbnail, corner: np.ndarray, shape: np.ndarray) -> np.ndarray:
        step, scale = self._step * thumbnail.scale[:2], thumbnail.scale[:2]
        to_thumbnail = np.column_stack([np.diag(step), corner * scale + step / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            thumbnail.pixels, to_thumbnail, shape.tolist(), None, flags, cv2.BORDER_REPLICATE
        )
