"""How much better a pose explains two cameras' walks than chance does."""

import numpy as np

from trackers.fusion.poses import Pose, to_pairs
from trackers.fusion.refinement import WINDOW_STEP_S, Excerpt, compare
from trackers.fusion.walks import Walks

# How closely two views may agree, the chance that a camera sees someone
# who is in its picture or seems not to be, and how thinly a stranger is spread over places and
# velocities at most, in m² x (m/s)².
SPREADS_M = 0.12, 0.2, 0.32
SEEN_INSIDE, SEEN_OUTSIDE = (0.3, 0.7), 0.2
STRANGER_ROOM = 60.0
EVIDENCE_M = 1.5  # of walking is one independent observation


def weigh(excerpt: Excerpt, pose: Pose, still_m_s: float = 0.0) -> float:
    """The log odds that view 1, so posed, shows the walkers of view 0 and not strangers.

    With `still_m_s`, those who do not walk count as if they went that fast.
    """
    first = excerpt.walks[0].move(Pose(), excerpt.times_s)
    second = excerpt.walks[1].move(pose, excerpt.times_s)
    squares, odds = compare(first, second), np.zeros((len(SEEN_INSIDE), len(SPREADS_M)))
    spreads_m = np.array(SPREADS_M)[:, None]
    for own, theirs, nearest in (first, second, squares.min(2)), (second, first, squares.min(1)):
        metres = np.maximum(own.paces, still_m_s * np.isfinite(own.positions)) * WINDOW_STEP_S
        t, i = np.nonzero(metres * theirs.is_up[:, None])
        is_inside = theirs.can_see(own.positions)[t, i]
        chance = np.where(is_inside, np.array(SEEN_INSIDE)[:, None, None], SEEN_OUTSIDE)
        strangers = np.isfinite(theirs.positions).sum(1).clip(1)[t] / _measure_room(theirs)
        density = np.exp(-nearest[t, i] / spreads_m**2 / 2) / (2 * np.pi * spreads_m**2) ** 2
        odds += np.log1p(chance * (density / strangers - 1)) @ metres[t, i] / EVIDENCE_M / 2
    return float(odds.max())


def _measure_room(walks: Walks) -> float:
    """Over how many m² x (m/s)² these people are spread. In a small room, strangers often match."""
    is_known = np.isfinite(walks.positions)
    if not (paces := walks.paces[is_known]).any():
        return STRANGER_ROOM
    room = 1.0
    for values in walks.positions, walks.velocities:
        spread = np.cov(to_pairs(values[is_known]).T, aweights=paces, bias=True)
        room *= 4 * np.pi * np.sqrt(np.linalg.det(spread + SPREADS_M[1] ** 2 * np.eye(2)))
    return min(room, STRANGER_ROOM)
