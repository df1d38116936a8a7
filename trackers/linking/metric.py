"""A measure of unlikeness that is learned from the recording itself.

What changes along a track is light and pose, and counts for little. What differs between people who
were in view together is who they are. Where all dress alike, looks then prove nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from trackers.linking.glimpses import Glimpses

DIMENSIONS = 12  # of each band; a short clip cannot teach more
LAGS = 3, 8, 20  # glimpses apart: far enough for someone to turn, and to walk into other light
MOST_EXAMPLES = 20_000  # over a hundred for each bin of a histogram
HEIGHT_NOISE_M = 0.06  # of one glimpse


@dataclass(frozen=True)
class Embeddings:
    """Glimpses, or means of them, in coordinates where one person's scatter is about 1."""

    points: np.ndarray  # (n, parts, DIMENSIONS): the bands of the body, then its height
    weights: np.ndarray  # (n, parts)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.points[rows], self.weights[rows])

    @classmethod
    def join(cls, each: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([a.points for a in each]), np.concatenate([a.weights for a in each])
        )

    def average(self) -> Self:
        total = self.weights.sum(0, keepdims=True)
        summed = np.einsum("np,npd->pd", self.weights, self.points)[None]
        return type(self)(summed / (total[..., None] + 1e-9), total)


def embed(tracks: Sequence[Glimpses]) -> list[Embeddings]:
    # Several keyframes of one second are hardly more than one view.
    weights = [track.weights.clip(0, 1) for track in tracks]
    bands = range(weights[0].shape[1])
    maps = [
        _learn_band([t.colours[:, b] for t in tracks], [w[:, b] for w in weights]) for b in bands
    ]
    embedded = []
    for track, weight in zip(tracks, weights, strict=True):
        points = np.zeros((len(weight), len(bands) + 1, DIMENSIONS), np.float32)
        for band, matrix in enumerate(maps):
            points[:, band] = track.colours[:, band].astype(np.float32) @ matrix
        points[:, -1, 0] = np.nan_to_num(track.heights_m) / HEIGHT_NOISE_M
        embedded.append(Embeddings(points, np.column_stack([weight, np.isfinite(track.heights_m)])))
    return embedded


def _learn_band(colours: list[np.ndarray], weights: list[np.ndarray]) -> np.ndarray:
    """Fisher's directions, each scaled by how much of its spread lies between people."""
    clear = [
        own[weight > 0.5].astype(np.float32) for own, weight in zip(colours, weights, strict=True)
    ]
    steps = np.concatenate([own[lag:] - own[:-lag] for own in clear for lag in LAGS])
    everyone = np.concatenate(clear)
    steps, everyone = (rows[:: len(rows) // MOST_EXAMPLES + 1] for rows in (steps, everyone))
    if len(steps) < DIMENSIONS:
        return np.zeros((everyone.shape[1], DIMENSIONS))
    # The largest steps are where a track changed person.
    lengths = (steps**2).sum(1)
    steps = steps[lengths <= np.quantile(lengths, 0.9)]
    within = steps.T @ steps / (2 * len(steps))
    within += np.eye(len(within)) * (np.trace(within) / 50 + 1e-6)
    ratios, directions = eigh(np.cov(everyone.T), within)
    ratios, directions = ratios[-DIMENSIONS:], directions[:, -DIMENSIONS:]
    return directions * np.sqrt(ratios.clip(0) / (1 + ratios.clip(0)))


def measure_unlikeness(first: Embeddings, second: Embeddings) -> tuple[np.ndarray, np.ndarray]:
    """Mean squared distances over the parts that both show, and the share of those parts."""
    a, b = first.points.swapaxes(0, 1), second.points.swapaxes(0, 1)
    squares = (a**2).sum(2)[:, :, None] + (b**2).sum(2)[:, None] - 2 * a @ b.swapaxes(1, 2)
    shared = first.weights.T.clip(0, 1)[:, :, None] * second.weights.T.clip(0, 1)[:, None]
    return (squares * shared).sum(0).clip(0) / (shared.sum(0) + 1e-9), shared.mean(0)
