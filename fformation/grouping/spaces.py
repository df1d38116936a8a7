"""From votes and affinities over a few ticks to the groups of one tick."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fformation.grouping.ballot import Ballot
from fformation.grouping.clustering import fuse_centres, label_fused
from fformation.grouping.timeline import find_ids
from fformation.people import Group

PULL_M = 3.5  # γ_P
STEADINESS_M_S = 0.3  # γ_T
LEAST_CHANCE = 0.3  # pairs below it do not pull at all
TOLERANCE_M = 2e-3
FUSED_M = 0.03
WALKING_M_S = 0.4  # nobody faster is in a formation
STANDING_M_S = 0.15  # nobody slower is in a walking group
TRAVELLING_M_S = 0.3  # a group's own speed, above which it is walking

Kind = Literal["formation", "walking"]


def find_spaces(ballots: Sequence[Ballot], now: int) -> list[Group]:
    """The groups of `ballots[now]`, with ids yet to be given."""
    ballot = ballots[now]
    if not (ballot.chances > LEAST_CHANCE).any():
        return []
    centres = _solve_centres(ballots, now)
    labels = label_fused(centres, ballot.pairs[ballot.chances > LEAST_CHANCE], FUSED_M)
    order = np.argsort(labels, kind="stable")
    clusters = [rows for rows in np.split(order, np.cumsum(np.bincount(labels))) if len(rows) > 1]
    sorted_out = [_sort_out(ballot, rows) for rows in clusters]
    kept = [(kind, rows) for kind, rows in sorted_out if len(rows) > 1]
    confidences = _rate(ballot, [rows for _, rows in kept])
    return [
        Group(0, kind, tuple(ballot.ids[rows].tolist()), tuple(centres[rows].mean(0).tolist()), p)
        for (kind, rows), p in zip(kept, confidences, strict=True)
    ]


def _solve_centres(ballots: Sequence[Ballot], now: int) -> np.ndarray:
    starts = np.cumsum([0, *(len(ballot.ids) for ballot in ballots)])
    edges, weights = [], []
    for index, ballot in enumerate(ballots):
        pairs, pulls = _weigh_pairs(ballot)
        edges.append(starts[index] + pairs)
        weights.append(ballot.step_s * pulls)
        if index:
            pairs = _link_in_time(ballots[index - 1], ballot)
            edges.append(starts[index - 1 : index + 1] + pairs)
            weights.append(np.full(len(pairs), STEADINESS_M_S))
    centres = fuse_centres(
        np.concatenate([ballot.votes for ballot in ballots]),
        np.repeat([ballot.step_s for ballot in ballots], np.diff(starts)),
        np.concatenate(edges),
        np.concatenate(weights),
        TOLERANCE_M,
    )
    return centres[starts[now] : starts[now + 1]]


def _weigh_pairs(ballot: Ballot) -> tuple[np.ndarray, np.ndarray]:
    """Two people on their own fuse when their pull reaches the gap between their votes."""
    likely = ballot.chances > LEAST_CHANCE
    excess = (ballot.chances[likely] - LEAST_CHANCE) / (1 - LEAST_CHANCE)
    return ballot.pairs[likely], PULL_M * excess**2


def _link_in_time(earlier: Ballot, later: Ballot) -> np.ndarray:
    """The rows of everyone who stands at both ticks; a walker's centre is meant to move."""
    rows, found = find_ids(earlier.ids, later.ids)
    links = np.column_stack([rows[found], np.flatnonzero(found)])
    return links[np.maximum(earlier.speed[links[:, 0]], later.speed[links[:, 1]]) < WALKING_M_S]


def _sort_out(ballot: Ballot, rows: np.ndarray) -> tuple[Kind, np.ndarray]:
    """A cluster's kind, and those of it who move as that kind does."""
    speed = ballot.speed[rows]
    if min(np.median(speed), abs(ballot.velocity[rows].mean())) > TRAVELLING_M_S:
        return "walking", rows[speed > STANDING_M_S]
    return "formation", rows[speed < WALKING_M_S]


def _rate(ballot: Ballot, groups: list[np.ndarray]) -> list[float]:
    """The mean chance of the pairs within each group."""
    labels = np.full(len(ballot.ids), -1)
    for label, rows in enumerate(groups):
        labels[rows] = label
    first, second = labels[ballot.pairs.T]
    inside = (first == second) & (first >= 0)
    totals = np.bincount(first[inside], ballot.chances[inside], len(groups))
    return (totals / np.maximum(np.bincount(first[inside], minlength=len(groups)), 1)).tolist()
