"""The log odds that two pieces of tracks are one person: by their looks, and by place and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trackers.linking.glimpses import GLIMPSE_S, Glimpses
from trackers.linking.metric import LAGS, Embeddings, measure_unlikeness

# One person's unlikeness to themselves, in units of their scatter, as measured on outdoor clips.
GLIMPSES_PER_VIEW = 3  # that many in a row say as much as one new view
LASTING_UNLIKENESS = 0.4  # what no averaging removes, such as the light in one corner
SAME_SPREAD = 0.65  # of its logarithm
# Two people's, assumed until enough of them have been seen together.
USUAL_UNLIKENESS, OTHER_SPREAD, ASSUMED_PAIRS = 6.0, 0.85, 5
MOST_DOUBT = -8.0  # a look can be wrong for other reasons, such as a coat taken off

# Log odds from place and time.
SAME_TRACK, SAME_CLEAR_TRACK = (
    3.0,
    7.0,
)  # the tracker is mostly right, and nearly always in the open
FOUND_AGAIN = 1.0  # nobody vanishes or appears in mid-room
SWAP = -1.0  # to or from the middle of another track
FORGETTING_S = 10.0  # after which those count for less and less
# In an open place, like clothes do not make whoever comes in the one who left, unless that was
# just now and just there. Set on the terrace and on PETS, where a later visit is a stranger's.
STEPPING_OUT_S, STEPPING_OUT_M = 7.0, 3.0
RETURN = -2.0  # otherwise, where people are known to come back
FASTEST_M_S, PLACE_NOISE_M = 3.0, 1.5  # a jog; a half-hidden person's error
APART_M = 0.7  # nearer than this, two tracks may be two boxes on one person


@dataclass(frozen=True)
class Tracklet:
    """A part of a track that shows one person."""

    person_id: int
    rows: slice
    glimpses: Glimpses  # of the whole track
    look: Embeddings  # one row

    @property
    def start_s(self) -> float:
        return float(self.glimpses.start_s[self.rows.start])

    @property
    def end_s(self) -> float:
        return float(self.glimpses.start_s[self.rows.stop - 1]) + GLIMPSE_S


def measure_scatter(tracks: Sequence[Embeddings]) -> float:
    """Half of the usual unlikeness between two glimpses of one track."""
    found = []
    for track, lag in ((track, lag) for track in tracks for lag in LAGS):
        weights = track.weights[lag:] * track.weights[:-lag]
        squares = ((track.points[lag:] - track.points[:-lag]) ** 2).sum(2)
        found += list(((squares * weights).sum(1) / (weights.sum(1) + 1e-9))[weights.mean(1) > 0.3])
    return max(float(np.median(found)) / 2, 1e-3) if found else 1.0


class LookEvidence:
    """`together` marks the pairs of `looks` that were in view at once, and so are two people."""

    def __init__(self, looks: Embeddings, together: np.ndarray, scatter: float) -> None:
        self._scatter = scatter
        unlikeness, shared = measure_unlikeness(looks, looks)
        logs = np.log(unlikeness[np.triu(together) & (shared > 0.5)] / scatter + 1e-3)
        assumed = ASSUMED_PAIRS * np.log(USUAL_UNLIKENESS)
        self._usual = np.exp((logs.sum() + assumed) / (len(logs) + ASSUMED_PAIRS))

    def weigh(self, first: Embeddings, second: Embeddings) -> np.ndarray:
        unlikeness, shared = measure_unlikeness(first, second)
        views = [
            1 + (each.weights.mean(1) - 1).clip(0) / GLIMPSES_PER_VIEW for each in (first, second)
        ]
        expected = 1 / views[0][:, None] + 1 / views[1] + LASTING_UNLIKENESS
        # Being more alike than one person is to themselves proves nothing further.
        found = np.log(np.maximum(unlikeness / self._scatter, expected / 1.5))
        same = _log_density(found, np.log(expected), SAME_SPREAD)
        other = _log_density(found, np.log(np.maximum(self._usual, 1.2 * expected)), OTHER_SPREAD)
        # One view may be of someone who passed in front.
        floor = MOST_DOUBT * (np.minimum(views[0][:, None], views[1]) / 4).clip(0, 1)
        return np.maximum(same - other, floor) * (2 * shared).clip(0, 1)


def _log_density(value: np.ndarray, mean: np.ndarray, spread: float) -> np.ndarray:
    return -(((value - mean) / spread) ** 2) / 2 - np.log(spread)


def count_seconds_apart(pieces: Sequence[Tracklet]) -> np.ndarray:
    """For each pair, how long both were seen at once in two places."""
    seconds: dict[int, list[tuple[int, np.ndarray]]] = {}
    for index, piece in enumerate(pieces):
        own = piece.glimpses
        for row in range(piece.rows.start, piece.rows.stop):
            if own.is_seen[row]:
                slot = round(own.start_s[row] / GLIMPSE_S)
                seconds.setdefault(slot, []).append((index, own.places[row]))
    apart = np.zeros((len(pieces), len(pieces)), np.float32)
    for present in seconds.values():
        indices, places = (np.array(values) for values in zip(*present, strict=True))
        is_near = np.linalg.norm(places[:, None] - places, axis=2) < APART_M
        apart[np.ix_(indices, indices)] += GLIMPSE_S * ~is_near
    np.fill_diagonal(apart, 0)
    return apart


def weigh_continuity(pieces: Sequence[Tracklet]) -> np.ndarray:
    """For each pair that follow each other in one track, the tracker's word for it. Else 0."""
    odds = np.zeros((len(pieces), len(pieces)), np.float32)
    for index, (before, after) in enumerate(pairwise(pieces)):
        if before.person_id == after.person_id:
            could_swap = after.glimpses.is_confusable[after.rows.start - 1 :][:2].any()
            odds[index, index + 1] = SAME_TRACK if could_swap else SAME_CLEAR_TRACK
    return odds + odds.T


def weigh_arrivals(pieces: Sequence[Tracklet], returns: bool) -> np.ndarray:
    """For each pair, the log odds that the later one is the earlier one again."""
    start_s, end_s = np.array([(piece.start_s, piece.end_s) for piece in pieces]).T
    firsts = np.array([piece.glimpses.places[piece.rows.start] for piece in pieces])
    lasts = np.array([piece.glimpses.places[piece.rows.stop - 1] for piece in pieces])
    begins = np.array([piece.rows.start == 0 for piece in pieces])
    ends = np.array([piece.rows.stop == len(piece.glimpses.start_s) for piece in pieces])
    came_in, went_out = np.array([piece.glimpses.is_at_edge[[0, -1]] for piece in pieces]).T
    away_s = (start_s - end_s[:, None]).clip(0)
    odds = np.where(ends[:, None] & begins, FOUND_AGAIN, SWAP) - np.log1p(away_s / FORGETTING_S)
    has_stayed = (ends & ~went_out)[:, None] & (begins & ~came_in)
    distances = np.linalg.norm(firsts - lasts[:, None], axis=2)
    is_elsewhere = (ends & went_out)[:, None] & (begins & came_in) & (distances > STEPPING_OUT_M)
    odds[is_elsewhere | (~has_stayed & (away_s > STEPPING_OUT_S))] = RETURN if returns else -np.inf
    odds[distances > PLACE_NOISE_M + FASTEST_M_S * (away_s + GLIMPSE_S)] += MOST_DOUBT / 2
    return np.where(start_s[:, None] <= start_s, odds, odds.T).astype(np.float32)
