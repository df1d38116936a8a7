"""What each tracked person looks like, and how much a likeness proves in this recording.

None of this is saved: a resumed tracker learns it again within seconds.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trackers.tracking import signatures
from trackers.tracking.track import Track

TEMPLATE_LOOKS = 10.0  # a template is the mean of about this many
STATISTICS_LOOKS = 1000
RECENT_S = 5.0  # how long single looks are kept
MOST_EVIDENCE = 4.0  # log odds
USUAL_GAP = 1.0  # in log distance, assumed until two people have been seen together


class Looks(NamedTuple):
    """One look, or several along a first axis."""

    parts: np.ndarray  # (parts, length)
    weights: np.ndarray  # (parts,): how many clear views each part rests on


class Likeness(NamedTuple):
    """How much one track's recent looks resemble each track's earlier ones."""

    times: np.ndarray  # (looks,)
    evidence: np.ndarray  # (tracks, looks)


class _Glance(NamedTuple):
    time_s: float
    look: Looks
    earlier: Looks  # the template before this look


@dataclass
class _Memory:
    template: Looks
    recent: list[_Glance] = field(default_factory=list)

    def add(self, time_s: float, look: Looks) -> None:
        self.recent = [glance for glance in self.recent if glance.time_s > time_s - RECENT_S]
        self.recent.append(_Glance(time_s, look, self.template))
        self.template = _blend(self.template, look)

    def rewind(self, time_s: float) -> list[_Glance]:
        """Forgets the looks from that time on, and returns them."""
        later = [glance for glance in self.recent if glance.time_s >= time_s]
        if later:
            self.template, self.recent = later[0].earlier, self.recent[: -len(later)]
        return later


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


class Appearance:
    """Templates of the people being tracked.

    Two people in one picture are certainly different, so the recording itself shows how far apart
    the looks of one person, and of two, tend to be. Where all dress alike, looks count for little.
    """

    def __init__(self, signature: str) -> None:
        self._signature = None if signature == "none" else signatures.create_signature(signature)
        self._blank = Looks(np.zeros((1, 1)), np.zeros(1))
        self._memories: dict[Track, _Memory] = {}
        self._same, self._different = _Moments(), _Moments()  # of log distances

    def describe(self, image: np.ndarray, boxes: np.ndarray, cover: np.ndarray) -> Looks | None:
        if self._signature is None or not len(boxes):
            return None
        in_view = np.repeat(~cover, signatures.ROWS // cover.shape[1], axis=1)
        parts = self._signature(signatures.cut_thumbnails(image, boxes), in_view)
        if parts is None:
            return None
        self._blank = Looks(np.zeros_like(parts[0]), np.zeros(parts.shape[1]))
        return Looks(parts, in_view.reshape(*parts.shape[:2], -1).mean(2) ** 2)

    def learn(self, tracks: list[Track], looks: Looks, time_s: float) -> None:
        """Takes one look of each track."""
        distances, overlap = _compare(self.get_templates(tracks), looks)
        # Someone standing looks so unchanged that any later movement would seem a stranger.
        usable = (overlap > 0.5) & np.array([not track.standing for track in tracks])
        own = np.eye(len(tracks), dtype=bool)
        for moments, pairs in (self._same, usable & own), (self._different, usable & ~own):
            moments.add(distances[pairs], int(pairs.any(0).sum()))
        for track, parts, weights in zip(tracks, *looks, strict=True):
            self._recall(track).add(time_s, Looks(parts, weights))

    def get_templates(self, tracks: list[Track]) -> Looks:
        known = [self._memories.get(track) for track in tracks]
        return _stack([memory.template if memory else self._blank for memory in known])

    def weigh(self, templates: Looks, looks: Looks) -> np.ndarray:
        """The log odds that each template (rows) is of the person in each look (columns)."""
        same, different = self._same, self._different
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
        templates = self.get_templates(tracks)
        recent = []
        for row, track in enumerate(tracks):
            glances = self._memories[track].recent if track in self._memories else []
            recent.append([glance for glance in glances if glance.time_s > since_s])
            if recent[row]:
                templates.parts[row], templates.weights[row] = recent[row][0].earlier
        if not any(recent):
            return []
        evidence = self.weigh(templates, _stack([g.look for glances in recent for g in glances]))
        blocks = np.split(evidence, np.cumsum([len(glances) for glances in recent])[:-1], axis=1)
        return [
            Likeness(np.array([glance.time_s for glance in glances]), block)
            for glances, block in zip(recent, blocks, strict=True)
        ]

    def exchange(self, first: Track, second: Track, from_s: float) -> None:
        """Gives each the other's looks from that time on."""
        later = [self._recall(track).rewind(from_s) for track in (second, first)]
        for track, glances in zip((first, second), later, strict=True):
            for glance in glances:
                self._recall(track).add(glance.time_s, glance.look)

    def merge(self, track: Track, into: Track) -> None:
        if track in self._memories:
            memory = self._recall(into)
            memory.template = _blend(memory.template, self._memories.pop(track).template)

    def keep(self, tracks: list[Track]) -> None:
        self._memories = {t: self._memories[t] for t in tracks if t in self._memories}

    def _recall(self, track: Track) -> _Memory:
        return self._memories.setdefault(track, _Memory(self._blank))


def _stack(looks: list[Looks]) -> Looks:
    return Looks(*map(np.array, zip(*looks, strict=True)))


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
