"""A keyframe's picture, reduced to what the later stages read of it: some tens of kilobytes."""

from typing import NamedTuple

import numpy as np

from trackers.boxes import Detections
from trackers.camera.background import Background, BackgroundReader
from trackers.tracking.cutouts import Cutouts, make_cutouts


class PictureSummary(NamedTuple):
    cutouts: Cutouts
    background: Background


class Summariser:
    def __init__(self, trusted_score: float) -> None:
        self._trusted_score, self._background = trusted_score, BackgroundReader()
        self._cutouts: Cutouts | None = None

    def summarise(self, time_s: float, image: np.ndarray, found: Detections) -> PictureSummary:
        """Takes each keyframe, in order."""
        self._cutouts = make_cutouts(image, found, self._trusted_score, self._cutouts)
        people = found.boxes[found.confidence >= self._trusted_score]
        return PictureSummary(self._cutouts, self._background.read(time_s, image, people))
