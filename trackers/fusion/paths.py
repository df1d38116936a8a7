"""Smooth paths through the fixes, filled in where a person was hidden from every camera."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from trackers.fusion.columns import sum_by
from trackers.fusion.joints import STILL_M_S
from trackers.fusion.poses import to_complex
from trackers.fusion.trails import SPEED_M_S, STEADY_S, Fixes

# A walker's path is a guess after this long unseen. Longer gaps are filled only for those who stood
# still, were hidden, and are found again this near.
LONGEST_FILL_S, SAME_SPOT_M = 4.0, 1.0
FILLED_ERROR_M = 0.5  # half of that
# The cameras have smoothed their tracks already, so fixes closer in time than this say no more.
FIX_S = 0.25

# Whether someone at each of some ticks and points would be hidden.
FindHidden = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Paths:
    """A row for each of the ticks and a column for each person. NaN where absent."""

    first_tick: int
    ids: np.ndarray
    positions: np.ndarray  # (ticks, people, 2)
    error_m: np.ndarray  # (ticks, people)


def trace_paths(fixes: Fixes, ticks: range, step_s: float, find_hidden: FindHidden) -> Paths:
    """The fixes' trails are people's ids. Here a cell is one person at one tick, by person."""
    ids, people = np.unique(fixes.trail, return_inverse=True)
    shape, count = (len(ids), len(ticks)), len(ids) * len(ticks)
    cells = people * len(ticks) + fixes.tick - ticks.start
    (a, b), (_, d) = fixes.covariance.transpose(1, 2, 0)
    own = np.array([[d, -b], [-b, a]]).transpose(2, 0, 1) / (a * d - b * b)[:, None, None]
    precision = sum_by(cells, own, count)
    pull = sum_by(cells, np.einsum("nij,nj->ni", own, fixes.points[:, :2]), count)

    fix_of = np.full(count, -1)
    fix_of[cells] = np.arange(len(fixes))
    between, before, after = _find_neighbours(fix_of.reshape(shape))
    is_short = (fixes.tick[after] - fixes.tick[before]) * step_s <= LONGEST_FILL_S
    places = to_complex(fixes.points)
    has_stayed = ~is_short & (fixes.speed_m_s < STILL_M_S)[before]
    has_stayed &= np.abs(places[after] - places[before]) < SAME_SPOT_M
    if has_stayed.any():
        gaps = before[has_stayed]
        is_hidden = find_hidden(ticks.start + between[has_stayed] % len(ticks), fixes.points[gaps])
        has_stayed[has_stayed] = np.bincount(gaps, is_hidden - 0.5)[gaps] > 0  # for most of it
    (a, b), (_, d) = (precision + np.eye(2) / FILLED_ERROR_M**2).transpose(1, 2, 0)
    error_m = np.sqrt((a + d) / (a * d - b * b) / 2)
    # Or the sway with which they vanished would carry them off.
    spots = (fixes.points[before[has_stayed], :2] + fixes.points[after[has_stayed], :2]) / 2
    precision[between[has_stayed]] = np.eye(2) / FILLED_ERROR_M**2
    pull[between[has_stayed]] = spots / FILLED_ERROR_M**2

    positions = np.full((count, 2), np.nan)
    if len(here := between[is_short | has_stayed]):
        is_joined = (np.diff(here) == 1) & (here[1:] % len(ticks) > 0)
        weight = min(step_s / FIX_S, 1)
        positions[here] = _smooth(weight * precision[here], weight * pull[here], is_joined, step_s)
    return Paths(
        ticks.start, ids, positions.reshape(*shape, 2).swapaxes(0, 1), error_m.reshape(shape).T
    )


def _find_neighbours(fix_of: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells from each person's first fix to their last, and the nearest fix on either side."""
    cells = np.arange(fix_of.size).reshape(fix_of.shape)
    before = np.maximum.accumulate(np.where(fix_of >= 0, cells, -1), axis=1)
    after = np.minimum.accumulate(np.where(fix_of >= 0, cells, fix_of.size)[:, ::-1], axis=1)
    after = after[:, ::-1]
    is_between = (before >= 0) & (after < fix_of.size)
    return cells[is_between], fix_of.take(before[is_between]), fix_of.take(after[is_between])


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
