"""Undoes swaps: two people passed each other, and each track has since looked like the other."""

import numpy as np

from trackers.tracking import association, motion
from trackers.tracking.appearance import Appearance
from trackers.tracking.track import Sighting, Track

LOOK_SHARE = 0.7  # successive looks are far from independent
PROOF = 2.0  # log odds
MOST = 12.0
STEPS = 3  # sightings after a swap that show which way someone went
NEAR = 1.0  # body heights


def untangle(tracks: list[Track], appearance: Appearance, since_s: float) -> None:
    """Exchanges what was seen of two tracks from some moment after `since_s`, where that fits."""
    likeness = appearance.weigh_recent([track.serial for track in tracks], since_s)
    suspects = set()
    for own, (_, evidence) in enumerate(likeness):
        gains = LOOK_SHARE * (evidence - evidence[own])[:, ::-1].cumsum(1).max(1, initial=0)
        suspects |= {tuple(sorted((own, other))) for other in np.flatnonzero(gains > PROOF / 2)}
    swaps = []
    for a, b in sorted(suspects):
        times = np.concatenate([likeness[a][0], likeness[b][0]])
        for cut_s in np.unique(times).tolist():
            gains = [
                (likeness[i][1][j] - likeness[i][1][i])[likeness[i][0] >= cut_s].sum()
                for i, j in ((a, b), (b, a))
            ]
            if (looks := MOST * np.tanh(LOOK_SHARE * np.array(gains) / MOST).sum()) > PROOF / 2:
                swaps.append((looks + _weigh_swap(tracks[a], tracks[b], cut_s), a, b, cut_s))
    done: set[int] = set()
    for evidence, a, b, cut_s in sorted(swaps, reverse=True):
        if evidence > PROOF and not done & {a, b}:
            tracks[a].exchange(tracks[b], cut_s)
            appearance.exchange(tracks[a].serial, tracks[b].serial, cut_s)
            done |= {a, b}


def _weigh_swap(first: Track, second: Track, cut_s: float) -> float:
    """How much better each one's later boxes follow on from the other's earlier ones."""
    (head_a, tail_a), (head_b, tail_b) = first.split(cut_s), second.split(cut_s)
    if not head_a or not head_b:
        return -np.inf
    a, b = head_a[-1], head_b[-1]
    reach = NEAR + (cut_s - min(a.time_s, b.time_s))
    if np.hypot(*a.estimate.mean[:2] - b.estimate.mean[:2]) > reach * a.estimate.mean[3]:
        return -np.inf
    return _weigh(a, tail_b) + _weigh(b, tail_a) - _weigh(a, tail_a) - _weigh(b, tail_b)


def _weigh(last: Sighting, later: list[Sighting]) -> float:
    estimate, time_s, evidence = last.estimate, last.time_s, 0.0
    for sighting in later[:STEPS]:
        expected = motion.predict(estimate, sighting.time_s - time_s)
        errors, spread = association.compare_edges(
            expected.mean[None],
            expected.covariance[None],
            sighting.edge_noise[None],
            sighting.box[None],
        )
        evidence += association.compute_log_density(errors, spread).item()
        estimate, time_s = (
            motion.update(expected, sighting.box, sighting.edge_noise),
            sighting.time_s,
        )
    return evidence
