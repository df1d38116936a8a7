"""One tick's part of the clustering problem: everyone's vote, and each pair's affinity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from fformation.grouping.affinity import Affinity
from fformation.grouping.cues import describe_scene
from fformation.grouping.timeline import TICK_S, Tick, find_ids, make_window

SLOWEST_STEP_S = 6.0  # ticks further apart than this are not tied together
BRISK_STEP_S = 1.0
# Angles show at once who is together. Without them, as for walkers, it takes time to tell.
MEMORY_WITH_ANGLES_S = 3.0
MEMORY_WITHOUT_ANGLES_S = 10.0
SUREST = 0.995


@dataclass(frozen=True)
class Ballot:
    """People are by rising id."""

    time_s: float
    step_s: float
    ids: np.ndarray
    votes: np.ndarray  # (n, 2)
    certainty: np.ndarray  # of the facing direction
    velocity: np.ndarray  # complex
    speed: np.ndarray
    pairs: np.ndarray  # (e, 2) rows, sorted
    chances: np.ndarray  # (e,) that the two are in one group


def cast_votes(tick: Tick, around: Sequence[Tick], affinity: Affinity) -> Ballot:
    none = np.zeros(0)
    if not len(tick.ids):
        no_pairs = np.zeros((0, 2), int)
        return Ballot(
            tick.time_s, TICK_S, tick.ids, np.zeros((0, 2)), none, none, none, no_pairs, none
        )
    window = make_window(tick, around)
    scene = describe_scene(window)
    chances = none
    if len(scene.pairs):
        chances = affinity.predict(scene.cues, scene.pairs, scene.positions, scene.facing)
    if window.step_s < BRISK_STEP_S:
        # Someone glimpsed for a single tick may well be walking.
        chances = chances * scene.motion.known[scene.pairs].all(axis=1)
    return Ballot(
        tick.time_s,
        min(window.step_s, SLOWEST_STEP_S),
        tick.ids,
        np.column_stack([scene.votes.real, scene.votes.imag]),
        np.abs(scene.facing),
        scene.motion.velocity,
        scene.motion.speed,
        scene.pairs,
        chances,
    )


def steady_chances(ballot: Ballot, around: Sequence[Ballot]) -> Ballot:
    """Averages each pair's log odds over the ballots around, which include this one."""
    if not len(ballot.pairs):
        return ballot
    partners = np.concatenate([other.ids[other.pairs] for other in around])
    rows, present = find_ids(ballot.ids, partners)
    key = [len(ballot.ids), 1]
    pair, found = find_ids(ballot.pairs @ key, rows @ key)
    found &= present.all(axis=1)
    away_s = np.repeat(
        [abs(other.time_s - ballot.time_s) for other in around],
        [len(other.pairs) for other in around],
    )
    blind = np.clip(1 - 2 * ballot.certainty[ballot.pairs].max(axis=1), 0, 1)
    memory_s = MEMORY_WITH_ANGLES_S + blind * (MEMORY_WITHOUT_ANGLES_S - MEMORY_WITH_ANGLES_S)
    pair = pair[found]
    weights = np.exp(-away_s[found] / memory_s[pair])
    chances = np.concatenate([other.chances for other in around])[found]
    odds = logit(np.clip(chances, 1 - SUREST, SUREST))
    return replace(
        ballot, chances=expit(np.bincount(pair, weights * odds) / np.bincount(pair, weights))
    )
