"""What each tracked person looks like, and how much a likeness proves in this recording.

None of this is saved: a resumed tracker learns it again within seconds.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackers.tracking import signatures

TEMPLATE_LOOKS = 10.0  # a template is the mean of about this many
STATISTICS_LOOKS = 1000.0
RECENT_S = 5.0
MOST_EVIDENCE = 4.0
EVIDENCE_SHARE = 1.0


class Looks(NamedTuple):
    parts: np.ndarray  # (n, parts, length)
    weights: np.ndarray  # (n, parts): how many unobstructed views each part rests on


class _Glance(NamedTuple):
    time_s: float
    look: Looks
    template: Looks | None  # as it was before


@dataclass
class _Moments:
    """Running mean and variance of log distances."""

    mean: float = 0.0
    variance: float = 0.0
    count: float = 0.0

    def add(self, values: np.ndarray, count: int) -> None:
        if len(values):
            self.count = min(self.count + count, max(STATISTICS_LOOKS, count))
            share, shift = count / self.count, values.mean() - self.mean
            self.mean += share * shift
            self.variance += share * (values.var() + (1 - share) * shift**2 - self.variance)


class Appearance:
    """Templates by track serial.

    Two people in one picture are certainly different, so the recording itself shows how far apart
    the looks of one person, and of two, tend to be. Where all dress alike, looks then count little.
    """

    def __init__(self, signature: str) -> None:
        self._signature = None if signature == "none" else signatures.create_signature(signature)
        self._templates: dict[int, Looks] = {}  # each without the first axis
        self._latest_s = 0.0
        self._recent: dict[int, list[_Glance]] = {}
        self._same, self._different = _Moments(), _Moments()

    def describe(self, image: np.ndarray, boxes: np.ndarray, cover: np.ndarray) -> Looks | None:
        if self._signature is None or not len(boxes):
            return None
        in_view = np.repeat(~cover, signatures.ROWS // cover.shape[1], axis=1)
        parts = self._signature(signatures.cut_thumbnails(image, boxes), in_view)
        if parts is None:
            return None
        return Looks(parts, in_view.reshape(*parts.shape[:2], -1).mean(2) ** 2)

    def weigh(self, serials: list[int], looks: Looks | None) -> np.ndarray | float:
        """The log odds that each track (rows) is the person in each look (columns)."""
        templates = self.get_templates(serials)
        return 0.0 if looks is None or templates is None else self._weigh(templates, looks)

    def weigh_recent(
        self, serials: list[int], since_s: float
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each track, the times of its looks since then, and the log odds (tracks, looks)
        that they show each track's person as they looked before."""
        since_s = max(since_s, self._latest_s - RECENT_S)
        recent = [[g for g in self._recent.get(s, []) if g.time_s > since_s] for s in serials]
        if not any(recent):
            return []
        earlier = [
            g[0].template if g else self._templates.get(s)
            for s, g in zip(serials, recent, strict=True)
        ]
        evidence = self._weigh(
            self._stack(earlier), self._stack([g.look for own in recent for g in own])
        )
        columns = np.split(evidence, np.cumsum([len(own) for own in recent])[:-1], axis=1)
        return [
            (np.array([g.time_s for g in own]), c) for own, c in zip(recent, columns, strict=True)
        ]

    def exchange(self, first: int, second: int, from_s: float) -> None:
        tails = [self._rewind(serial, from_s) for serial in (first, second)]
        for serial, tail in zip((second, first), tails, strict=True):
            for glance in tail:
                self._record(serial, glance.time_s, glance.look)

    def _rewind(self, serial: int, from_s: float) -> list[_Glance]:
        recent = self._recent.get(serial, [])
        tail = [glance for glance in recent if glance.time_s >= from_s]
        if tail:
            del recent[-len(tail) :]
            self._templates[serial] = tail[0].template
        return tail

    def _record(self, serial: int, time_s: float, look: Looks) -> None:
        recent = [g for g in self._recent.get(serial, []) if g.time_s > time_s - RECENT_S]
        self._recent[serial] = [*recent, _Glance(time_s, look, self._templates.get(serial))]
        self._blend(serial, look)

    def _stack(self, templates):
        blank = Looks(*map(np.zeros_like, next(t for t in self._templates.values() if t)))
        return Looks(*map(np.array, zip(*(t or blank for t in templates), strict=True)))

    def _weigh(self, templates: Looks, looks: Looks) -> np.ndarray:
        distances, overlap = self._compare(templates, looks)
        overlap *= self._same.count >= 5
        # Until two people have been seen together, assume the usual gap.
        known = self._different.count / (self._different.count + 10)
        gap = max(known * (self._different.mean - self._same.mean) + (1 - known), 0)
        variance = max((self._same.variance + self._different.variance) / 2, 0.1)
        evidence = EVIDENCE_SHARE * gap / variance * (self._same.mean + gap / 2 - distances)
        return overlap * evidence.clip(-MOST_EVIDENCE, MOST_EVIDENCE)

    def get_templates(self, serials: list[int]) -> Looks | None:
        """Tracks that have no template yet get one with no weight."""
        if not self._templates:
            return None
        return self._stack([self._templates.get(serial) for serial in serials])

    def learn(self, serials: list[int], looks: Looks, time_s: float) -> None:
        """Takes one look of each track."""
        self._latest_s = time_s
        distances, overlap = self._compare(self.get_templates(serials), looks)
        own, clear = np.eye(len(serials), dtype=bool), overlap > 0.5
        self._same.add(distances[clear & own], (clear & own).sum())
        self._different.add(distances[clear & ~own], (clear & ~own).any(1).sum())
        for serial, parts, weights in zip(serials, *looks, strict=True):
            self._record(serial, time_s, Looks(parts, weights))

    def merge(self, serial: int, into: int) -> None:
        if serial in self._templates:
            self._blend(into, self._templates.pop(serial))

    def keep(self, serials: Iterable[int]) -> None:
        self._templates = {s: self._templates[s] for s in serials if s in self._templates}
        self._recent = {s: self._recent[s] for s in serials if s in self._recent}

    def _blend(self, serial: int, look: Looks) -> None:
        old = self._templates.get(serial) or Looks(look.parts, np.zeros_like(look.weights))
        total = old.weights + look.weights
        share = (look.weights / (total + 1e-9)).astype(np.float32)[:, None]
        parts = old.parts + share * (look.parts - old.parts)
        self._templates[serial] = Looks(parts, np.minimum(total, TEMPLATE_LOOKS))

    def _compare(self, templates, looks: Looks) -> tuple[np.ndarray, np.ndarray]:
        """Log squared distances, and the share of the body that they rest on."""
        if templates is None:
            return (np.zeros((len(looks.parts), len(looks.parts))),) * 2
        first, second = templates.parts.swapaxes(0, 1), looks.parts.swapaxes(0, 1)
        squares = (first**2).sum(2)[:, :, None] + (second**2).sum(2)[:, None]
        squares -= 2 * first @ second.swapaxes(1, 2)
        weights = templates.weights.T.clip(0, 1)[:, :, None] * looks.weights.T.clip(0, 1)[:, None]
        distances = (squares * weights).sum(0) / (weights.sum(0) + 1e-9)
        return np.log(np.maximum(distances, 1e-3)), weights.mean(0)
