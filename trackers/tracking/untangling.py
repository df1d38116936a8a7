"""Undoes swaps: two people passed each other, and each track has since looked like the other."""

from itertools import chain

import numpy as np

from trackers.tracking import motion
from trackers.tracking.appearance import Appearance, Likeness
from trackers.tracking.track import Sighting, Track

PROOF = 2.0  # log odds
LOOK_SHARE = 0.7  # successive looks are not independent
MOST_FROM_LOOKS = 12.0  # and all of them mislead when someone walks into other light
STEPS = 3  # the sightings after a swap that show which way someone went
NEAR = 1.0  # body heights, and as much again for each second unseen


def untangle(tracks: list[Track], appearance: Appearance, since_s: float) -> None:
    """Exchanges what was seen of two tracks from some moment after `since_s`, where that fits."""
    likeness = appearance.weigh_recent(tracks, since_s)
    swaps = []
    for a, b in _find_suspects(likeness):
        for cut_s in sorted(set(chain(likeness[a].times.tolist(), likeness[b].times.tolist()))):
            looks = _weigh_looks(likeness, a, b, cut_s) + _weigh_looks(likeness, b, a, cut_s)
            if looks > PROOF / 2:
                swaps.append((looks + _weigh_paths(tracks[a], tracks[b], cut_s), a, b, cut_s))
    done: set[int] = set()
    for evidence, a, b, cut_s in sorted(swaps, reverse=True):
        if evidence > PROOF and not done & {a, b}:
            tracks[a].exchange(tracks[b], cut_s)
            appearance.exchange(tracks[a], tracks[b], cut_s)
            done |= {a, b}


def _find_suspects(likeness: list[Likeness]) -> set[tuple[int, int]]:
    """Pairs in which one has lately looked more like the other than like themselves."""
    suspects = set()
    for own, (_, evidence) in enumerate(likeness):
        gains = LOOK_SHARE * (evidence - evidence[own])[:, ::-1].cumsum(1).max(1, initial=0)
        for other in np.flatnonzero(gains > PROOF / 2).tolist():
            suspects.add((min(own, other), max(own, other)))
    return suspects


def _weigh_looks(likeness: list[Likeness], own: int, other: int, cut_s: float) -> float:
    times, evidence = likeness[own]
    gain = LOOK_SHARE * (evidence[other] - evidence[own])[times >= cut_s].sum()
    return MOST_FROM_LOOKS * np.tanh(gain / MOST_FROM_LOOKS)


def _weigh_paths(first: Track, second: Track, cut_s: float) -> float:
    """How much better each one's later boxes follow on from the other's earlier ones."""
    (head_a, tail_a), (head_b, tail_b) = first.split(cut_s), second.split(cut_s)
    if not head_a or not head_b:
        return -np.inf
    a, b = head_a[-1], head_b[-1]
    reach = NEAR * (1 + cut_s - min(a.time_s, b.time_s))
    if np.hypot(*a.estimate.mean[:2] - b.estimate.mean[:2]) > reach * a.estimate.mean[3]:
        return -np.inf
    return _follow(a, tail_b) + _follow(b, tail_a) - _follow(a, tail_a) - _follow(b, tail_b)


def _follow(last: Sighting, later: list[Sighting]) -> float:
    """The log density of the later sightings, given the last."""
    estimate, time_s, density = last.estimate, last.time_s, 0.0
    for sighting in later[:STEPS]:
        expected = motion.predict(estimate, sighting.time_s - time_s)
        errors, spread = motion.compare_edges(expected, sighting.edge_noise, sighting.box)
        density += motion.compute_log_density(errors, spread).item()
        estimate = motion.update(expected, sighting.box, sighting.edge_noise)
        time_s = sighting.time_s
    return density
