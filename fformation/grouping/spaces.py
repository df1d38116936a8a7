"""From the ballots of a few ticks to the groups of one of them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fformation.grouping.ballot import BRISK_STEP_S, Ballot
from fformation.grouping.clustering import fuse_centres, label_fused
from fformation.grouping.timeline import find_ids
from fformation.people import Group

PULL_M = 3.5  # γ_P
STEADINESS_M_S = 0.8  # γ_T
# Where angles are unknown the votes say little, so pairs below this chance do not pull at all.
LEAST_BLIND_CHANCE = 0.3
LEAST_PULL_M = 0.01  # weaker pairs would only cost time
USUAL_COMPANIONS = 2.5
VOTE_SPREAD_M = 0.5  # between the votes of one group, where angles are exact
BLIND_PULL = 3.0  # extra, for people who vote for where they stand
TOLERANCE_M = 2e-3
FUSED_M = 0.03
WALKING_M_S = 0.4  # nobody faster is in a formation
STANDING_M_S = 0.15  # nobody slower is in a walking group
TRAVELLING_M_S = 0.3  # a group's own speed, above which it is walking

ALONE, FORMATION, WALKING = range(3)
KINDS: dict[int, Literal["formation", "walking"]] = {FORMATION: "formation", WALKING: "walking"}


def find_spaces(ballots: Sequence[Ballot], now: int) -> list[Group]:
    """The groups of `ballots[now]`, with ids yet to be given."""
    ballot = ballots[now]
    if not (_weigh_pairs(ballot) > LEAST_PULL_M).any():
        return []
    starts = np.cumsum([0, *(len(other.ids) for other in ballots)])
    centres, labels = _cluster(ballots, starts)
    roles = _give_roles(ballots, labels)
    rows = slice(starts[now], starts[now + 1])
    kept = roles[rows] != ALONE
    if ballot.step_s < BRISK_STEP_S:
        kept &= _is_lasting(ballots, roles, ballot.ids, roles[rows])
    return _list_groups(ballot, np.where(kept, labels[rows], -1), roles[rows], centres[rows])


def _cluster(ballots: Sequence[Ballot], starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a cluster for each person at each tick. Clusters stay within a tick."""
    pairs, pulls, links = [], [], [np.zeros((0, 2), int)]
    for index, ballot in enumerate(ballots):
        weights = _weigh_pairs(ballot)
        pairs.append(starts[index] + ballot.pairs[weights > LEAST_PULL_M])
        pulls.append(ballot.step_s * weights[weights > LEAST_PULL_M])
        if index:
            links.append(starts[index - 1 : index + 1] + _link_in_time(ballots[index - 1], ballot))
    centres = fuse_centres(
        np.concatenate([ballot.votes for ballot in ballots]),
        np.repeat([ballot.step_s for ballot in ballots], np.diff(starts)),
        np.concatenate([*pairs, *links]),
        np.concatenate([*pulls, np.full(sum(map(len, links)), STEADINESS_M_S)]),
        TOLERANCE_M,
    )
    return centres, label_fused(centres, np.concatenate(pairs), FUSED_M)


def _weigh_pairs(ballot: Ballot) -> np.ndarray:
    """Two people on their own fuse when their pull reaches the gap between their votes."""
    first, second = ballot.pairs.T
    certainty = np.minimum(ballot.certainty[first], ballot.certainty[second])
    trust = certainty**2
    least = np.interp(trust, [0, 0.3], [LEAST_BLIND_CHANCE, 0])
    affinity = (np.maximum(ballot.chances - least, 0) / (1 - least)) ** 2
    # Without this, the many pairs of a large group would drag in whoever stands near.
    companions = np.bincount(ballot.pairs.ravel(), np.repeat(ballot.chances, 2)).clip(1)
    sharing = (USUAL_COMPANIONS**2 / (companions[first] * companions[second])) ** 0.25
    gaps = np.linalg.norm(ballot.votes[first] - ballot.votes[second], axis=1)
    agreement = np.exp(-0.5 * (certainty * gaps / VOTE_SPREAD_M) ** 2)
    return PULL_M * affinity * sharing * agreement * (1 + BLIND_PULL * (1 - trust))


def _link_in_time(earlier: Ballot, later: Ballot) -> np.ndarray:
    """The rows of everyone who stands at both ticks; a walker's centre is meant to move."""
    rows, found = find_ids(earlier.ids, later.ids)
    links = np.column_stack([rows[found], np.flatnonzero(found)])
    return links[np.maximum(earlier.speed[links[:, 0]], later.speed[links[:, 1]]) < WALKING_M_S]


def _give_roles(ballots: Sequence[Ballot], labels: np.ndarray) -> np.ndarray:
    """A cluster stands or walks, and holds only those who do as it does."""
    speed = np.concatenate([ballot.speed for ballot in ballots])
    velocity = np.concatenate([ballot.velocity for ballot in ballots])

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels, values)[labels]

    travel = np.minimum(total(speed), np.hypot(total(velocity.real), total(velocity.imag)))
    walks = travel > TRAVELLING_M_S * total(np.ones(len(labels)))
    fits = np.where(walks, speed > STANDING_M_S, speed < WALKING_M_S)
    return np.where(fits & (total(fits) > 1), np.where(walks, WALKING, FORMATION), ALONE)


def _is_lasting(
    ballots: Sequence[Ballot], all_roles: np.ndarray, ids: np.ndarray, roles: np.ndarray
) -> np.ndarray:
    """Whether each person has the same role in at least half of the ticks."""
    rows, found = find_ids(ids, np.concatenate([ballot.ids for ballot in ballots]))
    same = all_roles[found] == roles[rows[found]]
    return 2 * np.bincount(rows[found], same) >= len(ballots)


def _list_groups(
    ballot: Ballot, labels: np.ndarray, roles: np.ndarray, centres: np.ndarray
) -> list[Group]:
    """People labelled -1 are in none. A group's confidence is the mean chance of its pairs."""
    distinct, labels = np.unique(labels, return_inverse=True)
    first, second = labels[ballot.pairs.T]
    chances = np.bincount(first, (first == second) * ballot.chances, len(distinct))
    confidence = chances / np.maximum(np.bincount(first, first == second, len(distinct)), 1)
    clusters = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [
        Group(
            0,
            KINDS[roles[rows[0]]],
            tuple(ballot.ids[rows].tolist()),
            tuple(centres[rows].mean(axis=0).tolist()),
            float(confidence[label]),
        )
        for label, rows in enumerate(clusters)
        if len(rows) > 1 and distinct[label] >= 0
    ]
