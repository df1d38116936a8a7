"""Which person each camera's tracks show, at one tick.

Each camera's rows are matched against where the prediction and all other cameras put people, so
that no row confirms itself. Cameras take turns until none would change.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.fusion import gaussians
from trackers.fusion.columns import max_by, sum_by
from trackers.fusion.sightings import Sightings

NOBODY = -1
# Pairs further apart than this many standard deviations are not worth weighing.
GATE = 4.0
MOST_ROUNDS = 4  # bounds the cost of a tick at which two cameras keep undoing each other
# Of a row that its camera only predicted, which places someone only if nobody sees them. At 0.05,
# such rows dragged trails off their people in crowds.
GUESS_WEIGHT = 0.002
# Of a box that its camera's tracker left out being a person of its own. At -2, a few more of those
# hidden in a packed room are found, and CMC2 gets doubles.
UNTRACKED_ODDS = -3.7


@dataclass(frozen=True)
class Association:
    owners: np.ndarray  # for each sighting, a row of the people or NOBODY
    margins: np.ndarray  # the log odds of that owner against the next best
    surprise: np.ndarray  # its squared Mahalanobis miss from that owner
    precision: np.ndarray  # (people, 3, 3): what their sightings say together
    pull: np.ndarray  # (people, 3): that precision times their mean


def associate(
    sightings: Sightings,
    points: np.ndarray,
    covariance: np.ndarray,
    standing: np.ndarray,
    owners: np.ndarray,
    bonds: np.ndarray,
) -> Association:
    """`points` and `covariance` are predicted. `standing` is added to the log odds of any row
    being that person's, and `bonds` to those of each row keeping the owner that it had.
    """
    count, people = len(sightings), len(points)
    rows, columns = _find_candidates(sightings, points, covariance, owners)
    is_bonded = owners[rows] == columns
    bonus = is_bonded * bonds[rows] + UNTRACKED_ODDS * ~sightings.tracked[rows]
    measured, noise = sightings.points[rows], sightings.covariance[rows]
    own_precision = gaussians.invert(sightings.covariance)[0][rows]
    own_precision[~sightings.seen[rows]] *= GUESS_WEIGHT
    own_pull = gaussians.multiply(own_precision, measured)
    prior = gaussians.invert(covariance)[0]
    prior_pull = gaussians.multiply(prior, points)
    _, surprise = gaussians.compare(measured - points[columns], noise + covariance[columns])
    # A slot is one person as one camera has them.
    slots = sightings.camera[rows] * people + columns
    slot_count = (sightings.camera.max(initial=0) + 1) * people
    taken = is_bonded
    for turn in range(MOST_ROUNDS + 1):
        chosen, weights = np.flatnonzero(taken), gaussians.weigh(surprise)
        slot_precision, slot_pull = np.zeros((slot_count, 3, 3)), np.zeros((slot_count, 3))
        slot_precision[slots[chosen]] = own_precision[chosen] * weights[chosen, None, None]
        slot_pull[slots[chosen]] = own_pull[chosen] * weights[chosen, None]
        precision = sum_by(columns[chosen], slot_precision[slots[chosen]], people)
        pull = sum_by(columns[chosen], slot_pull[slots[chosen]], people)
        others = gaussians.invert((prior + precision)[columns] - slot_precision[slots])[0]
        expected = gaussians.multiply(others, (prior_pull + pull)[columns] - slot_pull[slots])
        odds, surprise = gaussians.compare(measured - expected, noise + others)
        # A predicted row may stay with its person, but gives way to one that was seen.
        odds = np.where(sightings.seen[rows], odds + standing[columns], np.minimum(odds, 0.5))
        gains = odds + bonus
        if (
            turn == MOST_ROUNDS
            or (better := _improve(sightings, rows, columns, gains, taken)) is None
        ):
            break
        taken = better
    found, margins = np.full(count, NOBODY), np.zeros(count)
    found[rows[taken]] = columns[taken]
    rivals = max_by(rows[~taken], odds[~taken], count)
    margins[rows[taken]] = odds[taken] - rivals[rows[taken]]
    return Association(
        found, margins, np.bincount(rows[taken], surprise[taken], count), precision, pull
    )


def _find_candidates(
    sightings: Sightings, points: np.ndarray, covariance: np.ndarray, owners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    own = sightings.covariance[:, 0, 0] + sightings.covariance[:, 1, 1]
    x, y = (sightings.points[:, axis, None] - points[:, axis] for axis in (0, 1))
    is_near = x * x + y * y < GATE**2 * (own[:, None] + covariance[:, 0, 0])
    is_owner = owners[:, None] == np.arange(len(points))
    rows, columns = np.nonzero(is_near & (sightings.seen[:, None] | is_owner))
    return rows, columns


def _improve(
    sightings: Sightings,
    rows: np.ndarray,
    columns: np.ndarray,
    gains: np.ndarray,
    taken: np.ndarray,
) -> np.ndarray | None:
    """Better pairs to take, or None. Two cameras never change the same person in one round."""
    best = max_by(rows, gains, len(sightings))
    held = np.bincount(rows[taken], gains[taken], len(sightings))
    cameras, changes = sightings.camera[rows], []
    for camera in set(sightings.camera[best > held + 1e-9].tolist()):
        pairs = np.flatnonzero(cameras == camera)
        cells = rows[pairs] - rows[pairs[0]], columns[pairs]
        table = np.zeros((cells[0][-1] + 1, cells[1].max() + 1))
        table[cells] = gains[pairs].clip(0)
        is_best = np.zeros(table.shape, bool)
        is_best[linear_sum_assignment(table, maximize=True)] = True
        flips = pairs[(is_best[cells] & (gains[pairs] > 0)) != taken[pairs]]
        if len(flips):
            changes.append((float(gains[flips] @ np.where(taken[flips], -1, 1)), flips))
    if not changes:
        return None
    taken, touched = taken.copy(), set[int]()
    for _, flips in sorted(changes, key=lambda change: -change[0]):
        if touched.isdisjoint(people := columns[flips].tolist()):
            taken[flips] ^= True
            touched.update(people)
    return taken
