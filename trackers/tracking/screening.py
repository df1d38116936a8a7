"""Which of a detector's raw boxes are worth following."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from trackers.boxes import Detections, compute_intersection, compute_iou

LARGEST_PX = 1e5  # no picture is this large
MOST_BOXES = 1000
WEAKEST = -3.0  # strength that can carry on a track
NEWCOMER_IOU = 0.5
NEWCOMER_INSIDE = 0.9
REPEAT_IOU = 0.75
INSIDE = 0.8  # share of a box's area


@dataclass(frozen=True)
class Candidates:
    """The boxes of one keyframe that may be people, best first."""

    rows: np.ndarray  # in the raw Detections
    boxes: np.ndarray
    confidence: np.ndarray
    strength: np.ndarray  # log odds above the trusted score

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def trusted(self) -> np.ndarray:
        return self.strength >= 0


def screen(
    detections: Detections, trusted_score: float, picture_size: tuple[int, int] | None
) -> Candidates:
    """Drops impossible, hopeless and repeated boxes, and those drawn round two people."""
    boxes = np.asarray(detections.boxes, float).reshape(-1, 4)
    confidence = np.asarray(detections.confidence, float)
    strength = _to_log_odds(confidence) - _to_log_odds(np.array(trusted_score))
    rows = np.flatnonzero(_are_possible(boxes, picture_size) & (strength > WEAKEST))
    rows = rows[np.argsort(-confidence[rows], kind="stable")][:MOST_BOXES]
    rows = rows[~_are_repeats(boxes[rows])]
    rows = rows[~_are_merged(boxes[rows])]
    return Candidates(rows, boxes[rows], confidence[rows].clip(0, 1), strength[rows])


def find_newcomers(found: Candidates, taken: list[int]) -> list[int]:
    """The trusted boxes that are neither taken nor another view of someone already boxed."""
    free = [index for index in np.flatnonzero(found.trusted).tolist() if index not in taken]
    boxes = found.boxes[free]
    inside = compute_intersection(boxes, found.boxes) / boxes[:, 2:].prod(1, keepdims=True)
    repeats = (compute_iou(boxes, found.boxes) > NEWCOMER_IOU) | (inside > NEWCOMER_INSIDE)
    newcomers: list[int] = []
    for index, repeat in zip(free, repeats, strict=True):
        if not repeat[taken + newcomers].any():
            newcomers.append(index)
    return newcomers


def _to_log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-4, 1 - 1e-4))


def _are_possible(boxes: np.ndarray, picture_size: tuple[int, int] | None) -> np.ndarray:
    sane = (np.abs(boxes) < LARGEST_PX).all(1)  # false for NaN
    boxes = np.where(sane[:, None], boxes, 0)
    near, far = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    in_picture = np.minimum(far, picture_size or LARGEST_PX) - np.maximum(near, 0)
    return (in_picture >= 1).all(1)


def _are_repeats(boxes: np.ndarray) -> np.ndarray:
    repeats = np.zeros(len(boxes), bool)
    for better, worse in np.argwhere(np.triu(compute_iou(boxes, boxes) > REPEAT_IOU, 1)):
        repeats[worse] |= not repeats[better]
    return repeats


def _are_merged(boxes: np.ndarray) -> np.ndarray:
    """Boxes that hold two better ones, each nearly as tall as the box."""
    holds = compute_intersection(boxes, boxes) > INSIDE * boxes[:, 2:].prod(1)
    tall = boxes[:, 3] > 0.7 * boxes[:, 3, None]
    return np.tril(holds & tall, -1).sum(1) >= 2
