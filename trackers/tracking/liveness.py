"""Tells posters, dummies and bollards from people who keep still.

Whoever has walked is a person for good. Anyone else may stay frozen for a while: the longer the
more often they have stirred, and for very long if they are seated, as posters and dummies stand.
"""

from typing import NamedTuple

import cv2
import numpy as np

from trackers.boxes import SEATED
from trackers.tracking import occlusion
from trackers.tracking.cutouts import Cutouts, Picture, take_thumbnails
from trackers.tracking.track import Track

FIRST_PATIENCE_S = 5.0  # nobody stands for longer without a sway or a glance
PATIENCE_PER_STIR = 4.0  # as a factor, so that one shadow buys a poster only 20 s
MOST_PATIENCE_S = 900.0  # a reader or a sleeper
FORGET_STIRS = 4.0  # after so many times their patience, or a day's shadows would add up
LONGEST_LOOK_S = 1.5  # what one comparison of two pictures can prove
REFERENCE_S = 5.0  # short enough for daylight not to change much
STIR_LEVELS = 8.0  # of 255, after allowing for a change of light
STIR_CELLS = 3  # of a thumbnail's 192
REACH = 0.1  # body heights: arms and bags stick out of people's boxes


class _Patch(NamedTuple):
    time_s: float
    box: np.ndarray  # stays put, so that a detector's jitter is not taken for movement
    grey: np.ndarray
    clear: np.ndarray  # where nobody else was


class Liveness:
    def __init__(self) -> None:
        self._references: dict[Track, _Patch] = {}

    def watch(self, tracks: list[Track], image: Picture, time_s: float, step_s: float) -> None:
        """Takes the tracks seen in this picture."""
        boxes = np.array([track.last.box for track in tracks])
        for index, track in enumerate(tracks):
            if track.walked:
                continue
            others = np.delete(boxes, index, axis=0)
            before = self._references.get(track)
            if before and (not isinstance(image, Cutouts) or image.holds(before.box)):
                now = _view(image, before.box, others, time_s)
                clear = before.clear & now.clear
                if clear.mean() > 0.25:
                    stirred = _differ(before.grey[clear], now.grey[clear])
                    # A look at a part proves less, and so do looks that are far apart.
                    _note(track, stirred, min(step_s, LONGEST_LOOK_S) * clear.mean() ** 2)
                    if not stirred and time_s - before.time_s < REFERENCE_S:
                        continue
            box = image.find_place(boxes[index]) if isinstance(image, Cutouts) else boxes[index]
            self._references[track] = _view(image, box, others, time_s)

    def keep(self, tracks: list[Track]) -> None:
        self._references = {t: self._references[t] for t in tracks if t in self._references}


def _note(track: Track, stirred: bool, watched_s: float) -> None:
    track.stirs += stirred
    track.frozen_s = 0.0 if stirred else track.frozen_s + watched_s
    patience_s = min(FIRST_PATIENCE_S * PATIENCE_PER_STIR ** min(track.stirs, 10), MOST_PATIENCE_S)
    # A portrait has a squat box too, and an empty chair, if faintly, looks like someone seated.
    is_seated = track.last.cues[SEATED] > 0.5 and 2 * track.times_plain > track.times_seen
    track.lifeless = bool(track.frozen_s >= (MOST_PATIENCE_S if is_seated else patience_s))
    if track.frozen_s > FORGET_STIRS * patience_s:
        track.stirs = 0


def _view(image: Picture, box: np.ndarray, others: np.ndarray, time_s: float) -> _Patch:
    grey = cv2.cvtColor(take_thumbnails(image, box[None])[0], cv2.COLOR_RGB2GRAY)
    margins = REACH * others[:, 3:] * [-1, -1, 2, 2]
    cover = occlusion.compute_cover(box[None], others + margins, np.array(True))[0]
    clear = np.repeat(~cover, len(grey) // len(cover), axis=0)
    return _Patch(time_s, box, grey.astype(float), clear)


def _differ(before: np.ndarray, now: np.ndarray) -> bool:
    before, now = before - before.mean(), now - now.mean()
    gain = np.clip(before @ now / (before @ before + 1e-9), 0.5, 2)
    return bool((np.abs(now - gain * before) > STIR_LEVELS).sum() >= STIR_CELLS)
