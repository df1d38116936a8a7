"""Noticing which parts of a fixed camera's picture changed since they were last looked at."""

from itertools import compress

import cv2
import numpy as np

from trackers.detectors import regions
from trackers.detectors.base import resize

THUMBNAIL_WIDTH = 384  # small enough to cost little beside the detector
# However large the picture, a person 50 pixels tall must still show.
MOST_SHRINKING = 6
LEAST_LEVELS = 9  # of 255: above what compression flickers by
NOISE_MULTIPLE = 6  # of the median difference, which noise alone hardly reaches
MOST_OUTSIDE = 0.2  # of a change that boxes explain: arms, bags and shadows stick out of them
RESTLESS_S = 60.0  # after which a place gets another look
RESTLESS_MARGIN = 0.5  # of a patch's shorter side


class Thumbnail:
    """A picture that is small and smooth enough for noise to matter little."""

    def __init__(self, image: np.ndarray) -> None:
        self.size = np.array(image.shape[1::-1])
        shrinking = np.clip(self.size.max() / THUMBNAIL_WIDTH, 1, MOST_SHRINKING)
        width, height = np.maximum(np.round(self.size / shrinking), 1).astype(int)
        self.pixels = cv2.blur(resize(image, (width, height)), (3, 3))
        self.scale = np.tile((width, height) / self.size, 2)  # for the picture's boxes


class Change:
    """The connected patches of a thumbnail that differ."""

    def __init__(self, mask: np.ndarray, scale: np.ndarray) -> None:
        # OpenCV's own statistics of the patches take four times as long as all of this.
        count, self._labels = cv2.connectedComponents(mask)
        outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        self.rectangles = np.zeros((count - 1, 4))  # in the picture
        for outline in compress(outlines, family[0, :, 3] < 0 if outlines else []):  # no holes
            x, y = outline[0, 0]
            self.rectangles[self._labels[y, x] - 1] = cv2.boundingRect(outline) / scale
        self._mask, self._scale = mask > 0, scale
        self._areas = np.bincount(self._labels[self._mask], minlength=count)[1:]

    def find_unexplained(self, boxes: np.ndarray) -> np.ndarray:
        """Which patches do not lie within these boxes."""
        outside = self._mask.copy()
        for box in regions.clip(boxes * self._scale, outside.shape[::-1]):
            regions.cut(outside, box)[:] = False
        counts = np.bincount(self._labels[outside], minlength=len(self._areas) + 1)[1:]
        return counts > MOST_OUTSIDE * self._areas

    def draw(self, chosen: np.ndarray) -> np.ndarray:
        return np.append(False, chosen).astype(np.uint8).take(np.asarray(self._labels, int))


class Changes:
    def __init__(self) -> None:
        self._reference: np.ndarray | None = None

    def find(self, thumbnail: Thumbnail, ignored: np.ndarray | None = None) -> Change | None:
        """What changed: at first, everything. What lies in `ignored` boxes is left for later."""
        pixels = thumbnail.pixels
        if self._reference is None or self._reference.shape != pixels.shape:
            self._reference = pixels.copy()
            return Change(np.ones(pixels.shape[:2], np.uint8), thumbnail.scale)
        # The largest of the three colours: a red coat can be as bright as a grey wall.
        red, green, blue = cv2.split(cv2.absdiff(pixels, self._reference))
        difference = np.maximum(np.maximum(red, green), blue)
        # Capped, or a change of the whole picture would pass for noise.
        noise = min(float(np.median(difference[::7, ::7])), 4)
        differs = (difference > max(LEAST_LEVELS, NOISE_MULTIPLE * noise)).astype(np.uint8)
        mask = cv2.dilate(cv2.erode(differs, np.ones((2, 2))), np.ones((5, 5)))
        if ignored is not None and len(ignored) and mask.any():
            change = Change(mask, thumbnail.scale)
            mask = change.draw(change.find_unexplained(ignored))
        if not mask.any():
            return None
        # Elsewhere the old picture stays, so that a slow change adds up until it shows.
        cv2.copyTo(pixels, mask, self._reference)
        return Change(mask, thumbnail.scale)


class RestlessPlaces:
    """Where a look found change and nobody: reflections, screens, clocks and leaves."""

    def __init__(self) -> None:
        self._rows = np.zeros((0, 5))  # a rectangle, and when it was looked at

    def add(self, time_s: float, rectangles: np.ndarray) -> None:
        # With room for the same thing to move a little differently.
        padded = regions.pad(rectangles, RESTLESS_MARGIN * rectangles[:, 2:].min(1))
        self._rows = np.vstack([self._rows, np.insert(padded, 4, time_s, axis=1)])

    def recall(self, time_s: float) -> np.ndarray:
        self._rows = self._rows[time_s - self._rows[:, 4] < RESTLESS_S]
        return self._rows[:, :4]
