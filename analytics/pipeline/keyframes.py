"""The only step that reads pixels: on keyframes, finding people and describing them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analytics.errors import InputError
from analytics.importers.detections import StoredDetections
from analytics.pipeline.models import Models
from analytics.pipeline.summaries import PictureSummary
from analytics.store.rows import Stamp
from fformation.features import Anatomy, Features
from trackers.boxes import Detections, compute_iou, make_unknown_cues
from trackers.camera import outside_masks
from trackers.detectors.base import suppress_repeats
from trackers.detectors.search import Search
from trackers.detectors.settings import DetectorSettings

MOST_PEOPLE = 1000  # in one frame: the work grows with the square
REPEAT_IOU = 0.8  # boxes so alike are described once
MOST_HEAD_ERROR = 0.3  # of its size: a head that is known less well is taken as not seen
LONGEST_WAIT_S = 0.99  # in a hurry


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


# A keyframe with its upright RGB picture or a summary of that; None between keyframes.
KeyframeResult = tuple[Keyframe, np.ndarray | PictureSummary] | None


class Keyframes:
    """Needs nothing from later stages, so it can run ahead of them in a thread.

    It has no state to save: a new one looks at everything, on the same grid of times.
    """

    def __init__(
        self,
        settings: DetectorSettings,
        models: Models,
        masks: Sequence[Sequence[tuple]],
        live: bool = False,
    ) -> None:
        self.trusted_score = settings.trusted_score or models.detector.trusted_score
        self.previous_s: float | None = None  # the time of the frame before the next one
        self._settings, self._models, self._masks, self._is_live = settings, models, masks, live
        self._forget()

    def _forget(self) -> None:
        detector = self._models.detector
        self._finder: Search | StoredDetections = (
            detector
            if isinstance(detector, StoredDetections)
            else Search(detector, self.trusted_score, self._settings.changes_only)
        )
        self._last: Keyframe | None = None
        self._last_s = -np.inf
        self._is_busy = False

    def take(
        self, stamp: Stamp, get_image: Callable[[], np.ndarray], hurry: bool = False
    ) -> tuple[Keyframe, np.ndarray] | None:
        """With `hurry`, keyframes are put off for as long as tracking allows."""
        previous_s, time_s = self.previous_s, stamp.time_s or 0.0
        self.previous_s = time_s
        stretch_s = self._settings.stretch_s
        if not self._is_live and (previous_s or 0.0) // stretch_s != time_s // stretch_s:
            self._forget()
        is_due = previous_s is None or self._is_due(previous_s, time_s, hurry)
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
            if raw is None and self._last is None:
                self._last = self._describe(_find_latest(self._finder, stamp.frame), image)
        if raw is not None:
            self._last = self._describe(raw, image)
        assert self._last is not None
        self._last_s = time_s
        self._is_busy = raw is not None and self._is_crowding(self._last)
        return self._last if raw is not None else replace(self._last, raw=None), image

    def _is_due(self, previous_s: float, time_s: float, hurry: bool) -> bool:
        if hurry and time_s - self._last_s < LONGEST_WAIT_S:
            return False
        rate = self._settings.keyframes_per_s * (2 if self._is_busy else 1)
        slot_before, slot = (int(moment * rate + 1e-6) for moment in (previous_s, time_s))
        return slot != slot_before or time_s - self._last_s >= max(LONGEST_WAIT_S, 1 / rate)

    def _is_crowding(self, keyframe: Keyframe) -> bool:
        """Whether half of the people overlap someone, which is when tracks get swapped."""
        people = keyframe.detections[keyframe.described]
        boxes = people.boxes[people.confidence >= self.trusted_score]
        if not self._settings.quicken or len(boxes) < 2:
            return False
        return bool(((compute_iou(boxes, boxes) > 0.01).sum(1) > 1).mean() >= 0.5)

    def _describe(self, raw: Detections, image: np.ndarray) -> Keyframe:
        found = raw[np.isfinite(raw.boxes).all(1) & (raw.boxes[:, 2:] > 0).all(1)]
        found = found[outside_masks(found.boxes, self._masks)]
        likely = np.flatnonzero(found.confidence >= self.trusted_score / 2)
        if len(likely) > MOST_PEOPLE:
            raise InputError(f"a frame holds {len(likely)} people; the limit is {MOST_PEOPLE}.")
        described = np.sort(likely[suppress_repeats(found[likely], REPEAT_IOU)])
        features = self._models.extractor.extract(image, found.boxes[described])
        cues = make_unknown_cues(len(found))
        cues[described] = _to_cues(features.anatomy)
        return Keyframe(raw, replace(found, cues=cues), described, features)


def _to_cues(anatomy: Anatomy) -> np.ndarray:
    is_seen = (anatomy.head_errors < MOST_HEAD_ERROR * anatomy.heads[:, 2:]).all(1)
    heads = np.where(is_seen[:, None], anatomy.heads, np.nan)
    return np.column_stack([heads, anatomy.seated, anatomy.feet_seen, anatomy.presence])


def _find_latest(stored: StoredDetections, frame: int) -> Detections:
    """For a run that resumes while nothing changes."""
    earlier = [number for number in stored.by_frame if number < frame]
    return stored.by_frame[max(earlier)] if earlier else Detections.empty()
