"""What each tracked person looks like, and how much a likeness proves in this recording."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trackers.tracking import signatures
from trackers.tracking.cutouts import Picture, take_thumbnails
from trackers.tracking.track import Track

TEMPLATE_LOOKS = 10.0  # a template is the mean of about this many
STATISTICS_LOOKS = 1000  # so that the statistics follow a change of light
RECENT_S = 5.0  # how long single looks are kept
MOST_EVIDENCE = 4.0  # log odds
USUAL_GAP = 1.0  # in log distance, assumed until two people have been seen together


@dataclass
class Looks:
    """One look, or several along a first axis."""

    parts: np.ndarray  # (parts, length)
    weights: np.ndarray  # (parts,): how many clear views each part rests on

    def __getitem__(self, rows: int | list[int]) -> "Looks":
        return Looks(self.parts[rows], self.weights[rows])


class Likeness(NamedTuple):
    """How much one track's recent looks resemble each track's earlier ones."""

    times: np.ndarray  # (looks,)
    evidence: np.ndarray  # (tracks, looks)


@dataclass
class _Memory:
    template: Looks  # of all looks
    earlier: Looks  # of those before the recent ones
    recent: list[tuple[float, Looks]] = field(default_factory=list)

    def add(self, time_s: float, look: Looks) -> None:
        self.recent.append((time_s, look))
        self.template = _blend(self.template, look)

    def age(self, until_s: float) -> None:
        while self.recent and self.recent[0][0] <= until_s:
            self.earlier = _blend(self.earlier, self.recent.pop(0)[1])

    def rewind(self, time_s: float) -> list[tuple[float, Looks]]:
        """Forgets the looks from that time on, and returns them."""
        recent, self.recent, self.template = self.recent, [], self.earlier
        for seen_s, look in recent:
            if seen_s < time_s:
                self.add(seen_s, look)
        return recent[len(self.recent) :]


@dataclass
class _Moments:
    """A running mean and variance."""

    mean: float = 0.0
    variance: float = 0.0
    count: int = 0

    def add(self, values: np.ndarray, count: int) -> None:
        if count:
            self.count = min(self.count + count, max(STATISTICS_LOOKS, count))
            share, shift = count / self.count, values.mean() - self.mean
            self.mean += share * shift
            self.variance += share * (values.var() + (1 - share) * shift**2 - self.variance)


@dataclass
class AppearanceState:
    memories: dict[int, _Memory] = field(default_factory=dict)  # by Track.number
    blank: Looks = field(default_factory=lambda: Looks(np.zeros((1, 0)), np.zeros(1)))
    # Of the log distances between looks of one person, and of two.
    same: _Moments = field(default_factory=_Moments)
    different: _Moments = field(default_factory=_Moments)


class Appearance:
    """Templates of the people being tracked.

    Two people in one picture are certainly different, so the recording itself shows how far apart
    the looks of one person, and of two, tend to be. Where all dress alike, looks count for little.
    """

    def __init__(self, signature: str, state: AppearanceState) -> None:
        self._signature = None if signature == "none" else signatures.create_signature(signature)
        # These two can be turned back into a blurred picture, so they stay out of the saved state.
        self._state = AppearanceState() if signature in ("pca", "dct") else state

    def describe(self, image: Picture, boxes: np.ndarray, cover: np.ndarray) -> Looks | None:
        if self._signature is None or not len(boxes):
            return None
        in_view = np.repeat(~cover, signatures.ROWS // cover.shape[1], axis=1)
        parts = self._signature(take_thumbnails(image, boxes), in_view)
        if parts is None:
            return None
        self._state.blank = Looks(np.zeros_like(parts[0]), np.zeros(parts.shape[1]))
        return Looks(parts, in_view.reshape(*parts.shape[:2], -1).mean(2) ** 2)

    def learn(self, tracks: list[Track], looks: Looks, time_s: float) -> None:
        """Takes one look of each track."""
        distances, overlap = _compare(self.get_templates(tracks), looks)
        # Someone still looks so unchanged that any later movement would seem a stranger.
        usable = (overlap > 0.5) & np.array([not track.still for track in tracks])
        own = np.eye(len(tracks), dtype=bool)
        state = self._state
        for moments, pairs in (state.same, usable & own), (state.different, usable & ~own):
            moments.add(distances[pairs], int(pairs.any(0).sum()))
        halved = Looks(looks.parts.astype(np.float16), looks.weights)  # most of the saved state
        for row, track in enumerate(tracks):
            self._recall(track).add(time_s, halved[row])
        for memory in state.memories.values():
            memory.age(time_s - RECENT_S)

    def get_templates(self, tracks: list[Track]) -> Looks:
        return _stack([self._recall(track).template for track in tracks])

    def weigh(self, templates: Looks, looks: Looks) -> np.ndarray:
        """The log odds that each template (rows) is of the person in each look (columns)."""
        same, different = self._state.same, self._state.different
        if same.count < 5:
            return np.zeros((len(templates.parts), len(looks.parts)))
        distances, overlap = _compare(templates, looks)
        known = different.count / (different.count + 10)
        gap = max(known * (different.mean - same.mean) + (1 - known) * USUAL_GAP, 0)
        variance = max((same.variance + different.variance) / 2, 0.1)
        evidence = gap / variance * (same.mean + gap / 2 - distances)
        return overlap * evidence.clip(-MOST_EVIDENCE, MOST_EVIDENCE)

    def weigh_recent(self, tracks: list[Track], since_s: float) -> list[Likeness]:
        """One for each track, or none if nobody was seen since then."""
        memories = [self._recall(track) for track in tracks]
        for memory in memories:
            memory.age(since_s)
        if not (looks := [look for memory in memories for _, look in memory.recent]):
            return []
        evidence = self.weigh(_stack([memory.earlier for memory in memories]), _stack(looks))
        ends = np.cumsum([len(memory.recent) for memory in memories])
        return [
            Likeness(np.array([time_s for time_s, _ in memory.recent]), block)
            for memory, block in zip(memories, np.split(evidence, ends[:-1], axis=1), strict=True)
        ]

    def exchange(self, first: Track, second: Track, from_s: float) -> None:
        """Gives each the other's looks from that time on."""
        later = [self._recall(track).rewind(from_s) for track in (second, first)]
        for track, looks in zip((first, second), later, strict=True):
            for time_s, look in looks:
                self._recall(track).add(time_s, look)

    def merge(self, track: Track, into: Track) -> None:
        if merged := self._state.memories.pop(track.number, None):
            memory = self._recall(into)
            memory.template = _blend(memory.template, merged.template)
            memory.earlier = _blend(memory.earlier, merged.template)

    def keep(self, tracks: list[Track]) -> None:
        memories = self._state.memories
        self._state.memories = {
            t.number: memories[t.number] for t in tracks if t.number in memories
        }

    def _recall(self, track: Track) -> _Memory:
        """Nothing is remembered before the first look, whose shape is not known until then."""
        blank = _Memory(self._state.blank, self._state.blank)
        if not self._state.blank.parts.size:
            return blank
        return self._state.memories.setdefault(track.number, blank)


def _stack(looks: list[Looks]) -> Looks:
    parts = np.array([look.parts for look in looks], np.float32)
    return Looks(parts, np.array([look.weights for look in looks]))


def _blend(template: Looks, look: Looks) -> Looks:
    total = template.weights + look.weights
    share = (look.weights / (total + 1e-9)).astype(np.float32)[:, None]
    parts = template.parts + share * (look.parts - template.parts)
    return Looks(parts, np.minimum(total, TEMPLATE_LOOKS))


def _compare(rows: Looks, columns: Looks) -> tuple[np.ndarray, np.ndarray]:
    """Log squared distances over the parts that both show, and the share of the body those are."""
    first, second = rows.parts.swapaxes(0, 1), columns.parts.swapaxes(0, 1)
    squares = (first**2).sum(2)[:, :, None] + (second**2).sum(2)[:, None]
    squares -= 2 * first @ second.swapaxes(1, 2)
    weights = rows.weights.T.clip(0, 1)[:, :, None] * columns.weights.T.clip(0, 1)[:, None]
    distances = (squares * weights).sum(0) / (weights.sum(0) + 1e-9)
    return np.log(np.maximum(distances, 1e-3)), weights.mean(0)
