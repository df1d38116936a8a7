"""The detector's own boxes, which are truer than a track's where people crowd.

A camera's tracker smooths each box with its past, which may be someone else's. It also leaves out
doubtful boxes, which another camera may confirm.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackers.fusion.columns import Columns, max_by, pair_up
from trackers.fusion.footage import UNTRACKED, PersonRows
from trackers.fusion.sightings import intersect

LEAST_IOU = 0.2  # of a track's box with the one that it took: low, for a few frames a second
REPEAT_IOU = 0.7  # from which a spare box shows the same person again


@dataclass(frozen=True)
class RawBoxes(Columns):
    frame: np.ndarray
    boxes: np.ndarray


def add_raw_boxes(people: PersonRows, is_used: np.ndarray, raw: RawBoxes) -> PersonRows:
    """The rows that are used, each observed one with its raw box, and a row for each other box."""
    raw = raw[np.isfinite(raw.boxes).all(1) & (raw.boxes[:, 2:] > 0).all(1)]
    observed = np.flatnonzero(people.observed)
    rows, others = pair_up(people.frame[observed], raw.frame)
    rows = observed[rows]
    left, right = people.boxes[:, 0], people.boxes[:, 0] + people.boxes[:, 2]
    raw_left, raw_right = raw.boxes[:, 0], raw.boxes[:, 0] + raw.boxes[:, 2]
    is_near = (left[rows] < raw_right[others]) & (raw_left[others] < right[rows])
    rows, others = rows[is_near], others[is_near]

    iou, boxes = _compute_iou(people.boxes[rows], raw.boxes[others]), people.boxes.copy()
    for _ in range(2):  # each other's best, and then the best of those left
        is_best = (iou == max_by(rows, iou, len(people))[rows]) & (iou > LEAST_IOU)
        is_best &= iou == max_by(others, iou, len(raw))[others]
        boxes[rows[is_best]] = raw.boxes[others[is_best]]
        iou[np.isin(rows, rows[is_best]) | np.isin(others, others[is_best])] = 0
    rest = raw[max_by(others, _compute_iou(boxes[rows], raw.boxes[others]), len(raw)) < REPEAT_IOU]

    blank = {name: np.full((len(rest), *v.shape[1:]), np.nan) for name, v in vars(people).items()}
    known = {"ids": np.full(len(rest), UNTRACKED), "observed": np.ones(len(rest), bool)}
    both = PersonRows.join(
        [replace(people, boxes=boxes)[is_used], PersonRows(**blank | known | vars(rest))]
    )
    return both[np.argsort(both.frame, kind="stable")]


def _compute_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = np.multiply(*intersect(first, second).T)
    return shared / (first[:, 2] * first[:, 3] + second[:, 2] * second[:, 3] - shared)
