"""What a detector is, and what all of them need."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import cv2
import numpy as np

from trackers.boxes import Detections, are_squat

# Boxes that score less are of no use even for following someone half hidden.
LEAST_SCORE = 0.1
# The share of the trusted score that is worth the person network's look. It can make up for more in
# someone seated.
LIKELY_SHARE, LIKELY_SEATED_SHARE = 0.5, 0.3
REPEAT_IOU = 0.8  # boxes so alike are of one person, even in a crowd
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Detector(ABC):
    """Subclass it and write `detect` to bring your own (docs/detectors.md)."""

    trusted_score = 0.6  # above which a box is probably a person
    calls_per_s = math.inf  # a slow one is called this often, and people are followed in between
    checksum = ""
    input_size: tuple[int, int] | None = None  # width and height, if the network takes only one

    @abstractmethod
    def detect(self, image: np.ndarray) -> Detections:
        """People in an RGB uint8 picture, in its pixels."""

    def watch(self) -> Callable[[np.ndarray, np.ndarray], Detections]:
        """`detect` for successive pictures of one view, told which rectangles have changed."""
        return lambda image, changed: self.detect(image)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Halving first is as smooth as averaging by any factor, and several times quicker."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


def suppress_repeats(found: Detections, overlap: float) -> np.ndarray:
    """The rows to keep: of boxes that overlap by more than this IoU, the best."""
    kept = cv2.dnn.NMSBoxes(found.boxes.tolist(), found.confidence.tolist(), 0, overlap)
    return np.array(kept, int)


def keep_possible(found: Detections) -> Detections:
    return found[np.isfinite(found.boxes).all(1) & (found.boxes[:, 2:] > 0).all(1)]


def list_likely(found: Detections, trusted_score: float) -> np.ndarray:
    """The rows that are worth the person network's look, in rising order."""
    shares = np.where(are_squat(found.boxes), LIKELY_SEATED_SHARE, LIKELY_SHARE)
    likely = np.flatnonzero(found.confidence >= shares * trusted_score)
    return np.sort(likely[suppress_repeats(found[likely], REPEAT_IOU)])
