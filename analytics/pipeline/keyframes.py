"""Which frames are keyframes, and who is in them. No later step reads whole pictures."""

from collections.abc import Callable, Sequence

import numpy as np

from analytics.errors import InputError
from analytics.importers.detections import StoredDetections
from analytics.media.frames import Frame, decode
from analytics.pipeline.describing import Describer, Found, Keyframe
from analytics.pipeline.models import Models
from analytics.pipeline.summaries import PictureSummary
from analytics.store.rows import Stamp
from trackers.boxes import Detections, are_squat, compute_iou
from trackers.camera import outside_masks
from trackers.detectors.base import keep_possible, list_likely
from trackers.detectors.following import OPENING_S, Follower
from trackers.detectors.search import Search
from trackers.detectors.settings import DetectorSettings

MOST_PEOPLE = 1000  # in one frame: the work grows with the square
LONGEST_WAIT_S = 0.99  # in a hurry
EMPTY_AFTER_S = 6.0  # by then the tracker has given up even someone seated
STILL_LOOKS = 3  # before a still stretch is passed over: the detector has had its turn by then
CROWDED_FOR_S = 1.1  # a crowd looks thinner for a moment when some in it are hidden
MOVED_IOU = 0.6  # with the keyframe before; someone who shifts in their seat leaves more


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
        self.describer = Describer(models.extractor, self.trusted_score)
        self._prepared_s = -np.inf
        self._forget()

    def _forget(self, is_still: bool = False) -> None:
        self._finder = self._start_finder(is_still)
        self._last: Detections | None = None  # outside the masks
        self._first_s, self._last_s = np.inf, -np.inf
        self._peopled_s = -np.inf  # when someone was last seen
        self._still_looks = 0  # since the recording was last not still
        self._busy_s = -np.inf  # when people were last crowding

    def _start_finder(self, is_still: bool) -> Search | Follower | StoredDetections:
        detector, settings = self._models.detector, self._settings
        if isinstance(detector, StoredDetections):
            return detector
        search = Search(detector, self.trusted_score, settings.changes_only, is_still)
        calls_per_s = settings.calls_per_s or detector.calls_per_s
        if settings.changes_only and calls_per_s < settings.keyframes_per_s and self._can_refit():
            return Follower(search, self._refit, self.trusted_score, calls_per_s)
        return search

    def _can_refit(self) -> bool:
        """HOG features say nothing of boxes."""
        _, presence = self._refit(np.zeros((8, 8, 3), np.uint8), np.array([[0.0, 0, 8, 8]]))
        return bool(np.isfinite(presence).all())

    def _refit(self, image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        anatomy = self._models.extractor.extract(image, boxes).anatomy
        return anatomy.boxes, anatomy.presence

    def prepare(self, time_s: float, frame: Frame) -> bool:
        """Decodes a frame if it may be looked at, and says whether it holds a picture.

        Another thread can do that ahead of time.
        """
        before_s, self._prepared_s = self._prepared_s, time_s
        rate = self._settings.keyframes_per_s * (2 if self._settings.quicken else 1)
        may_be_due = before_s == -np.inf or _starts_slot(before_s, time_s, rate)
        may_be_due &= not (frame.is_still and self._is_empty)
        if is_wanted := may_be_due or isinstance(self._finder, StoredDetections):
            decode(frame.coded)
        return is_wanted or not frame.is_deferred

    def find_in_frame(self, stamp: Stamp, frame: Frame) -> Found | None:
        """Of a recording, which has no keyframes while it is empty and still."""
        found = self._find(stamp, frame.to_rgb, is_still=frame.is_still)
        self._still_looks = self._still_looks + (found is not None) if frame.is_still else 0
        return found

    def take_frame(self, stamp: Stamp, frame: Frame) -> tuple[Keyframe, np.ndarray] | None:
        return self.describer.describe(self.find_in_frame(stamp, frame))

    @property
    def _is_empty(self) -> bool:
        return self._last is None or self._last_s - self._peopled_s >= EMPTY_AFTER_S

    def _is_idle(self, is_still: bool) -> bool:
        has_looked = self._still_looks >= STILL_LOOKS
        return is_still and has_looked and self._is_empty and self._settings.changes_only

    def take(
        self, stamp: Stamp, get_image: Callable[[], np.ndarray], hurry: bool = False
    ) -> tuple[Keyframe, np.ndarray] | None:
        """With `hurry`, keyframes are put off for as long as tracking allows."""
        return self.describer.describe(self._find(stamp, get_image, hurry))

    def _find(
        self,
        stamp: Stamp,
        get_image: Callable[[], np.ndarray],
        hurry: bool = False,
        is_still: bool = False,
    ) -> Found | None:
        previous_s, time_s = self.previous_s, stamp.time_s or 0.0
        self.previous_s = time_s
        stretch_s = self._settings.stretch_s
        if not self._is_live and (previous_s or 0.0) // stretch_s != time_s // stretch_s:
            self._forget(is_still)
        is_due = previous_s is None or self._is_due(previous_s, time_s, hurry)
        is_due &= not self._is_idle(is_still)
        if not isinstance(self._finder, StoredDetections):
            if not is_due:
                return None
            image = get_image()
            raw = self._look(self._finder, time_s, image)
        else:
            raw = self._finder.get(stamp.frame)
            if raw is None and not (is_due and self._finder.from_run):
                return None
            image = get_image()
            if raw is None and self._last is None:
                self._last = self._screen(_find_latest(self._finder, stamp.frame))
        self._first_s = min(self._first_s, time_s)
        # At first everyone counts as moving, so that the half hidden get more tries.
        before = self._last if time_s - self._first_s >= OPENING_S else None
        if raw is not None:
            self._last = self._screen(raw)
        assert self._last is not None
        self._last_s = time_s
        if (self._last.confidence >= self.trusted_score).any():
            self._peopled_s = time_s
        if raw is not None and self._is_crowding(self._last, before):
            self._busy_s = time_s
        return Found(time_s, image, raw, self._last)

    def _look(
        self, finder: Search | Follower, time_s: float, image: np.ndarray
    ) -> Detections | None:
        if isinstance(finder, Search):
            return finder.look(time_s, image)
        return finder.look(time_s, image, is_crowded=time_s - self._busy_s < CROWDED_FOR_S)

    def _is_due(self, previous_s: float, time_s: float, hurry: bool) -> bool:
        if hurry and time_s - self._last_s < LONGEST_WAIT_S:
            return False
        rate = self._settings.keyframes_per_s * (2 if self._busy_s == self._last_s else 1)
        is_overdue = time_s - self._last_s >= max(LONGEST_WAIT_S, 1 / rate)
        return is_overdue or _starts_slot(previous_s, time_s, rate)

    def _is_crowding(self, found: Detections, before: Detections | None) -> bool:
        """Whether half of the people pass or stand by someone, when tracks get swapped."""
        people = found[list_likely(found, self.trusted_score)]
        boxes = people.boxes[people.confidence >= self.trusted_score]
        if not self._settings.quicken or len(boxes) < 2:
            return False
        earlier = before.boxes if before else boxes[:0]
        moved = compute_iou(boxes, earlier).max(1, initial=0) < MOVED_IOU
        moved |= ~are_squat(boxes)  # whoever stands may step aside
        passing = (compute_iou(boxes, boxes) > 0.01) & (moved | moved[:, None])
        np.fill_diagonal(passing, False)
        return bool(passing.any(1).mean() >= 0.5)

    def _screen(self, raw: Detections) -> Detections:
        found = keep_possible(raw)
        found = found[outside_masks(found.boxes, self._masks)]
        if (count := (found.confidence >= self.trusted_score / 2).sum()) > MOST_PEOPLE:
            raise InputError(f"a frame holds {count} people; the limit is {MOST_PEOPLE}.")
        return found


def _starts_slot(previous_s: float, time_s: float, rate: float) -> bool:
    return int(previous_s * rate + 1e-6) != int(time_s * rate + 1e-6)


def _find_latest(stored: StoredDetections, frame: int) -> Detections:
    """For a run that resumes while nothing changes."""
    earlier = [number for number in stored.by_frame if number < frame]
    return stored.by_frame[max(earlier)] if earlier else Detections.empty()
