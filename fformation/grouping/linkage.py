"""Merges people into groups, by average linkage on the sparse graph of neighbours."""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

# With poor angles the learned chances are near even, and would chain a crowd. Then a share
# of a merge's log odds comes from geometry: how much it would scatter the votes for the centre.
# A larger share helps on gdet and coffeebreak, and splits the large groups of a poster session.
# It goes by the certainty of the facing direction: with none at all, there are no votes to judge.
# Angles of heads alone have at most 0.57.
CERTAINTIES, GEOMETRY = (0, 0.3, 0.57, 0.7), (0, 0.6, 0.6, 0)
# The scatter that is even odds: ample among five people or fewer, tight among eight or more.
CROWDS, SCATTER_M2 = (5, 8), (5.0, 0.6)
SCATTER_SLOPE = 1.5  # log odds for each factor of e
LEAST_SCATTER_M2 = 0.05  # votes are never more exact than this


@dataclass
class Cluster:
    """Sums over its members."""

    members: list[int]
    votes: complex
    geometry: float
    log_scatter: float  # of what is even odds
    links: dict[int, tuple[float, int]]  # by cluster: the sum of the pairs' chances, and how many


def start_clusters(
    votes: np.ndarray, certainty: np.ndarray, crowd: np.ndarray, standing: np.ndarray
) -> list[Cluster]:
    """One for each person. Geometry says nothing of those who sit or walk."""
    geometry = standing * np.interp(certainty, CERTAINTIES, GEOMETRY)
    log_scatter = np.interp(crowd, CROWDS, np.log(SCATTER_M2))
    columns = zip(votes.tolist(), geometry.tolist(), log_scatter.tolist(), strict=True)
    return [Cluster([row], *values, {}) for row, values in enumerate(columns)]


def merge_clusters(
    clusters: list[Cluster], pairs: np.ndarray, chances: np.ndarray, levels: Sequence[float]
) -> np.ndarray:
    """Labels (levels, people). Clusters merge, best first, while the log odds of that are above
    the level. `levels` fall, so each row's clusters lie within the next's.

    All the pairs between two clusters count, so that one chance link cannot join them.
    """
    queue: list[tuple[float, int, int, int]] = []
    least = 1 / (1 + math.exp(-levels[-1]))

    def count_members(first: int, second: int) -> int:
        return len(clusters[first].members) * len(clusters[second].members)

    def offer(first: int, others: Iterable[int]) -> None:
        own = clusters[first]
        for second in others:
            chances, pairs = own.links[second]
            if own.geometry or chances > least * pairs:  # most neighbours are plainly strangers
                odds = _judge_merge(own, clusters[second], chances, pairs)
                heapq.heappush(queue, (-odds, first, second, count_members(first, second)))

    for (first, second), chance in zip(pairs.tolist(), chances.tolist(), strict=True):
        clusters[first].links[second] = clusters[second].links[first] = chance, 1
    for first, cluster in enumerate(clusters):
        offer(first, [second for second in cluster.links if second > first])
    labels = np.tile(np.arange(len(clusters)), (len(levels), 1))
    for row, level in enumerate(levels):
        while queue and -queue[0][0] > level:
            _, kept, merged, members = heapq.heappop(queue)
            if members == count_members(kept, merged):  # or else one has changed since
                labels[row:, clusters[merged].members] = kept
                _merge(clusters, kept, merged)
                offer(kept, clusters[kept].links)
    return labels


def _judge_merge(first: Cluster, second: Cluster, chances: float, pairs: int) -> float:
    m, n = len(first.members), len(second.members)
    learned = math.log(chances / (pairs - chances))
    if not (share := min(first.geometry / m, second.geometry / n)):
        return learned
    scatter_m2 = m * n / (m + n) * abs(first.votes / m - second.votes / n) ** 2
    even = (first.log_scatter + second.log_scatter) / (m + n)
    geometric = SCATTER_SLOPE * (even - math.log(scatter_m2 + LEAST_SCATTER_M2))
    return share * geometric + (1 - share) * learned


def _merge(clusters: list[Cluster], kept: int, merged: int) -> None:
    into, gone = clusters[kept], clusters[merged]
    into.members += gone.members
    into.votes += gone.votes
    into.geometry += gone.geometry
    into.log_scatter += gone.log_scatter
    for other, (chances, pairs) in gone.links.items():
        del clusters[other].links[merged]
        if other != kept:
            own_chances, own_pairs = into.links.get(other, (0.0, 0))
            into.links[other] = clusters[other].links[kept] = (
                chances + own_chances,
                pairs + own_pairs,
            )
    gone.members, gone.links = [], {}
