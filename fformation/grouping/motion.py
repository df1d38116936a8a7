"""How fast people go, from noisy positions at any rate."""

from dataclasses import dataclass

import numpy as np

from fformation.grouping.timeline import Window

SPAN_S = 0.8  # longer than a step, so that sway and jitter average out


@dataclass(frozen=True)
class Motion:
    """In metres a second; 0 where it cannot be told."""

    velocity: np.ndarray
    speed_before: np.ndarray
    speed_after: np.ndarray

    @property
    def speed(self) -> np.ndarray:
        """Low for someone who has just arrived or is about to leave, and through most jitter."""
        return np.minimum(np.minimum(self.speed_before, self.speed_after), np.abs(self.velocity))

    def __getitem__(self, cells: tuple[np.ndarray, np.ndarray]) -> "Motion":
        return Motion(self.velocity[cells], self.speed_before[cells], self.speed_after[cells])


def estimate_motion(window: Window) -> Motion:
    """(ticks, people): fits a line to each track before each tick, after it, and through it."""
    offsets = window.times_s - window.times_s[:, None]
    span = max(SPAN_S, 0.6 * window.step_s)
    reach = np.minimum(np.abs(offsets) / span, 2.5)
    kernel = np.exp(-0.5 * reach**2) * (reach < 2.5)
    kernels = np.stack([kernel, np.tril(kernel), np.triu(kernel)])
    timed = kernels * offsets
    present = window.present.astype(float)
    count, moment = kernels @ present + 1e-12, timed @ present
    spread = (timed * offsets) @ present - moment**2 / count
    middles = window.positions.sum(axis=0) / present.sum(axis=0)
    moves = (window.positions - middles) * present
    sums, moments = (mix(weights, moves) for weights in (kernels, timed))
    # A seated person's position jumps when their outline changes. A wheelchair still gets going.
    damping = 1 - 0.5 * np.maximum(window.posture, 0)
    slopes = (moments - moment / count * sums) * (damping / np.maximum(spread, 1e-3))
    velocity = np.where(spread[0] > 1e-3, slopes[0], 0)
    # A side with little of the track on it says less than both sides together.
    before, after = np.abs(np.where(spread[1:] > 0.1, slopes[1:], velocity))
    return Motion(velocity, before, after)


def mix(weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`weights @ points`, without making the weights complex."""
    return (weights @ np.ascontiguousarray(points).view(weights.dtype)).view(points.dtype)
