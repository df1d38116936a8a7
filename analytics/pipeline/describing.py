"""What the person network reads from the people found in a keyframe."""

from dataclasses import dataclass, replace

import numpy as np

from fformation.features import Anatomy, FeatureExtractor, Features
from trackers.boxes import Detections, make_unknown_cues
from trackers.detectors.base import list_likely

MOST_HEAD_ERROR = 0.3  # of its size: a head that is known less well is taken as not seen
# Chairs, lamps and reflections can pass for people, but the network cannot pin down their heads.
SHARP_HEAD_ERROR, MOST_VAGUE_PRESENCE = 0.11, 0.9
DESCRIBED_FOR_S = 0.9  # someone whose box stays as it is; a head's turn shows this much later


@dataclass(frozen=True)
class Found:
    """A keyframe whose people are not described yet."""

    time_s: float
    image: np.ndarray
    raw: Detections | None
    detections: Detections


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


class Describer:
    """Takes keyframes in order. It may do so in another thread than the one that finds people."""

    def __init__(self, extractor: FeatureExtractor, trusted_score: float) -> None:
        self._extractor, self._trusted_score = extractor, trusted_score
        self._last: Keyframe | None = None
        self._described_s = np.zeros(0)  # when each of the last keyframe's features were made

    def describe(self, found: Found | None) -> tuple[Keyframe, np.ndarray] | None:
        if found is None:
            return None
        if found.raw is None and self._last is not None:
            return replace(self._last, raw=None), found.image
        people = found.detections
        described = list_likely(people, self._trusted_score)
        features = self._extract(found.image, people.boxes[described], found.time_s)
        cues = make_unknown_cues(len(people))
        cues[described] = _to_cues(features.anatomy)
        self._last = Keyframe(found.raw, replace(people, cues=cues), described, features)
        return self._last, found.image

    def _extract(self, image: np.ndarray, boxes: np.ndarray, time_s: float) -> Features:
        """A box that is just as in the last keyframe keeps its features for a while."""
        last, extract = self._last, self._extractor.extract
        if last is None or last.features is None:
            self._described_s = np.full(len(boxes), time_s)
            return extract(image, boxes)
        same = (boxes[:, None] == last.detections.boxes[last.described]).all(2)
        same &= time_s - self._described_s < DESCRIBED_FOR_S
        is_new = ~same.any(1)
        # Rows of the last keyframe's features, followed by the new ones.
        chosen = same.shape[1] + is_new.cumsum() - 1
        kept, rows = same.nonzero()
        chosen[kept] = rows
        self._described_s = np.append(self._described_s, np.full(is_new.sum(), time_s))[chosen]
        return last.features.join(extract(image, boxes[is_new]))[chosen]


def _to_cues(anatomy: Anatomy) -> np.ndarray:
    errors = anatomy.head_errors.max(1) / anatomy.heads[:, 2]
    heads = np.where(errors[:, None] < MOST_HEAD_ERROR, anatomy.heads, np.nan)
    presence = anatomy.presence.clip(0, np.where(errors < SHARP_HEAD_ERROR, 1, MOST_VAGUE_PRESENCE))
    return np.column_stack([heads, anatomy.seated, anatomy.feet_seen, presence])
