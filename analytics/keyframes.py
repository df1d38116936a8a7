"""The only step that reads pixels: on keyframes, finding people and describing them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.models import Models
from analytics.store.rows import Stamp
from analytics.stored_detections import StoredDetections
from fformation.features import Features
from trackers.boxes import Detections
from trackers.camera import outside_masks
from trackers.detectors.base import suppress_repeats
from trackers.detectors.search import Search
from trackers.detectors.settings import DetectorSettings

MOST_PEOPLE = 1000
REPEAT_IOU = 0.8


@dataclass(frozen=True)
class Keyframe:
    raw: Detections | None  # None where nothing changed, so that the detector did not run
    detections: Detections  # outside the masks
    described: np.ndarray  # the rows of `detections` that have features, in rising order
    features: Features | None

    def find_features(self, rows: np.ndarray) -> tuple[np.ndarray, Features | None]:
        """Which of these detections have features, and those features."""
        has = np.isin(rows, self.described)
        if self.features is None:
            return has, None
        return has, self.features[np.searchsorted(self.described, rows[has])]


class Keyframes:
    def __init__(
        self, settings: DetectorSettings, models: Models, masks: Sequence[Sequence[tuple]]
    ) -> None:
        self.trusted_score = settings.trusted_score or models.detector.trusted_score
        self._rate, self._extractor, self._masks = settings.keyframes_per_s, models.extractor, masks
        self._finder: Search | StoredDetections = (
            models.detector
            if isinstance(models.detector, StoredDetections)
            else Search(models.detector, self.trusted_score, settings.changes_only)
        )
        self._last = Keyframe(None, Detections.empty(), np.zeros(0, int), None)

    def take(
        self, stamp: Stamp, previous_s: float | None, get_image: Callable[[], np.ndarray]
    ) -> tuple[Keyframe, np.ndarray] | None:
        """A keyframe with its picture, or None for a frame between keyframes."""
        time_s = stamp.time_s or 0.0
        is_due = previous_s is None or self._slot(time_s) != self._slot(previous_s)
        if isinstance(self._finder, Search):
            if not is_due:
                return None
            image = get_image()
            raw = self._finder.look(time_s, image)
        else:
            raw = self._finder.get(stamp.frame)
            if raw is None and not (is_due and self._finder.from_run):
                return None
            image = get_image()
        self._last = replace(self._last, raw=None) if raw is None else self._describe(raw, image)
        return self._last, image

    def _slot(self, time_s: float) -> int:
        return int(time_s * self._rate + 1e-6)

    def _describe(self, raw: Detections, image: np.ndarray) -> Keyframe:
        found = raw[np.isfinite(raw.boxes).all(1) & (raw.boxes[:, 2:] > 0).all(1)]
        found = found[outside_masks(found.boxes, self._masks)]
        likely = np.flatnonzero(found.confidence >= self.trusted_score / 2)
        if len(likely) > MOST_PEOPLE:
            raise ValueError(f"a frame holds {len(likely)} people; the limit is {MOST_PEOPLE}.")
        described = np.sort(likely[suppress_repeats(found[likely], REPEAT_IOU)])
        return Keyframe(
            raw, found, described, self._extractor.extract(image, found.boxes[described])
        )
