"""How fast people go, from noisy positions at any rate."""

from dataclasses import dataclass

import numpy as np

from fformation.grouping.timeline import Window

SPAN_S = 0.8  # longer than a step, so that sway and jitter average out


@dataclass(frozen=True)
class Motion:
    """One entry per person, in metres a second; 0 where it cannot be told."""

    velocity: np.ndarray
    speed_before: np.ndarray
    speed_after: np.ndarray
    known: np.ndarray

    @property
    def speed(self) -> np.ndarray:
        """Low for someone who has just arrived or is about to leave, and through most jitter."""
        return np.minimum.reduce([self.speed_before, self.speed_after, np.abs(self.velocity)])


def estimate_motion(window: Window) -> Motion:
    """Fits a line to each track before the tick, after it, and through it."""
    offsets = window.offsets_s
    span = max(SPAN_S, 0.6 * window.step_s)
    kernel = np.exp(-0.5 * (offsets / span) ** 2) * (np.abs(offsets) < 2.5 * span)
    kernels = kernel * np.stack([np.ones(len(offsets)), offsets <= 0, offsets >= 0])
    present = window.present.astype(float)
    moves = (window.positions - window.positions[window.now]) * present
    count = kernels @ present
    mean_time = (kernels * offsets) @ present / count
    spread = (kernels * offsets**2) @ present - count * mean_time**2
    slopes = ((kernels * offsets) @ moves - mean_time * (kernels @ moves)) / (spread + 1e-9)
    known = spread > 1e-3
    # A seated person's position jumps when their outline changes. A wheelchair still gets going.
    slopes *= 1 - 0.5 * np.maximum(window.posture, 0)
    velocity = np.where(known[0], slopes[0], 0)
    # A side with little of the track on it says less than both sides together.
    before, after = np.abs(np.where(known[1:] & (spread[1:] > 0.1), slopes[1:], velocity))
    return Motion(velocity, before, after, known[0])
