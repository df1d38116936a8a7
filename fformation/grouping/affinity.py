"""The learned chance that two neighbours are in one group (trained by training/affinity)."""

import functools
import hashlib
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from fformation.grouping.cues import both_ways, to_unit

WEIGHTS = Path(__file__).with_name("affinity.npz")

# Of several networks, whose log odds are averaged: each is (networks, inputs + 1, outputs), and
# the last row is the bias.
Layers = list[np.ndarray]


SUREST_ODDS = 5.0  # so that no one tick outvotes those around it


@dataclass(frozen=True)
class Affinity:
    """The first round judges each pair alone. The second looks again at those in doubt, and also
    sees whom else the first took the two to be with."""

    alone: Layers
    in_company: Layers

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            rounds = groupby(sorted(arrays), lambda name: name.split("_")[0])
            return cls(*([arrays[name] for name in names] for _, names in rounds))

    def save(self, path: Path) -> None:
        rounds = enumerate([self.alone, self.in_company])
        named: dict[str, Any] = {
            f"{r}_{i}": w for r, layers in rounds for i, w in enumerate(layers)
        }
        np.savez(path, **named)

    def predict(
        self, cues: np.ndarray, pairs: np.ndarray, positions: np.ndarray, facing: np.ndarray
    ) -> np.ndarray:
        """The log odds that each pair is in one group."""
        odds = judge(self.alone, cues)
        if (doubtful := np.abs(odds) < SUREST_ODDS).any():
            company, rows = describe_company(odds, pairs, positions, facing), np.tile(doubtful, 2)
            odds[doubtful] = judge(self.in_company, np.hstack([cues[rows], company[rows]]))
        return np.clip(odds, -SUREST_ODDS, SUREST_ODDS)


@functools.cache
def load_shipped() -> Affinity:
    return Affinity.load(WEIGHTS)


def compute_checksum() -> str:
    return hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()


def judge(layers: Layers, cues: np.ndarray) -> np.ndarray:
    """The log odds for each pair, from its cues both ways round."""
    values = cues
    for layer in layers[:-1]:
        values = values @ layer[:, :-1]
        values += layer[:, -1:]
        np.maximum(values, 0, out=values)
    logits = values @ layers[-1][:, :-1] + layers[-1][:, -1:]
    return logits.reshape(-1, len(cues) // 2).mean(axis=0, dtype=float)


def describe_company(
    odds: np.ndarray, pairs: np.ndarray, positions: np.ndarray, facing: np.ndarray
) -> np.ndarray:
    """Cues (2e, cues) on how each partner would fit among the other's likely companions."""
    chances = expit(odds)
    own, partner, count = pairs.T, pairs.T[::-1], len(positions)
    links = sparse.csr_array((np.tile(chances, 2), (own.ravel(), partner.ravel())), (count, count))
    common = (links @ links)[own[0], own[1]]
    gap = positions[partner] - positions[own]

    def sum_over_others(values: np.ndarray) -> np.ndarray:
        weighted = chances * values
        return np.bincount(own.ravel(), weighted.ravel(), count)[own] - weighted

    companions = np.maximum(sum_over_others(np.ones(own.shape)), 0)
    size = 1 + companions
    middle = (sum_over_others(gap.real) + 1j * sum_over_others(gap.imag)) / size
    radius = np.sqrt(np.maximum(sum_over_others(np.abs(gap) ** 2) / size - np.abs(middle) ** 2, 0))
    best = np.zeros(count)
    np.maximum.at(best, own.ravel(), np.tile(chances, 2))
    # How much of those around are with anyone at all: most at a party, few in an office.
    near = np.exp(-0.5 * (np.abs(gap) / 2) ** 2)
    sociable = np.bincount(own.ravel(), (near * best[partner]).ravel(), count)
    sociable = (sociable + 0.25) / (np.bincount(own.ravel(), near.ravel(), count) + 0.5)
    cues = both_ways(
        [chances, np.clip(odds, -6, 6), np.log1p(common)],
        [
            np.log1p(companions),
            (common + 0.1) / (companions + 0.2),
            best[own],
            sociable[own],
            radius,
            np.abs(gap - middle) - radius,  # how far outside their ring the partner stands
            (facing[partner] * np.conj(to_unit(middle - gap))).real,
        ],
    )
    return cues.T
