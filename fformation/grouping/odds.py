"""What one tick says about each pair of neighbours, and what the ticks around it add."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from fformation.grouping.affinity import Affinity
from fformation.grouping.cues import describe_pairs
from fformation.grouping.timeline import TICK_S, PoseTick, find_ids, make_window

SLOWEST_STEP_S = 10.0  # the slowest rate at which frames are still one sequence
# Memory trades flicker against missed short meetings. Measured on the three parties, with and
# without video's noise, and on the walkers.
MEMORY_S = 5.0
# It fades as the two move against each other by this more than their positions' errors, so that an
# arrival or a parting is not blurred.
MOVED_M = 0.18
# Angles show at once who is together. Without them, as for walkers, it takes time to tell.
BLIND_MEMORY_S, BLIND_MOVED_M = 20.0, 4.0
SUREST_ODDS = 5.0  # so that no one tick outvotes the rest


@dataclass(frozen=True)
class PairOdds:
    """One tick. People are by rising id, and points are x + iy."""

    time_s: float
    step_s: float
    ids: np.ndarray
    positions: np.ndarray
    error_m: np.ndarray  # of the position; 0 where unknown
    votes: np.ndarray  # for the centre of the space that each shares
    certainty: np.ndarray  # of the facing direction
    standing: np.ndarray
    crowd: np.ndarray
    velocity: np.ndarray
    speed: np.ndarray
    pairs: np.ndarray  # (e, 2) rows, sorted
    odds: np.ndarray  # (e,) log odds that the two are in one group

    @property
    def gaps(self) -> np.ndarray:
        return self.positions[self.pairs[:, 1]] - self.positions[self.pairs[:, 0]]


def weigh_tick(
    tick: PoseTick, around: Sequence[PoseTick], tables: Sequence[np.ndarray], affinity: Affinity
) -> PairOdds:
    none = np.zeros(0)
    if not len(tick.ids):
        columns = {column.name: none for column in fields(PairOdds)[2:]}
        columns |= {"ids": tick.ids, "pairs": np.zeros((0, 2), int)}
        return PairOdds(tick.time_s, TICK_S, **columns)
    window = make_window(tick, around)
    cues = describe_pairs(window, tables)
    odds = none
    if len(cues.pairs):
        odds = affinity.predict(cues.values, cues.pairs, cues.positions, cues.facing)
    return PairOdds(
        tick.time_s,
        min(window.step_s, SLOWEST_STEP_S),
        tick.ids,
        cues.positions,
        np.sqrt(2 * np.maximum(window.variance, 0)),
        cues.votes,
        np.abs(cues.facing),
        cues.standing,
        cues.crowd,
        cues.motion.velocity,
        cues.motion.speed,
        cues.pairs,
        np.clip(odds, -SUREST_ODDS, SUREST_ODDS),
    )


def steady_odds(now: PairOdds, around: Sequence[PairOdds]) -> np.ndarray:
    """Averages each pair's log odds over the ticks around, which include this one."""
    if not len(now.pairs):
        return now.odds
    rows, present = find_ids(now.ids, np.concatenate([other.ids[other.pairs] for other in around]))
    key = [len(now.ids), 1]
    pair, found = find_ids(now.pairs @ key, rows @ key)
    found &= present.all(axis=1)
    pair, counts = pair[found], [len(other.pairs) for other in around]
    away_s = np.repeat([abs(other.time_s - now.time_s) for other in around], counts)[found]
    moved_m = np.abs(np.concatenate([other.gaps for other in around])[found] - now.gaps[pair])
    blind = np.clip(1 - 2 * now.certainty[now.pairs].max(axis=1), 0, 1)
    memory_s = MEMORY_S + blind * (BLIND_MEMORY_S - MEMORY_S)
    memory_m = MOVED_M + blind * (BLIND_MOVED_M - MOVED_M) + now.error_m[now.pairs].sum(axis=1)
    weights = np.exp(-away_s / memory_s[pair] - moved_m / memory_m[pair])
    odds = np.concatenate([other.odds for other in around])[found]
    return np.bincount(pair, weights * odds) / np.bincount(pair, weights)
