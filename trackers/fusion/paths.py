"""Smooth paths through the fixes, filled in where a person was hidden from every camera."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from trackers.fusion.columns import sum_by
from trackers.fusion.joints import STILL_M_S
from trackers.fusion.poses import to_complex
from trackers.fusion.trails import SPEED_M_S, STEADY_S, Fixes

LONGEST_FILL_S = 4.0  # unless they stood still, were hidden, and are found again this near
SAME_SPOT_M = 1.0
FILLED_ERROR_M = 0.5
# The cameras have smoothed their tracks already, so fixes closer in time than this say no more.
FIX_S = 0.25


@dataclass(frozen=True)
class Paths:
    """A row for each tick from `first_tick` and a column for each trail. NaN where absent."""

    first_tick: int
    trails: np.ndarray
    positions: np.ndarray  # (ticks, trails, 2)
    error_m: np.ndarray  # (ticks, trails)


def trace_paths(
    fixes: Fixes,
    first_tick: int,
    last_tick: int,
    step_s: float,
    find_hidden: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Paths:
    """`find_hidden` says whether someone at each of some ticks and points would be hidden."""
    trails, columns = np.unique(fixes.trail, return_inverse=True)
    shape = len(trails), last_tick - first_tick + 1
    cells, count = columns * shape[1] + fixes.tick - first_tick, shape[0] * shape[1]
    (a, b), (_, d) = fixes.covariance.transpose(1, 2, 0)
    own = np.array([[d, -b], [-b, a]]).transpose(2, 0, 1) / (a * d - b * b)[:, None, None]
    precision = sum_by(cells, own, count)
    pull = sum_by(cells, np.einsum("nij,nj->ni", own, fixes.points[:, :2]), count)

    is_fixed, ticks = precision[:, 0, 0].reshape(shape) > 0, np.arange(shape[1])
    before = np.maximum.accumulate(np.where(is_fixed, ticks, -np.inf), axis=1)
    after = np.minimum.accumulate(np.where(is_fixed, ticks, np.inf)[:, ::-1], axis=1)[:, ::-1]
    is_between = np.isfinite(after - before)
    first, last = (
        np.where(is_between, end, 0).astype(int) + shape[1] * np.arange(shape[0])[:, None]
        for end in (before, after)
    )
    points, is_still = np.zeros((count, 3)), np.zeros(count, bool)
    points[cells], is_still[cells] = fixes.points, fixes.speed_m_s < STILL_M_S
    places, is_filled = to_complex(points), ((after - before) * step_s <= LONGEST_FILL_S).ravel()
    has_stayed = is_between & is_still[first] & (np.abs(places[last] - places[first]) < SAME_SPOT_M)
    if len(long := np.flatnonzero(has_stayed.ravel() & ~is_filled)):
        starts = first.ravel()[long]
        is_hidden = find_hidden(first_tick + long % shape[1], points[starts])
        is_filled[long] = np.bincount(starts, is_hidden - 0.5)[starts] > 0
    here = np.flatnonzero(is_filled)
    positions = np.full((count, 2), np.nan)
    if len(here):
        is_joined = (np.diff(here) == 1) & (here[1:] % shape[1] > 0)
        weight = min(step_s / FIX_S, 1)
        positions[here] = _smooth(weight * precision[here], weight * pull[here], is_joined, step_s)
    (a, b), (_, d) = (precision + np.eye(2) / FILLED_ERROR_M**2).transpose(1, 2, 0)
    error_m = np.sqrt((a + d) / (a * d - b * b) / 2)
    return Paths(
        first_tick,
        trails,
        positions.reshape(*shape, 2).swapaxes(0, 1),
        error_m.reshape(shape).T,
    )


def _smooth(
    precision: np.ndarray, pull: np.ndarray, is_joined: np.ndarray, step_s: float
) -> np.ndarray:
    """The likeliest paths under the trails' own model of motion, as one banded system."""
    steps = is_joined / (2 * SPEED_M_S**2 * STEADY_S * step_s)
    bends = (is_joined[1:] & is_joined[:-1]) * STEADY_S / (2 * SPEED_M_S**2 * step_s**3)
    bands = np.zeros((3, len(pull)))
    for weights, stencil in (steps, (1, -1)), (bends, (1, -2, 1)):
        for i, first in enumerate(stencil):
            for j, second in enumerate(stencil[i:]):
                bands[j, i : i + len(weights)] += first * second * weights
    # The unknowns are x, y, x, y and so on.
    system = np.zeros((5, len(pull), 2))
    system[::2] = bands[..., None]
    system[0] += precision[:, [0, 1], [0, 1]]
    system[1, :, 0] = precision[:, 0, 1]
    return solveh_banded(system.reshape(5, -1), pull.ravel(), lower=True).reshape(-1, 2)
