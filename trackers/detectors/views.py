"""The fixed views through which a picture is shown to the detector: the whole, and tiles."""

from collections.abc import Callable

import numpy as np

from trackers.boxes import Detections
from trackers.detectors import regions
from trackers.detectors.base import Detector, resize

# Every view is scaled into this range of areas. In smaller ones DETR misplaces its boxes.
VIEW_AREAS = (480 * 384, 768 * 576)
TILE_OVERLAP = 0.2  # so that someone small is whole in one tile
MOST_ZOOM = 2.0  # enlarging further shows nothing new
CUT_WITHIN = 3  # pixels of the view


class Viewport:
    """A rectangle of the picture, with what was last found there."""

    def __init__(self, region: np.ndarray, size: tuple[int, int], detector: Detector) -> None:
        self.region = region
        self.zoom = size[1] / region[3]
        self.found = Detections.empty()
        self._size, self._detector = size, detector
        self._watch: Callable[[np.ndarray, np.ndarray], Detections] | None = None

    def update(self, image: np.ndarray, changed: np.ndarray) -> None:
        """Look again if anything here changed. People whom a tile's edge cuts are left out."""
        if self._watch and not regions.touches(self.region[None], changed)[0]:
            return
        self._watch = self._watch or self._detector.watch()
        corner, side = self.region[:2], self.region[2:]
        shift, scale = np.array([*corner, 0, 0]), np.tile(self._size / side, 2)
        picture = resize(regions.cut(image, self.region), self._size)
        found = self._watch(picture, (changed - shift) * scale)
        near, far = found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]
        cut = (near < CUT_WITHIN) & (corner > 0)
        cut |= (far + CUT_WITHIN > self._size) & (corner + side < image.shape[1::-1])
        tables = found.tables / [*scale, 1] + [*shift, 0]
        found = Detections(found.boxes / scale + shift, found.confidence, tables=tables)
        self.found = found[cut.sum(1) == 0]

    def forget_picture(self) -> None:
        """Frees the detector's memory of it, which is large."""
        self._watch = None

    def close(self) -> None:
        self.found, self._watch = Detections.empty(), None


def make_levels(picture_size: tuple[int, int], detector: Detector) -> list[list[Viewport]]:
    """The whole picture, then 2×2 overlapping tiles, 4×4 and so on, while they show more."""
    whole = np.array(picture_size)
    if detector.input_size:
        zoom = np.min(detector.input_size / whole)
    else:
        zoom = np.sqrt(np.clip(whole.prod(), *VIEW_AREAS) / whole.prod())
    width, height = np.maximum(np.round(whole * zoom), 1).astype(int).tolist()
    levels: list[list[Viewport]] = []
    while True:
        count = 2 ** len(levels)
        side = whole / (count - (count - 1) * TILE_OVERLAP)
        if levels and height / side[1] > MOST_ZOOM:
            return levels
        corners = np.indices((count, count)).reshape(2, -1).T * side * (1 - TILE_OVERLAP)
        tiles = regions.clip(np.hstack([corners, np.tile(side, (count**2, 1))]), picture_size)
        levels.append([Viewport(tile, (width, height), detector) for tile in tiles])
