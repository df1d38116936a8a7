"""The centres that minimise the objective of docs/method.md.

Its weights fuse the members of a group and join nobody else. So one point stands for each group at
each tick, and what is left to solve is a chain of those points through time.
"""

from collections.abc import Sequence

import numpy as np

from fformation.grouping.odds import PairOdds
from fformation.grouping.timeline import TICK_S, find_ids

STEADINESS_M_S = 0.8  # γ_T: a centre ignores a jump of its votes of under 0.4 m for a second
SPAN_S = 0.7  # how far to either side of a tick that term reaches
TOLERANCE_M = 2e-3  # far below any position's error


def find_centres(around: Sequence[PairOdds], row: int, labels: np.ndarray) -> np.ndarray:
    """The centre of each label at the tick `around[row]`. Labels are rows of that tick, or -1.

    A member who is missing from a tick votes as they do now.
    """
    now, reach = around[row], int(SPAN_S / TICK_S) + 1
    near = around[max(row - reach, 0) : row + reach + 1]
    near = [tick for tick in near if abs(tick.time_s - now.time_s) <= SPAN_S]
    votes = np.repeat(now.votes[None], len(near), axis=0)
    for own, tick in zip(votes, near, strict=True):
        places, found = find_ids(tick.ids, now.ids)
        own[found] = tick.votes[places[found]]
    sums, members = np.zeros(votes.shape, complex), labels >= 0
    np.add.at(sums.T, labels[members], votes.T[members])
    means = sums / np.maximum(np.bincount(labels[members], minlength=len(labels)), 1)
    centres = fuse_chains(means, STEADINESS_M_S / now.step_s)
    return centres[sum(tick.time_s < now.time_s for tick in near)]


def fuse_chains(votes: np.ndarray, pull_m: float, tolerance_m: float = TOLERANCE_M) -> np.ndarray:
    """For each column of votes z, the c that minimise Σ |cₜ − zₜ|² + pull Σ |cₜ₊₁ − cₜ|.

    It is projected gradient descent on the dual: the flows along the chain. The first guess fuses
    the whole chain, which is right for most groups that stand.
    """
    flows = np.zeros((len(votes) + 1, votes.shape[1]), complex)
    wanted = np.cumsum(votes.mean(axis=0) - votes, axis=0)[:-1]
    while True:
        allowed = wanted * np.minimum(1, pull_m / 2 / (np.abs(wanted) + 1e-12))
        change = np.abs(allowed - flows[1:-1]).max(initial=0)
        flows[1:-1] = allowed
        centres = votes + (flows[1:] - flows[:-1])
        if not change > tolerance_m:
            return centres
        wanted = allowed + 0.45 * (centres[1:] - centres[:-1])  # stable up to a half
