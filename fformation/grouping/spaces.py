"""From the chances of one tick's pairs to its groups and their centres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fformation.grouping.clustering import fuse_centres
from fformation.grouping.linkage import merge_clusters, start_clusters
from fformation.grouping.odds import PairOdds
from fformation.grouping.timeline import find_ids
from fformation.people import Group

# The log odds above which two clusters merge: strictly, as found, and loosely. The outer two are
# true chances of 4/5 and 1/5, allowing for OVERCONFIDENCE.
LEVELS = np.array([2.1, 0, -2.1])
# Log odds for staying as at the tick before, against flicker. It fades with the time between.
HOLD, HOLD_S = 0.45, 30.0
# On parties that it was not trained on, the affinity's log odds are too sure by about this factor.
OVERCONFIDENCE = 1.5
WALKING_M_S = 0.4  # nobody faster is in a formation
STANDING_M_S = 0.15  # nobody slower is in a walking group
TRAVELLING_M_S = 0.3  # a group's own speed, above which it is walking
STEADINESS_M_S = 0.8  # γ_T: a centre ignores a jump of its votes of under 0.4 m for a second
CENTRE_SPAN_S = 0.7  # how far to either side of a tick that term reaches
TOLERANCE_M = 5e-3  # far below any position's error


@dataclass(frozen=True)
class Partition:
    """One tick's groups."""

    time_s: float
    step_s: float
    groups: list[Group]  # with ids yet to be given
    bounds: np.ndarray  # (2, n): labels under the strict and the loose reading


def find_partition(
    now: PairOdds,
    odds: np.ndarray,
    before: Sequence[Group],
    around: Sequence[PairOdds],
    readiness: float,
) -> Partition:
    """`odds` are those of `now.pairs`, and `before` the groups of the tick before."""
    count = len(now.ids)
    if not len(now.pairs):
        return Partition(now.time_s, now.step_s, [], np.tile(np.arange(count), (2, 1)))
    held = odds + HOLD * np.exp(-now.step_s / HOLD_S) * _recall(now, before, around)
    clusters = start_clusters(now.votes, now.certainty, now.crowd, now.standing)
    strict, found, loose = merge_clusters(
        clusters, now.pairs, expit(held), (LEVELS - readiness).tolist()
    )
    walks, fits = _tell_walkers(now, found)
    own = count + np.arange(count)
    stands = (now.speed < WALKING_M_S) & ~(walks & fits)
    bounds = np.array([strict, np.where(stands, loose, own)])
    groups = _list_groups(now, np.where(fits, found, -1), walks, odds + readiness, around)
    return Partition(now.time_s, now.step_s, groups, bounds)


def nest_bounds(ids: np.ndarray, bounds: np.ndarray, groups: Sequence[Group]) -> np.ndarray:
    """Puts the strict reading within the formations of `groups`, and those within the loose."""
    strict, loose = 2 * len(ids) + np.arange(len(ids)), bounds[1].copy()
    for group in groups:
        rows, present = find_ids(ids, np.array(group.members))
        if group.kind == "walking":
            loose[rows[present]] = strict[rows[present]]
        elif len(rows := rows[present]):
            _, firsts, parts = np.unique(bounds[0, rows], return_index=True, return_inverse=True)
            strict[rows] = rows[firsts[parts]]
            if np.ptp(loose[rows]):
                loose[np.isin(loose, loose[rows])] = loose[rows[0]]
    return np.array([strict, loose])


def _recall(now: PairOdds, before: Sequence[Group], around: Sequence[PairOdds]) -> np.ndarray:
    """For each pair: 1 if they were together a tick ago, -1 if apart, and 0 if not both there."""
    earlier = [other.ids for other in around if other.time_s < now.time_s]
    if not earlier:
        return np.zeros(len(now.pairs))
    group_of = {member: row for row, group in enumerate(before) for member in group.members}
    first, second = np.array([group_of.get(i, -1) for i in now.ids.tolist()])[now.pairs.T]
    known = find_ids(earlier[-1], now.ids)[1][now.pairs].all(axis=1)
    return known * np.where((first == second) & (first >= 0), 1, -1)


def _tell_walkers(now: PairOdds, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each person's cluster walks, and whether they and another in it do as it does."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels, values)[labels]

    travel = np.hypot(total(now.velocity.real), total(now.velocity.imag))
    walks = np.minimum(total(now.speed), travel) > TRAVELLING_M_S * total(np.ones(len(labels)))
    fits = np.where(walks, now.speed > STANDING_M_S, now.speed < WALKING_M_S)
    return walks, fits & (total(fits) > 1)


def _list_groups(
    now: PairOdds,
    labels: np.ndarray,
    walks: np.ndarray,
    odds: np.ndarray,
    around: Sequence[PairOdds],
) -> list[Group]:
    """People labelled -1 are in none. A group's confidence is the mean chance of its pairs."""
    rows = np.flatnonzero(labels >= 0)
    if not len(rows):
        return []
    _, firsts, clusters = np.unique(labels[rows], return_index=True, return_inverse=True)
    cluster_of = np.full(len(labels), -1)
    cluster_of[rows] = clusters
    first, second = cluster_of[now.pairs.T]
    inside = (first == second) & (first >= 0)
    chances = expit(odds[inside] / OVERCONFIDENCE)
    sums, counts = (np.bincount(first[inside], values, len(firsts)) for values in (chances, None))
    centres = _find_centres(now, rows, clusters, around)
    members = np.split(
        now.ids[rows[np.argsort(clusters, kind="stable")]], np.cumsum(np.bincount(clusters))[:-1]
    )
    return [
        Group(0, "walking" if walking else "formation", tuple(ids.tolist()), (x, y), confidence)
        for walking, ids, (x, y), confidence in zip(
            walks[rows[firsts]],
            members,
            centres.tolist(),
            # Where geometry made the group, it is still the likelier reading.
            np.maximum(sums / np.maximum(counts, 1), 0.5).tolist(),
            strict=True,
        )
    ]


def _find_centres(
    now: PairOdds, rows: np.ndarray, clusters: np.ndarray, around: Sequence[PairOdds]
) -> np.ndarray:
    """The centres (groups, 2) that minimise the objective of docs/method.md.

    Its weights fuse the members of a group and join nobody else, so one node stands for each
    group at each tick. A member who is missing from a tick votes as they do now.
    """
    near = [other for other in around if abs(other.time_s - now.time_s) <= CENTRE_SPAN_S]
    sizes = np.bincount(clusters)
    means = []
    for other in near:
        places, found = find_ids(other.ids, now.ids[rows])
        votes = now.votes[rows]
        votes[found] = other.votes[places[found]]
        means.append([np.bincount(clusters, part) / sizes for part in (votes.real, votes.imag)])
    nodes = np.arange(len(near) * len(sizes)).reshape(len(near), -1)
    centres = fuse_centres(
        np.transpose(means, (0, 2, 1)).reshape(-1, 2),
        np.tile(sizes * now.step_s, len(near)),
        np.column_stack([nodes[:-1].ravel(), nodes[1:].ravel()]),
        np.tile(sizes * STEADINESS_M_S, len(near) - 1),
        TOLERANCE_M,
    )
    return centres[nodes[sum(other.time_s < now.time_s for other in near)]]
