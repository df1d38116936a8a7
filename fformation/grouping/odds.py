"""What one tick says about each pair of neighbours, and what the ticks around it add."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np

from fformation.grouping.affinity import Affinity
from fformation.grouping.cues import describe_pairs
from fformation.grouping.timeline import HORIZON_S, TICK_S, PoseTick, find_ids, make_window

SLOWEST_STEP_S = 10.0  # the slowest rate at which frames are still one sequence
# Memory trades flicker against missed short meetings. Measured on the three parties, with and
# without video's noise, and on the walkers.
MEMORY_S = 5.0
# It fades as the two move against each other by this more than their positions' errors, so that an
# arrival or a parting is not blurred.
MOVED_M = 0.18
# Angles show at once who is together. Without them, as for walkers, it takes time to tell.
BLIND_MEMORY_S, BLIND_MOVED_M = 20.0, 4.0
# Log odds for staying as at the tick before, against flicker, and what is added as two people
# settle in their places. More gives longer episodes and fewer meetings; chosen on the parties.
HOLD, SETTLED_HOLD = 0.2, 1.0
STAYED_M = 0.3  # people shift their weight by less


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


def weigh_ticks(
    around: Sequence[PoseTick], batch: slice, tables: Sequence[np.ndarray], affinity: Affinity
) -> list[PairOdds]:
    """For the ticks `around[batch]`."""
    ticks, none = around[batch], np.zeros(0)
    if not any(len(tick.ids) for tick in ticks):
        columns = {column.name: none for column in fields(PairOdds)[2:]}
        columns |= {"ids": np.zeros(0, np.int64), "pairs": np.zeros((0, 2), np.int64)}
        return [PairOdds(tick.time_s, TICK_S, **columns) for tick in ticks]
    window = make_window(around, batch)
    cues = describe_pairs(window, tables)
    odds = none
    if len(cues.pairs):
        odds = affinity.predict(cues.values, cues.pairs, cues.positions, cues.facing)
    columns = {
        "positions": cues.positions,
        "error_m": np.sqrt(2 * np.maximum(window.variance[window.cells], 0)),
        "votes": cues.votes,
        "certainty": np.abs(cues.facing),
        "standing": cues.standing,
        "crowd": cues.crowd,
        "velocity": cues.motion.velocity,
        "speed": cues.motion.speed,
    }
    rows = np.cumsum([0, *(len(tick.ids) for tick in ticks)])
    links = np.searchsorted(cues.pairs[:, 0], rows)
    return [
        PairOdds(
            tick.time_s,
            min(window.step_s, SLOWEST_STEP_S),
            tick.ids,
            **{name: column[start:end] for name, column in columns.items()},
            pairs=cues.pairs[first:last] - start,
            odds=odds[first:last],
        )
        for tick, (start, end), (first, last) in zip(
            ticks, pairwise(rows.tolist()), pairwise(links.tolist()), strict=True
        )
    ]


def steady_odds(around: Sequence[PairOdds], batch: slice) -> list[np.ndarray]:
    """For each of `around[batch]`, (2, pairs): the log odds averaged over the ticks around, and
    how firmly to hold on to what was found at the tick before."""
    if not any(len(tick.pairs) for tick in around[batch]):
        return [np.zeros((2, 0)) for _ in around[batch]]

    def gather(name: str) -> np.ndarray:
        return np.concatenate([getattr(tick, name) for tick in around])

    counts = [len(tick.pairs) for tick in around]
    ticks, ends = np.repeat(np.arange(len(around)), counts), np.cumsum([0, *counts])
    own = slice(ends[batch.start], ends[batch.stop])
    starts = np.cumsum([0, *(len(tick.ids) for tick in around)])
    first, second = gather("pairs").T + starts[ticks]
    people, person = np.unique(gather("ids"), return_inverse=True)
    keys = person[first] * len(people) + person[second]
    couples = np.unique(keys[own])
    couple, found = find_ids(couples, keys)

    def follow(values: np.ndarray, kind: type) -> np.ndarray:
        """Each pair of the batch through the ticks around, (ticks, pairs)."""
        table: np.ndarray = np.zeros((len(around), len(couples)), kind)
        table[ticks[found], couple[found]] = values[found]
        return table.take(couple[own], axis=1)

    positions, times_s = gather("positions"), np.array([tick.time_s for tick in around])
    gaps, pairs = positions[second] - positions[first], np.stack([first[own], second[own]])
    blind = np.clip(1 - 2 * gather("certainty")[pairs].max(axis=0), 0, 1)
    memory_s = MEMORY_S + blind * (BLIND_MEMORY_S - MEMORY_S)
    error_m = gather("error_m")[pairs].sum(axis=0)
    memory_m = MOVED_M + blind * (BLIND_MOVED_M - MOVED_M) + error_m
    away_s = np.abs(times_s - times_s[:, None]).astype(np.float32).take(ticks[own], axis=1)
    moved_m = np.abs(follow(gaps, np.complex64) - gaps[own].astype(np.complex64))
    fading = away_s / memory_s.astype(np.float32) + moved_m / memory_m.astype(np.float32)
    known = follow(found, bool)
    weights = np.exp(-fading) * known
    odds = (weights * follow(gather("odds"), np.float32)).sum(axis=0) / weights.sum(axis=0)
    stayed = known & (moved_m < STAYED_M + error_m) & (np.arange(len(around))[:, None] < ticks[own])
    settled = np.minimum(stayed.sum(axis=0) * around[batch.start].step_s / HORIZON_S, 1)
    hold = HOLD + SETTLED_HOLD * settled * (1 - blind)  # a long memory is steady enough
    return np.split(np.array([odds, hold]), ends[batch][1:] - own.start, axis=1)
