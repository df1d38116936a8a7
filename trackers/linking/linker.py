"""From glimpses to people: cut where a track may have changed, then join the likeliest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from scipy.special import softmax

from trackers.errors import TooManyTracksError
from trackers.linking import evidence
from trackers.linking.evidence import LookEvidence, Tracklet
from trackers.linking.glimpses import GLIMPSE_S, Glimpses
from trackers.linking.metric import Embeddings, embed
from trackers.linking.splitting import find_cuts

# A swap is timed only to a glimpse, so one person may seem to be in two places for a moment.
APART_ODDS_PER_S, MOST_APART_S = -0.7, 5.0
MOST_PIECES = 4000  # every pair is weighed, in about 1 GB
# Against a new person who begins in the middle of a track, or who is seen for a moment only.
FROM_NOWHERE, SHORTEST_VISIT_S = 6.0, 4.0


@dataclass(frozen=True)
class Assignment:
    """A track shows this person from `from_s` until before `to_s`. None is the track's own end."""

    person_id: int
    from_s: float | None
    to_s: float | None
    person: int  # from 1, in the order in which they were first seen
    confidence: float  # that this is that person, and neither another one nor a stranger


def link_tracks(
    tracks: Mapping[int, Glimpses], people: int | None = None, returns: bool = False
) -> list[Assignment]:
    """At least one link for each track. `people` is how many there were, if that is known.

    With that or with `returns`, someone who leaves the view for long may come back.
    """
    embedded = embed(list(tracks.values()))
    scatter = evidence.measure_scatter(embedded)
    pieces = [
        Tracklet(person_id, slice(start, stop), own, looks[start:stop].average())
        for (person_id, own), looks in zip(tracks.items(), embedded, strict=True)
        for start, stop in pairwise(
            [*find_cuts(looks, own.is_confusable, scatter), len(own.start_s)]
        )
    ]
    if len(pieces) > MOST_PIECES:
        raise TooManyTracksError(
            f"the tracks make {len(pieces):,} pieces, and at most {MOST_PIECES:,} are linked at "
            "once: choose less time with --from and --to."
        )
    odds = _Odds(pieces, scatter, returns or people is not None)
    clusters = sorted(_join(odds, people), key=lambda own: min(pieces[i].start_s for i in own))
    odds.doubts_newcomers = False
    person_of = {index: person for person, own in enumerate(clusters) for index in own}
    links, looks = [], odds.average(clusters)
    for (person_id, person), run in groupby(
        range(len(pieces)), lambda index: (pieces[index].person_id, person_of[index])
    ):
        own = list(run)
        rows, times_s = (
            slice(pieces[own[0]].rows.start, pieces[own[-1]].rows.stop),
            tracks[person_id].start_s,
        )
        from_s = float(times_s[rows.start]) if rows.start else None
        to_s = float(times_s[rows.stop]) if rows.stop < len(times_s) else None
        confidence = _find_confidence(odds, own, clusters, looks, person)
        links.append(Assignment(person_id, from_s, to_s, person + 1, confidence))
    return links


class _Odds:
    """All of the evidence, between sets of pieces."""

    def __init__(self, pieces: Sequence[Tracklet], scatter: float, returns: bool) -> None:
        self.count, self.doubts_newcomers = len(pieces), False
        self.lengths_s = np.array([piece.end_s - piece.start_s for piece in pieces])
        self._looks = Embeddings.join([piece.look for piece in pieces])
        self._apart_s = evidence.count_seconds_apart(pieces)
        self._continuity = evidence.weigh_continuity(pieces)
        self._arrivals = evidence.weigh_arrivals(pieces, returns)
        self._by_looks = LookEvidence(self._looks, self._apart_s > 2 * GLIMPSE_S, scatter)

    def average(self, sets: Sequence[Sequence[int]]) -> Embeddings:
        return Embeddings.join([self._looks[np.array(own)].average() for own in sets])

    def weigh(
        self, own: Sequence[int], others: Sequence[Sequence[int]], looks: Embeddings
    ) -> np.ndarray:
        """Of `own` with each of `others`, whose averages are `looks`. None of them is empty."""
        order, starts = np.concatenate(others), np.cumsum([0, *map(len, others)])[:-1]
        apart_s, continuity = (
            np.add.reduceat(table[own].sum(0)[order], starts)
            for table in (self._apart_s, self._continuity)
        )
        arrivals = np.maximum.reduceat(self._arrivals[own].max(0)[order], starts)
        odds = self._by_looks.weigh(self.average([own]), looks)[0]
        odds += np.where(continuity > 0, continuity, arrivals) + APART_ODDS_PER_S * apart_s
        if self.doubts_newcomers:
            shorter_s = np.add.reduceat(self.lengths_s[order], starts).clip(
                0, self.lengths_s[own].sum()
            )
            odds += FROM_NOWHERE * ((continuity > 0) | (shorter_s < SHORTEST_VISIT_S))
        return np.where(apart_s > MOST_APART_S, -np.inf, odds)


def _join(odds: _Odds, people: int | None) -> list[list[int]]:
    """First what the evidence joins, then what would otherwise be a person from nowhere."""
    sets = _agglomerate(odds, [[index] for index in range(odds.count)], people or 1, 0)
    odds.doubts_newcomers = True
    return _agglomerate(odds, sets, people or 1, -np.inf if people else 0)


def _agglomerate(odds: _Odds, sets: list[list[int]], fewest: int, least: float) -> list[list[int]]:
    """Joins the likeliest two again and again, while their log odds are above `least`."""
    looks, is_left = odds.average(sets), np.ones(len(sets), bool)
    table = np.array([odds.weigh(own, sets, looks) for own in sets], np.float32)
    np.fill_diagonal(table, -np.inf)
    while is_left.sum() > fewest and table.max() > least:
        kept, gone = np.unravel_index(table.argmax(), table.shape)
        sets[kept], is_left[gone] = sets[kept] + sets[gone], False
        sets[gone] = sets[gone][:1]
        merged = odds.average([sets[kept]])
        looks.points[kept], looks.weights[kept] = merged.points[0], merged.weights[0]
        row = np.where(is_left, odds.weigh(sets[kept], sets, looks), -np.inf)
        table[kept] = table[:, kept] = row
        table[gone] = table[:, gone] = table[kept, kept] = -np.inf
    return [own for own, left in zip(sets, is_left, strict=True) if left]


def _find_confidence(
    odds: _Odds, own: list[int], clusters: list[list[int]], looks: Embeddings, person: int
) -> float:
    """The chance of this person, among all who could be there and a stranger."""
    options = odds.weigh(own, clusters, looks)
    rest = [index for index in clusters[person] if index not in own]
    options[person] = odds.weigh(own, [rest], odds.average([rest]))[0] if rest else -np.inf
    chances = softmax([*options, 0])
    # Most of a person is that person, whether or not the rest belongs.
    is_most = odds.lengths_s[own].sum() > odds.lengths_s[rest].sum()
    return float(chances[person] + is_most * chances[-1])
