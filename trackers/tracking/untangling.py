"""Undoes swaps: two people passed each other, and each track has since looked like the other."""

from typing import NamedTuple

import numpy as np

from trackers.tracking import motion
from trackers.tracking.appearance import Appearance, Likeness
from trackers.tracking.track import Observation, Track

PROOF = 2.0  # log odds
LOOK_SHARE = 0.7  # successive looks are not independent
MOST_FROM_LOOKS = 12.0  # and all of them mislead when someone walks into other light
STEPS = 3  # the sightings after a swap that show which way someone went
NEAR = 1.0  # body heights, and as much again for each second unseen
MOST_SWAPS = 40  # weighed at one time


class Swap(NamedTuple):
    looks: float  # the evidence of appearance
    first: int
    second: int
    cut_s: float


def untangle(tracks: list[Track], appearance: Appearance, since_s: float) -> None:
    """Exchanges what was seen of two tracks from some moment after `since_s`, where that fits."""
    swaps: list[Swap] = []
    paths: list[tuple[Observation, list[Observation]]] = []
    for swap in sorted(_find_swaps(appearance.weigh_recent(tracks, since_s)), reverse=True):
        head_a, tail_a = tracks[swap.first].split(swap.cut_s)
        head_b, tail_b = tracks[swap.second].split(swap.cut_s)
        if head_a and head_b and _are_near(a := head_a[-1], b := head_b[-1], swap.cut_s):
            swaps.append(swap)
            paths += [(a, tail_b), (b, tail_a), (a, tail_a), (b, tail_b)]
        if len(swaps) == MOST_SWAPS:
            break
    if not swaps:
        return
    evidence = _weigh_paths(paths).reshape(-1, 4) @ [1, 1, -1, -1] + [s.looks for s in swaps]
    done: set[int] = set()
    for row in np.argsort(-evidence, kind="stable"):
        _, first, second, cut_s = swaps[row]
        if evidence[row] > PROOF and not done & {first, second}:
            tracks[first].exchange(tracks[second], cut_s)
            appearance.exchange(tracks[first], tracks[second], cut_s)
            done |= {first, second}


def _find_swaps(likeness: list[Likeness]) -> list[Swap]:
    """The pairs and moments from which two tracks look more like each other than themselves."""
    if not likeness:
        return []
    cuts_s = np.unique(np.concatenate([times for times, _ in likeness]))
    gains = LOOK_SHARE * np.array(
        [
            (evidence - evidence[own]) @ (times[:, None] >= cuts_s)
            for own, (times, evidence) in enumerate(likeness)
        ]
    )
    gains = MOST_FROM_LOOKS * np.tanh(gains / MOST_FROM_LOOKS)
    gains = gains + gains.swapaxes(0, 1)
    seen = np.array([np.isin(cuts_s, times) for times, _ in likeness])
    likely = np.argwhere((gains > PROOF / 2) & (seen[:, None] | seen)).tolist()
    return [Swap(gains[a, b, cut], a, b, cuts_s[cut]) for a, b, cut in likely if a < b]


def _are_near(a: Observation, b: Observation, cut_s: float) -> bool:
    reach = NEAR * (1 + cut_s - min(a.time_s, b.time_s))
    return np.hypot(*a.estimate.mean[:2] - b.estimate.mean[:2]) <= reach * a.estimate.mean[3]


def _weigh_paths(paths: list[tuple[Observation, list[Observation]]]) -> np.ndarray:
    """For each sighting, the log density of the few later ones that would follow it."""
    estimates = motion.stack([last.estimate for last, _ in paths])
    times = np.array([last.time_s for last, _ in paths])
    density = np.zeros(len(paths))
    for step in range(STEPS):
        going = np.array([len(later) > step for _, later in paths])
        seen = [later[step] if len(later) > step else last for last, later in paths]
        seen_s = np.array([sighting.time_s for sighting in seen])
        seconds, times = (seen_s - times) * going, seen_s
        boxes = np.array([sighting.box for sighting in seen])
        edge_noise = np.array([sighting.edge_noise for sighting in seen])
        expected = motion.forecast(estimates, seconds, seconds)
        errors, spread = motion.compare_edges(expected, edge_noise, boxes[:, None])
        density += going * motion.compute_log_density(errors, spread)[:, 0]
        estimates = motion.correct(expected, errors[:, 0], spread)
    return density
