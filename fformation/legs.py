"""One person's path as stops and straight walks (docs/supporting-methods.md)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from fformation.segmentation import fit_line, segment

# A further piece must explain this much: as much as being 0.15 m off for about a second.
PENALTY_M2_S = 0.025
# Jitter from one position to the next raises the penalty by this many of its variances.
JITTERS_PER_PIECE = 12
FASTEST_STOP_M_S = 0.25
SHORTEST_STOP_S = 1.0
# Someone who stays this close to a place is still standing there.
STOP_RADIUS_M = 0.5


@dataclass(frozen=True)
class Leg:
    """Rows `first` to `last` of a path, both included. A stop starts and ends at its mean place."""

    kind: Literal["stop", "walk"]
    first: int
    last: int
    start: np.ndarray
    end: np.ndarray


def find_legs(times_s: np.ndarray, positions: np.ndarray) -> list[Leg]:
    """Legs that cover every row once. Times rise, and positions (n, 2) are finite metres."""
    if not len(times_s):
        return []
    step_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 1.0
    # Each row weighs the time that it stands for, so the frame rate does not change the answer.
    gaps_s = np.diff(times_s, prepend=times_s[0] - step_s, append=times_s[-1] + step_s)
    weights = (gaps_s[:-1] + gaps_s[1:]).clip(step_s / 10, 4 * step_s) / 2
    penalty = PENALTY_M2_S + JITTERS_PER_PIECE * _measure_jitter(positions) * step_s
    legs = []
    for first, stop in pairwise(segment(times_s, positions, weights, penalty).tolist()):
        rows = slice(first, stop)
        time_s, centre, velocity = fit_line(times_s[rows], positions[rows], weights[rows])
        start, end = (centre + velocity * (times_s[row] - time_s) for row in (first, stop - 1))
        slow = np.hypot(*velocity) < FASTEST_STOP_M_S
        stays = np.hypot(*(end - centre)) < STOP_RADIUS_M
        if slow and stays and times_s[stop - 1] - times_s[first] >= SHORTEST_STOP_S:
            legs.append(Leg("stop", first, stop - 1, centre, centre))
        else:
            legs.append(Leg("walk", first, stop - 1, start, end))
    return _join_stops(legs)


def _measure_jitter(positions: np.ndarray) -> float:
    """The variance of white noise, from second differences, which a steady walk leaves at zero."""
    if len(positions) < 10:
        return 0.0
    return float(np.median((np.diff(positions, 2, axis=0) ** 2).sum(1))) / (6 * np.log(2))


def _join_stops(legs: list[Leg]) -> list[Leg]:
    """A shuffle, or a box that jumps, does not end a stop."""
    joined: list[Leg] = []
    open_at = None  # the last stop in `joined`, until someone leaves its place
    for leg in legs:
        if open_at is not None and not _is_near(leg, joined[open_at].start):
            open_at = None
        if leg.kind == "stop" and open_at is not None:
            before = joined[open_at]
            rows = [before.last - before.first + 1, leg.last - leg.first + 1]
            place = np.average([before.start, leg.start], axis=0, weights=rows)
            joined[open_at:] = [Leg("stop", before.first, leg.last, place, place)]
        else:
            open_at = len(joined) if leg.kind == "stop" else open_at
            joined.append(leg)
    return joined


def _is_near(leg: Leg, place: np.ndarray) -> bool:
    return max(np.hypot(*(leg.start - place)), np.hypot(*(leg.end - place))) < STOP_RADIUS_M
