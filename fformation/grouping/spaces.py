"""From the chances of one tick's pairs to its groups and their centres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fformation.grouping.centres import find_centres
from fformation.grouping.linkage import merge_clusters, start_clusters
from fformation.grouping.odds import PairOdds
from fformation.people import Group

# The log odds above which two clusters merge: strictly, as found, and loosely. The outer two are
# true chances of 4/5 and 1/5, allowing for OVERCONFIDENCE.
LEVELS = np.array([2.1, 0, -2.1])
# On parties that it was not trained on, the affinity's log odds are too sure by about this factor.
OVERCONFIDENCE = 1.5
WALKING_M_S = 0.4  # nobody faster is in a formation
STANDING_M_S = 0.15  # nobody slower is in a walking group
TRAVELLING_M_S = 0.3  # a group's own speed, above which it is walking


@dataclass(frozen=True)
class Partition:
    """One tick's groups."""

    time_s: float
    step_s: float
    groups: list[Group]  # with ids yet to be given
    bounds: np.ndarray  # (2, n): labels under the strict and the loose reading


def find_partition(
    around: Sequence[PairOdds],
    row: int,
    steadied: np.ndarray,
    before: Partition | None,
    readiness: float,
) -> Partition:
    """Of the tick `around[row]`, whose pairs are `steadied`. `before` is of the tick before it."""
    now, (odds, hold) = around[row], steadied
    count = len(now.ids)
    if not len(now.pairs):
        return Partition(now.time_s, now.step_s, [], np.tile(np.arange(count), (2, 1)))
    held, levels = odds, LEVELS
    if before:
        held = odds + hold * _recall(now, around[row - 1], before)
        levels = LEVELS + np.sign(LEVELS) * hold.mean()  # holding on removes no doubt
    clusters = start_clusters(now.votes, now.certainty, now.crowd, now.standing)
    strict, found, loose = merge_clusters(
        clusters, now.pairs, expit(held), (levels - readiness).tolist()
    )
    walks, fits = _tell_walkers(now, found)
    own = count + np.arange(count)
    stands = (now.speed < WALKING_M_S) & ~(walks & fits)
    bounds = np.array([strict, np.where(stands, loose, own)])
    labels = np.where(fits, found, -1)
    groups = _list_groups(now, labels, walks, odds + readiness, find_centres(around, row, labels))
    return Partition(now.time_s, now.step_s, groups, bounds)


def nest_bounds(ids: np.ndarray, bounds: np.ndarray, groups: Sequence[Group]) -> np.ndarray:
    """Puts the strict reading within the formations of `groups`, and those within the loose."""
    count, row_of = len(ids), {person: row for row, person in enumerate(ids.tolist())}
    parts, loose = bounds.tolist()
    strict = list(range(2 * count, 3 * count))
    for group in groups:
        rows = [row_of[member] for member in group.members if member in row_of]
        if group.kind == "walking":
            for row in rows:
                loose[row] = strict[row]
            continue
        firsts: dict[int, int] = {}
        for row in rows:
            strict[row] = firsts.setdefault(parts[row], row)
        if len(spanned := {loose[row] for row in rows}) > 1:
            loose = [min(spanned) if label in spanned else label for label in loose]
    return np.array([strict, loose])


def _recall(now: PairOdds, earlier: PairOdds, before: Partition) -> np.ndarray:
    """For each pair: 1 if they were together a tick ago, -1 if apart, and 0 if not both there."""
    label_of = {person: -1 - row for row, person in enumerate(earlier.ids.tolist())}
    for label, group in enumerate(before.groups):
        label_of |= dict.fromkeys(group.members, label)
    first, second = np.array([label_of.get(i, np.nan) for i in now.ids.tolist()])[now.pairs.T]
    return 1 - 2 * (np.abs(first - second) > 0) - np.isnan(first - second)


def _tell_walkers(now: PairOdds, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each person's cluster walks, and whether they and another in it do as it does."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels, values)[labels]

    least = TRAVELLING_M_S * total(np.ones(len(labels)))
    moves = total(now.speed) > least
    walks = moves & (np.hypot(total(now.velocity.real), total(now.velocity.imag)) > least)
    # Those who wander off in different directions neither walk together nor keep a formation.
    fits = np.where(walks, now.speed > STANDING_M_S, (now.speed < WALKING_M_S) & ~moves)
    return walks, fits & (total(fits) > 1)


def _list_groups(
    now: PairOdds, labels: np.ndarray, walks: np.ndarray, odds: np.ndarray, centres: np.ndarray
) -> list[Group]:
    """People labelled -1 are in none. A group's confidence is the mean chance of its pairs."""
    members: dict[int, list[int]] = {}
    for person, label in zip(now.ids.tolist(), labels.tolist(), strict=True):
        members.setdefault(label, []).append(person)
    members.pop(-1, None)
    first, second = labels[now.pairs.T]
    inside = (first == second) & (first >= 0)
    chances = expit(odds[inside] / OVERCONFIDENCE)
    sums, counts = (np.bincount(first[inside], values, len(labels)) for values in (chances, None))
    # Where geometry made the group, it is still the likelier reading.
    confidences = np.maximum(sums / np.maximum(counts, 1), 0.5).tolist()
    points = centres.tolist()
    return [
        Group(
            0,
            "walking" if walks[label] else "formation",
            tuple(ids),
            (points[label].real, points[label].imag),
            confidences[label],
        )
        for label, ids in members.items()
    ]
