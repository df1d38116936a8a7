"""Who hides whom. Of two people, the one whose feet are lower in the picture is in front."""

import numpy as np

from trackers.boxes import compute_intersection

LEVEL = 0.1  # body heights: closer than this, either of two people may be in front
_STEPS = (np.arange(8) + 0.5) / 8


def compute_cover(boxes: np.ndarray, others: np.ndarray, hides: np.ndarray) -> np.ndarray:
    """Which cells of an 8 x 8 grid on each box lie in one of the `others` that `hides` it."""
    cover = np.zeros((len(boxes), len(_STEPS), len(_STEPS)), bool)
    behind, front = np.nonzero(hides & (compute_intersection(boxes, others) > 0))
    points = boxes[behind, :2, None] + boxes[behind, 2:, None] * _STEPS - others[front, :2, None]
    inside = (points >= 0) & (points <= others[front, 2:, None])
    np.logical_or.at(cover, behind, inside[:, 1, :, None] & inside[:, 0, None, :])
    return cover


def compute_mutual_cover(boxes: np.ndarray) -> np.ndarray:
    feet = boxes[:, 1] + boxes[:, 3]
    return compute_cover(boxes, boxes, feet > feet[:, None])


def compute_visibility(boxes: np.ndarray) -> np.ndarray:
    """The share of each box that none of the others hides."""
    return 1 - compute_mutual_cover(boxes).mean((1, 2))


def compute_hidden_share(boxes: np.ndarray, seen: np.ndarray, may_hide: np.ndarray) -> np.ndarray:
    """The share of each unseen person's box that the people who are `seen` may be hiding."""
    furthest = boxes[:, 1] + (1 - LEVEL) * boxes[:, 3]
    in_front = seen[:, 1] + seen[:, 3] > furthest[:, None]
    return compute_cover(boxes, seen, in_front & may_hide).mean((1, 2))


def compute_edge_cover(boxes: np.ndarray) -> np.ndarray:
    """How much of each box's left, top, right and bottom quarter the others hide."""
    cover = compute_mutual_cover(boxes)
    quarters = cover[:, :, :2], cover[:, :2], cover[:, :, -2:], cover[:, -2:]
    return np.stack([quarter.mean((1, 2)) for quarter in quarters], axis=1)
