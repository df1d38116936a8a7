"""How a person's box moves: a Kalman filter in seconds, with noise in body heights.

The state is (centre x, centre y, width, height, speed x, speed y). Speed fades, so that someone
who goes unseen comes to rest. What is measured is the box's edges (left, top, right, bottom), so
that a hidden edge can be trusted less than the others.

filterpy is imported on first use: it loads matplotlib and scipy.stats, which takes a second.
"""

from functools import lru_cache
from math import exp
from typing import NamedTuple

import numpy as np

EDGES_OF_STATE = np.array(
    [[1, 0, -0.5, 0, 0, 0], [0, 1, 0, -0.5, 0, 0], [1, 0, 0.5, 0, 0, 0], [0, 1, 0, 0.5, 0, 0]]
)
SPEED_FADE_S = 4.0
# Standard deviations, in body heights.
EDGE_NOISE = np.array([0.04, 0.025, 0.04, 0.035])
FIRST_SPEED = np.array([0.7, 0.3])  # a second
SPEED_DRIFT = np.array([0.22, 0.1])  # a second, after one second
SIZE_DRIFT = np.array([0.12, 0.07])  # after one second


class Estimate(NamedTuple):
    mean: np.ndarray  # (6,)
    covariance: np.ndarray  # (6, 6)


def to_edges(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def to_boxes(means: np.ndarray) -> np.ndarray:
    sizes = np.maximum(means[..., 2:4], 1)
    return np.concatenate([means[..., :2] - sizes / 2, sizes], axis=-1)


def start(box: np.ndarray) -> Estimate:
    spread = np.concatenate([EDGE_NOISE[:2], 1.5 * EDGE_NOISE[2:], FIRST_SPEED]) * box[3]
    return Estimate(np.concatenate([box[:2] + box[2:] / 2, box[2:], [0, 0]]), np.diag(spread**2))


def predict(estimate: Estimate, seconds: float) -> Estimate:
    from filterpy import kalman

    transition, drift = _compute_step(seconds)
    return Estimate(*kalman.predict(*estimate, transition, drift * estimate.mean[3] ** 2))


def extrapolate(mean: np.ndarray, seconds: float) -> np.ndarray:
    return _compute_step(seconds)[0] @ mean


def update(estimate: Estimate, box: np.ndarray, edge_noise: np.ndarray) -> Estimate:
    from filterpy import kalman

    noise = np.diag((edge_noise * estimate.mean[3]) ** 2)
    return Estimate(*kalman.update(*estimate, to_edges(box), noise, EDGES_OF_STATE))


def smooth(times: np.ndarray, estimates: list[Estimate]) -> np.ndarray:
    """The means that the filter would have had, had it known the later measurements."""
    from filterpy import kalman

    means, covariances = map(np.array, zip(*estimates, strict=True))
    steps = [_compute_step(seconds) for seconds in np.diff(times).tolist()]
    drifts = [drift * mean[3] ** 2 for (_, drift), mean in zip(steps, means, strict=False)]
    return kalman.rts_smoother(means, covariances, [step[0] for step in steps], drifts)[0]


@lru_cache(maxsize=256)
def _compute_step(seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Transition and noise of an integrated Ornstein-Uhlenbeck process, for a height of one."""
    fade = SPEED_FADE_S
    kept = exp(-seconds / fade)
    transition, drift = np.eye(6), np.zeros((6, 6))
    place, size, speed = [0, 1], [2, 3], [4, 5]
    transition[place, speed] = fade * (1 - kept)
    transition[speed, speed] = kept
    power = SPEED_DRIFT**2
    wander = seconds - 2 * fade * (1 - kept) + fade * (1 - kept**2) / 2
    drift[place, place] = power * fade**2 * max(wander, 0)
    drift[place, speed] = drift[speed, place] = power * (fade * (1 - kept)) ** 2 / 2
    drift[speed, speed] = power * fade * (1 - kept**2) / 2
    drift[size, size] = SIZE_DRIFT**2 * seconds
    return transition, drift
