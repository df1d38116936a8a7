"""Matching the people of views that are roughly aligned, and adjusting all poses together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from trackers.fusion.columns import Columns, column
from trackers.fusion.poses import Pose
from trackers.fusion.walks import Walks

WINDOW_STEP_S = 0.5  # between the moments of an excerpt; nearer ones share their errors
# How far a match may miss in each round, in metres and in metres a second alike.
TOLERANCES_M = 0.7, 0.5, 0.35, 0.3, 0.3
STILL_WEIGHT = 0.1  # of someone who stands, since their error is the same all the while
# How far one round may go where the people say nothing: scale, turn, x, y, seconds, and drift.
STEADYING = np.array([0.3, 0.3, 2.0, 2.0, 0.5, 0.002])


@dataclass(frozen=True)
class Excerpt:
    """What some of the views saw around the same times."""

    times_s: np.ndarray  # on the shared clock
    walks: Mapping[int, Walks]  # each on its own floor and clock


@dataclass(frozen=True)
class Matches(Columns):
    """One row for each moment at which two views show the same person."""

    views: np.ndarray = column(int, 2)
    time_s: np.ndarray = column()
    middles: np.ndarray = column(complex)
    misses: np.ndarray = column(complex)  # from the second view's position to the first's
    velocities: np.ndarray = column(complex)
    weights: np.ndarray = column()


def compare(first: Walks, second: Walks) -> np.ndarray:
    """Squared misses (moments, n, m) of place and velocity together; infinite for nobody."""
    place = first.positions[:, :, None] - second.positions[:, None]
    speed = first.velocities[:, :, None] - second.velocities[:, None]
    squares = place.real**2 + place.imag**2 + speed.real**2 + speed.imag**2
    return np.where(np.isnan(squares), np.inf, squares)


def match(excerpts: Sequence[Excerpt], poses: Mapping[int, Pose], tolerance_m: float) -> Matches:
    """The people who are each other's nearest."""
    found = [Matches()]
    for excerpt in excerpts:
        moved = {k: walks.move(poses[k], excerpt.times_s) for k, walks in excerpt.walks.items()}
        for (one, first), (other, second) in combinations(moved.items(), 2):
            squares = compare(first, second)
            is_best = (squares == squares.min(1, keepdims=True)) & (
                squares < (3 * tolerance_m) ** 2
            )
            t, i, j = np.nonzero(is_best & (squares == squares.min(2, keepdims=True)))
            paces = np.minimum(first.paces[t, i], second.paces[t, j])
            found.append(
                Matches(
                    np.tile([one, other], (len(t), 1)),
                    excerpt.times_s[t],
                    (first.positions[t, i] + second.positions[t, j]) / 2,
                    first.positions[t, i] - second.positions[t, j],
                    (first.velocities[t, i] + second.velocities[t, j]) / 2,
                    paces.clip(STILL_WEIGHT, 1) / (1 + squares[t, i, j] / tolerance_m**2) ** 2,
                )
            )
    return Matches.join(found)


def refine(
    excerpts: Sequence[Excerpt],
    poses: Mapping[int, Pose],
    fixed_floors: Collection[int],
    drifting: Collection[int] = (),
) -> dict[int, Pose]:
    """Iterative closest points, over every pair of views at once and over time too.

    View 0 keeps its floor and its clock. Only the clocks that are `drifting` may change their rate.
    """
    poses = dict(poses)
    is_free = np.ones((max(poses) + 1, len(STEADYING)), bool)
    is_free[:, 5] = np.isin(np.arange(len(is_free)), list(drifting))
    is_free[list(fixed_floors), :4] = is_free[0] = False
    for tolerance_m in TOLERANCES_M:
        matches = match(excerpts, poses, tolerance_m)
        if not len(matches):
            break
        centre, middle_s = complex(matches.middles.mean()), float(matches.time_s.mean())
        steps = _solve(matches, centre, middle_s, is_free, tolerance_m)
        for view, pose in poses.items():
            grow, turn, x, y, late_s, drift = steps[view].tolist()
            factor = complex(np.exp(complex(grow, turn)))
            step = Pose(offset_s=late_s - drift * middle_s, drift=drift)
            poses[view] = step.with_similarity(factor, centre * (1 - factor) + complex(x, y)).after(
                pose
            )
    return poses


def measure_miss_m(matches: Matches, view: int, share: float = 0.5) -> float:
    """How far apart this view and another put one person, at this quantile."""
    misses = np.abs(matches.misses[(matches.views == view).any(1)])
    return float(np.quantile(misses, share)) if len(misses) else np.nan


def _solve(
    matches: Matches, centre: complex, middle_s: float, is_free: np.ndarray, tolerance_m: float
) -> np.ndarray:
    """One Gauss-Newton step. Slopes are taken half way, or noise would shrink every view."""
    arms, ones, back = matches.middles - centre, np.ones(len(matches)), -matches.velocities
    slopes = np.column_stack(
        [arms, 1j * arms, ones, 1j * ones, back, back * (matches.time_s - middle_s)]
    )
    slopes *= STEADYING
    weighted = slopes.conj() * (matches.weights / tolerance_m**2)[:, None]
    count, size = is_free.shape
    normal, gradient = np.zeros((count, size, count, size)), np.zeros((count, size))
    pairs = matches.views @ [count, 1]
    for pair in np.unique(pairs).tolist():
        rows, (one, other) = pairs == pair, divmod(pair, count)
        block = (weighted[rows].T @ slopes[rows]).real
        for a, b, sign in (one, one, 1), (other, other, 1), (one, other, -1), (other, one, -1):
            normal[a, :, b] += sign * block
        gradient[[one, other]] += np.outer([-1, 1], (matches.misses[rows] @ weighted[rows]).real)
    free, steps = is_free.ravel(), np.zeros((count, size))
    normal = normal.reshape(count * size, -1)[np.ix_(free, free)] + np.eye(free.sum())
    steps[is_free] = np.linalg.solve(normal, gradient[is_free])
    return steps * STEADYING
