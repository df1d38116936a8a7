"""Areas of the picture that the user wants ignored."""

from collections.abc import Sequence

import numpy as np

COVERED_SHARE = 0.75  # less, and they may be standing in front of it
_STEPS = np.linspace(0.1, 0.9, 5)
# Places within a box, as shares of its size: the feet, then a grid.
_PROBES = np.array([(0.5, 0.98), *((x, y) for x in _STEPS for y in _STEPS)])


def outside_masks(boxes: np.ndarray, masks: Sequence[Sequence[tuple[float, float]]]) -> np.ndarray:
    """Which boxes to keep. One goes if its feet, or most of it, lie in a mask.

    So a mask can be an area of floor or the outline of a poster, and someone who stands in front
    of the poster is kept.
    """
    probes = boxes[:, None, :2] + _PROBES * boxes[:, None, 2:]
    masked = np.zeros(probes.shape[:2], bool)
    for mask in masks:
        masked |= _is_inside(probes, np.array(mask, float))
    return ~masked[:, 0] & (masked[:, 1:].mean(1) < COVERED_SHARE)


def _is_inside(points: np.ndarray, polygon: np.ndarray) -> np.ndarray:
    x, y = points[..., :1], points[..., 1:]
    (x1, y1), (x2, y2) = polygon.T, np.roll(polygon, 1, axis=0).T
    is_left = ((x2 - x1) * (y - y1) > (x - x1) * (y2 - y1)) == (y2 > y1)
    return (((y1 > y) != (y2 > y)) & is_left).sum(-1) % 2 == 1
