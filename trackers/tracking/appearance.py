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
MOST_EVIDENCE = 4.0
EVIDENCE_SHARE = 1.0


class Looks(NamedTuple):
    parts: np.ndarray  # (n, parts, length)
    weights: np.ndarray  # (n, parts): how many unobstructed views each part rests on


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
        if looks is None or self._same.count < 5:
            return 0.0
        distances, overlap = self._compare(serials, looks)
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
        blank = Looks(*map(np.zeros_like, next(iter(self._templates.values()))))
        templates = [self._templates.get(serial, blank) for serial in serials]
        return Looks(*map(np.array, zip(*templates, strict=True)))

    def learn(self, serials: list[int], looks: Looks) -> None:
        """Takes one look of each track."""
        distances, overlap = self._compare(serials, looks)
        own, clear = np.eye(len(serials), dtype=bool), overlap > 0.5
        self._same.add(distances[clear & own], (clear & own).sum())
        self._different.add(distances[clear & ~own], (clear & ~own).any(1).sum())
        for serial, parts, weights in zip(serials, *looks, strict=True):
            self._blend(serial, Looks(parts, weights))

    def merge(self, serial: int, into: int) -> None:
        if serial in self._templates:
            self._blend(into, self._templates.pop(serial))

    def keep(self, serials: Iterable[int]) -> None:
        self._templates = {s: self._templates[s] for s in serials if s in self._templates}

    def _blend(self, serial: int, look: Looks) -> None:
        old = self._templates.get(serial, Looks(look.parts, np.zeros_like(look.weights)))
        total = old.weights + look.weights
        share = (look.weights / (total + 1e-9)).astype(np.float32)[:, None]
        parts = old.parts + share * (look.parts - old.parts)
        self._templates[serial] = Looks(parts, np.minimum(total, TEMPLATE_LOOKS))

    def _compare(self, serials: list[int], looks: Looks) -> tuple[np.ndarray, np.ndarray]:
        """Log squared distances, and the share of the body that they rest on."""
        templates = self.get_templates(serials)
        if templates is None:
            return (np.zeros((len(serials), len(looks.parts))),) * 2
        first, second = templates.parts.swapaxes(0, 1), looks.parts.swapaxes(0, 1)
        squares = (first**2).sum(2)[:, :, None] + (second**2).sum(2)[:, None]
        squares -= 2 * first @ second.swapaxes(1, 2)
        weights = templates.weights.T.clip(0, 1)[:, :, None] * looks.weights.T.clip(0, 1)[:, None]
        distances = (squares * weights).sum(0) / (weights.sum(0) + 1e-9)
        return np.log(np.maximum(distances, 1e-3)), weights.mean(0)
