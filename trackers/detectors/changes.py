"""Noticing which parts of a fixed camera's picture changed since they were last looked at."""

import cv2
import numpy as np

from trackers.detectors.base import resize

THUMBNAIL_WIDTH = 384  # small enough to cost little beside the detector
# However large the picture, a person 50 pixels tall must still show.
MOST_SHRINKING = 6
LEAST_LEVELS = 9  # of 255: above what compression flickers by
NOISE_MULTIPLE = 6  # of the median difference, which noise alone hardly reaches


class Changes:
    def __init__(self) -> None:
        self._reference: np.ndarray | None = None

    def find(self, image: np.ndarray) -> np.ndarray:
        """Rectangles around what changed: at first, everything."""
        size = np.array(image.shape[1::-1])
        shrinking = np.clip(size.max() / THUMBNAIL_WIDTH, 1, MOST_SHRINKING)
        width, height = np.maximum(np.round(size / shrinking), 1).astype(int)
        thumbnail = cv2.blur(resize(image, (width, height)), (3, 3))
        if self._reference is None or self._reference.shape != thumbnail.shape:
            self._reference = thumbnail
            return np.array([[0.0, 0, *size]])
        # The largest of the three colours: a red coat can be as bright as a grey wall.
        red, green, blue = cv2.split(cv2.absdiff(thumbnail, self._reference))
        difference = np.maximum(np.maximum(red, green), blue)
        # Capped, or a change of the whole picture would pass for noise.
        noise = min(float(np.median(difference[::7, ::7])), 4)
        differs = (difference > max(LEAST_LEVELS, NOISE_MULTIPLE * noise)).astype(np.uint8)
        changed = cv2.dilate(cv2.erode(differs, np.ones((2, 2))), np.ones((5, 5)))
        if not changed.any():
            return np.zeros((0, 4))
        # Elsewhere the old picture stays, so that a slow change adds up until it shows.
        cv2.copyTo(thumbnail, changed, self._reference)
        blobs = cv2.connectedComponentsWithStats(changed)[2][1:, :4]
        return blobs * np.tile(size / (width, height), 2)
