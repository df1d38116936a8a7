"""How a person's box moves: a Kalman filter in seconds, with noise in body heights.

The state is (centre x, centre y, width, height, speed x, speed y). Speed fades, so that someone
who goes unseen comes to rest. What is measured is the box's edges (left, top, right, bottom), so
that a hidden edge can be trusted less than the others.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

EDGES_OF_STATE = np.array(
    [[1, 0, -0.5, 0, 0, 0], [0, 1, 0, -0.5, 0, 0], [1, 0, 0.5, 0, 0, 0], [0, 1, 0, 0.5, 0, 0]]
)
SPEED_FADE_S = 4.0  # about how long a walker holds a course
TAIL = 5.0  # degrees of freedom of Student's t: people swerve and boxes jump
# Standard deviations, in body heights.
EDGE_NOISE = np.array([0.04, 0.025, 0.04, 0.035])
FIRST_SPEED = np.array([0.7, 0.3])  # a second
SPEED_DRIFT = np.array([0.2, 0.09])  # a second, after one second
SIZE_DRIFT = np.array([0.12, 0.07])  # after one second
SURPRISING = 3.0  # squared standard deviations
MOST_SWERVE = 50.0  # enough for an about-turn
_IS_SIZE = np.diag([0, 0, 1, 1, 0, 0]) > 0


@dataclass
class Estimate:
    """One estimate, or several along a first axis."""

    mean: np.ndarray  # (6,)
    covariance: np.ndarray  # (6, 6)
    swerve: float = 1.0  # how many times the usual drift of speed led to it


def stack(estimates: list[Estimate]) -> Estimate:
    means = np.array([estimate.mean for estimate in estimates])
    return Estimate(means, np.array([estimate.covariance for estimate in estimates]))


def to_edges(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def to_boxes(means: np.ndarray) -> np.ndarray:
    sizes = np.maximum(means[..., 2:4], 1)
    return np.concatenate([means[..., :2] - sizes / 2, sizes], axis=-1)


def start(box: np.ndarray) -> Estimate:
    spread = np.concatenate([EDGE_NOISE[:2], 1.5 * EDGE_NOISE[2:], FIRST_SPEED]) * box[3]
    return Estimate(np.concatenate([box[:2] + box[2:] / 2, box[2:], [0, 0]]), np.diag(spread**2))


def forget_speed(estimates: Estimate) -> Estimate:
    """The same people, who may now go any way."""
    place_and_size = np.arange(6) < 4
    covariances = estimates.covariance * np.outer(place_and_size, place_and_size)
    covariances[:, [4, 5], [4, 5]] = (FIRST_SPEED * estimates.mean[:, 3:4]) ** 2
    return Estimate(estimates.mean * place_and_size, covariances)


def update(estimate: Estimate, seconds: float, box: np.ndarray, edge_noise: np.ndarray) -> Estimate:
    """Takes a box seen that much later. A surprising place means that they stopped or turned."""
    transition, drift = _compute_step(seconds)
    height = estimate.mean[3]
    mean = transition @ estimate.mean
    covariance = transition @ estimate.covariance @ transition.T + drift * height**2
    noise = (edge_noise * height) ** 2
    misses = box[:2] + box[2:] / 2 - mean[:2]
    surprise = (misses**2 / (covariance.diagonal()[:2] + (noise[:2] + noise[2:]) / 4)).sum()
    swerve = min(max(float(surprise) / SURPRISING, 1.0), MOST_SWERVE)
    if swerve > 1:
        covariance += (_add_swerve(drift, swerve) - drift) * height**2
    shared = covariance @ EDGES_OF_STATE.T
    gain = shared @ np.linalg.inv(EDGES_OF_STATE @ shared + np.diag(noise))
    mean += gain @ (to_edges(box) - EDGES_OF_STATE @ mean)
    kept = np.eye(6) - gain @ EDGES_OF_STATE  # Joseph's form, which rounding cannot spoil
    covariance = kept @ covariance @ kept.T + gain * noise @ gain.T
    mean[2:4] = np.maximum(mean[2:4], 1)
    return Estimate(mean, covariance, swerve)


def smooth(times: np.ndarray, estimates: list[Estimate]) -> np.ndarray:
    """The means that the filter would have had, had it known the later measurements.

    The smoother of Rauch, Tung and Striebel.
    """
    means = np.array([estimate.mean for estimate in estimates])
    for index in reversed(range(len(means) - 1)):
        own, swerve = estimates[index], estimates[index + 1].swerve
        transition, drift = _compute_step(float(times[index + 1] - times[index]))
        shared = transition @ own.covariance
        expected = shared @ transition.T + _add_swerve(drift, swerve) * own.mean[3] ** 2
        means[index] += np.linalg.solve(expected, means[index + 1] - transition @ own.mean) @ shared
    return means


def extrapolate(means: np.ndarray, seconds: np.ndarray | float) -> np.ndarray:
    kept = np.exp(-np.asarray(seconds) / SPEED_FADE_S)[..., None]
    place, size, speed = means[..., :2], means[..., 2:4], means[..., 4:]
    return np.concatenate([place + SPEED_FADE_S * (1 - kept) * speed, size, kept * speed], axis=-1)


def forecast(estimates: Estimate, moving_s: np.ndarray, doubt_s: np.ndarray) -> Estimate:
    """Moves many estimates on at once, and lets their doubt grow for a time of its own."""
    transitions, drifts = _compute_steps(doubt_s)
    covariances = transitions @ estimates.covariance @ transitions.swapaxes(1, 2)
    covariances += drifts * estimates.mean[:, 3, None, None] ** 2
    return Estimate(extrapolate(estimates.mean, moving_s), covariances)


def compare_edges(
    expected: Estimate, edge_noise: np.ndarray, boxes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each box's errors (..., boxes, 4) and their covariance (..., 4, 4), in body heights."""
    heights = expected.mean[..., 3, None, None]
    spread = EDGES_OF_STATE @ expected.covariance @ EDGES_OF_STATE.T / heights**2
    errors = (to_edges(boxes) - (expected.mean @ EDGES_OF_STATE.T)[..., None, :]) / heights
    return errors, spread + edge_noise[..., None] ** 2 * np.eye(4)


def correct(expected: Estimate, errors: np.ndarray, spread: np.ndarray) -> Estimate:
    """`update` for many estimates at once, from what `compare_edges` gave for one box each."""
    heights = expected.mean[:, 3, None, None]
    shared = expected.covariance @ EDGES_OF_STATE.T / heights
    gain = shared @ np.linalg.inv(spread)
    means = expected.mean + (gain @ errors[..., None])[..., 0]
    means[:, 2:4] = np.maximum(means[:, 2:4], 1)
    return Estimate(means, expected.covariance - gain @ shared.swapaxes(1, 2))


def compute_log_density(errors: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Student's t for errors (..., n, d), scaled to match a Gaussian at its peak."""
    distances = (errors @ np.linalg.inv(spread) * errors).sum(-1)
    peak = -np.linalg.slogdet(2 * np.pi * spread)[1] / 2
    return peak[..., None] - (TAIL + errors.shape[-1]) / 2 * np.log1p(distances / TAIL)


def _add_swerve(drift: np.ndarray, swerve: float) -> np.ndarray:
    return drift if swerve == 1 else drift * np.where(_IS_SIZE, 1, swerve)


@lru_cache(maxsize=256)
def _compute_step(seconds: float) -> tuple[np.ndarray, np.ndarray]:
    transitions, drifts = _compute_steps(np.array([seconds]))
    return transitions[0], drifts[0]


def _compute_steps(seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Transitions and noise of an integrated Ornstein-Uhlenbeck process, for a height of one."""
    seconds, fade, power = seconds[:, None], SPEED_FADE_S, SPEED_DRIFT**2
    kept = np.exp(-seconds / fade)
    transitions, drifts = np.tile(np.eye(6), (len(seconds), 1, 1)), np.zeros((len(seconds), 6, 6))
    place, size, speed = [0, 1], [2, 3], [4, 5]
    transitions[:, place, speed] = fade * (1 - kept)
    transitions[:, speed, speed] = kept
    wander = seconds - 2 * fade * (1 - kept) + fade * (1 - kept**2) / 2
    drifts[:, place, place] = power * fade**2 * np.maximum(wander, 0)
    drifts[:, place, speed] = drifts[:, speed, place] = power * (fade * (1 - kept)) ** 2 / 2
    drifts[:, speed, speed] = power * fade * (1 - kept**2) / 2
    drifts[:, size, size] = SIZE_DRIFT**2 * seconds
    return transitions, drifts
