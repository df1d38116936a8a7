"""Which of a detector's raw boxes are worth following."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from trackers.boxes import (
    HEAD,
    HEAD_PX,
    PRESENT,
    SEATED,
    Detections,
    compute_intersection,
    compute_iou,
)

LARGEST_PX = 1e5  # no picture is this large
MOST_BOXES = 1000  # the work grows with the square
# Strengths are log odds above the detector's trusted score.
WEAKEST = -3.0  # can carry on a track
FAINT, FAINT_WITH_HEAD = -1.0, -2.0  # can begin one, which then has to prove itself
# What the person network's doubt takes from a strength. Above a half, someone in a dark corner and
# a chair score alike.
PRESENCE_CHANCES, PRESENCE_STRENGTHS = (0.0, 0.5), (-2.0, 0.0)
# What its certainty adds, for someone seated whose head is in no better box: they can stay half
# hidden for an hour. In rendered rooms it finds 89% of people instead of 81%. People on their feet
# soon come into view, and their weak boxes cost a point or more of HOTA in a crowd.
SURE_CHANCES = 0.97, 0.985
# A neighbour explains a very low score. With none, it is more often a reflection or a picture.
SURE_ALONE, SURE_BESIDE = 2.0, 4.0
# Where heads are unknown, overlap alone must tell a second box of someone from a neighbour.
REPEAT_IOU = 0.75
NEWCOMER_IOU = 0.5
NEWCOMER_INSIDE = 0.9
INSIDE = 0.8  # share of a box's area
SAME_HEAD, OTHER_HEAD = 0.35, 0.8  # head sizes apart; in between, the boxes decide


@dataclass(frozen=True)
class Candidates:
    """The boxes of one keyframe that may be people, best first."""

    rows: np.ndarray  # in the raw Detections
    boxes: np.ndarray
    confidence: np.ndarray
    strength: np.ndarray
    cues: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def trusted(self) -> np.ndarray:
        return self.strength >= 0

    @property
    def proof(self) -> np.ndarray:
        """That a box is a person: 1 if it is trusted, and 0 if it is too faint to begin a track."""
        faintest = np.where(np.isnan(self.cues[:, HEAD]).any(1), FAINT, FAINT_WITH_HEAD)
        return (1 - self.strength / faintest).clip(0, 1)


def screen(
    detections: Detections, trusted_score: float, picture_size: tuple[int, int] | None
) -> Candidates:
    """Drops impossible, hopeless and repeated boxes, and those drawn round two people."""
    boxes = np.asarray(detections.boxes, float).reshape(-1, 4)
    confidence = np.asarray(detections.confidence, float)
    strength = _to_log_odds(confidence) - _to_log_odds(np.array(trusted_score))
    cues = detections.get_cues()
    strength += _weigh_presence(boxes, cues, confidence)
    rows = np.flatnonzero(_are_possible(boxes, picture_size) & (strength > WEAKEST))
    rows = rows[np.argsort(-strength[rows], kind="stable")][:MOST_BOXES]
    rows = rows[~_are_repeats(boxes[rows], cues[rows, HEAD])]
    rows = rows[~_are_merged(boxes[rows], cues[rows, HEAD])]
    return Candidates(rows, boxes[rows], confidence[rows].clip(0, 1), strength[rows], cues[rows])


def find_newcomers(found: Candidates, taken: list[int], faint_too: bool) -> list[int]:
    """The boxes that may begin a track: neither taken, nor another view of someone boxed."""
    free = [
        i
        for i in np.flatnonzero(found.proof > 0 if faint_too else found.trusted).tolist()
        if i not in taken
    ]
    boxes = found.boxes[free]
    inside = compute_intersection(boxes, found.boxes) / boxes[:, 2:].prod(1, keepdims=True)
    repeats = (compute_iou(boxes, found.boxes) > NEWCOMER_IOU) | (inside > NEWCOMER_INSIDE)
    repeats = _let_heads_decide(repeats, found.cues[free, HEAD], found.cues[:, HEAD])
    newcomers: list[int] = []
    for index, repeat in zip(free, repeats, strict=True):
        if not repeat[taken + newcomers].any():
            newcomers.append(index)
    return newcomers


def measure_head_gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many head sizes lie between each of `first` (rows) and `second`; NaN where unknown."""
    offsets = first[:, None, :2] - second[:, :2]
    return np.hypot(offsets[..., 0], offsets[..., 1]) / ((first[:, 2:] + second[:, 2]) / 2)


def _weigh_presence(boxes: np.ndarray, cues: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    chances = cues[:, PRESENT]
    gains = np.nan_to_num(np.interp(chances, PRESENCE_CHANCES, PRESENCE_STRENGTHS))
    sure = np.flatnonzero((chances > SURE_CHANCES[0]) & (cues[:, SEATED] > 0.5))
    is_better = confidence > confidence[sure, None]
    is_same = measure_head_gaps(cues[sure, HEAD], cues[:, HEAD]) < OTHER_HEAD
    around = boxes[sure] + cues[sure, HEAD_PX, None] * (-1, -1, 2, 2)
    is_beside = (compute_intersection(around, boxes) > 0) & (chances > SURE_CHANCES[0]) & ~is_same
    most = np.where((is_beside & is_better).any(1), SURE_BESIDE, SURE_ALONE)
    has_own_head = ~(is_same & is_better).any(1)
    gains[sure] += most * has_own_head * np.interp(chances[sure], SURE_CHANCES, (0, 1))
    return gains


def _let_heads_decide(overlap: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which pairs of boxes are of one person. Neighbours' boxes overlap, but not their heads."""
    gaps = measure_head_gaps(first, second)
    return (gaps < SAME_HEAD) | (overlap & ~(gaps > OTHER_HEAD))


def _to_log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-4, 1 - 1e-4))


def _are_possible(boxes: np.ndarray, picture_size: tuple[int, int] | None) -> np.ndarray:
    sane = (np.abs(boxes) < LARGEST_PX).all(1)  # false for NaN
    boxes = np.where(sane[:, None], boxes, 0)
    near, far = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    in_picture = np.minimum(far, picture_size or LARGEST_PX) - np.maximum(near, 0)
    return (in_picture >= 1).all(1)


def _are_repeats(boxes: np.ndarray, heads: np.ndarray) -> np.ndarray:
    alike = (compute_iou(boxes, boxes) > REPEAT_IOU) & ~(
        measure_head_gaps(heads, heads) > OTHER_HEAD
    )
    repeats = np.zeros(len(boxes), bool)
    for better, worse in np.argwhere(np.triu(alike, 1)):
        repeats[worse] |= not repeats[better]
    return repeats


def _are_merged(boxes: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Boxes that hold two better ones, each nearly as tall as the box, and no third head."""
    holds = compute_intersection(boxes, boxes) > INSIDE * boxes[:, 2:].prod(1)
    tall = boxes[:, 3] > 0.7 * boxes[:, 3, None]
    parts = np.tril(holds & tall, -1)
    has_own_head = (~parts | (measure_head_gaps(heads, heads) > OTHER_HEAD)).all(1)
    return (parts.sum(1) >= 2) & ~has_own_head
