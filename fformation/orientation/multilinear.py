"""A head direction that ignores crop error, by 3-mode SVD (Ono, Okabe and Sato, 2005).

Recut examples form a tensor of direction × shift × pixel. Its SVD is D = Z ×₁ U_direction
×₂ U_shift ×₃ U_pixel. Only the direction mode is truncated, so Z ×₂ U_shift ×₃ U_pixel, which holds
a basis for each shift, is U_directionᵀ D, and the other two factors need not be formed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from fformation import directions
from fformation.errors import DataError
from fformation.orientation import crops

PATCH_PX = 96
SIDE_PX = 24
LARGEST_SHIFT = 0.15  # of a crop's side
SHIFTS = np.array(list(product(np.linspace(-LARGEST_SHIFT, LARGEST_SHIFT, 9), repeat=2)))
# A crop is the middle of a head window, which leaves room for every shift.
CROP_SHARE = 1 / (1 + 2 * LARGEST_SHIFT)
RANK = 80
NEIGHBOURS = 3
# Three additions to the published method. Projections are damped, which keeps noise down. What a
# shift's basis cannot rebuild counts against it. And several shifts are averaged, since the true
# one lies between those tried.
DAMPING = 0.3
RESIDUAL_WEIGHT = 2.0
BEST_SHIFTS = 4
COST_SCALE = 0.1  # a shift that costs this much more weighs 1/e as much


@dataclass(frozen=True)
class ThreeModeSvd:
    FORMAT: ClassVar[str] = "3-mode SVD 1"

    view_deg: np.ndarray  # (examples,)
    coefficients: np.ndarray  # (examples, rank): U_direction, scaled by its singular values
    projections: np.ndarray  # (shifts, rank, pixels): the damped inverse of each shift's basis
    grams: np.ndarray  # (shifts, rank, rank): each basis times its transpose, damped

    @classmethod
    def fit(cls, patches: np.ndarray, view_deg: np.ndarray, side: int = SIDE_PX) -> Self:
        """`patches` come from `cut_patches`. Each is one entry along the direction mode."""
        # One shift at a time, so that the whole tensor is never in memory.
        scatter = np.zeros((len(patches), len(patches)))
        for layer in recut(patches, side):
            scatter += layer @ layer.T / len(SHIFTS)
        leading = (max(len(patches) - RANK, 0), len(patches) - 1)
        variances, vectors = eigh(scatter, subset_by_index=leading)
        kept = variances > 1e-5 * variances.max()
        if not kept.any():
            raise DataError("the heads in the pictures are blank; check the boxes.")
        vectors, scales = vectors[:, kept].astype(np.float32), np.sqrt(variances[kept], dtype="f4")
        bases = np.stack([(vectors / scales).T @ layer for layer in recut(patches, side)])
        # Over all shifts their mean is the identity, damped or not.
        grams = (bases @ bases.mT + DAMPING * np.eye(len(scales), dtype="f4")) / (1 + DAMPING)
        return cls(view_deg, vectors * scales, np.linalg.solve(grams, bases), grams)

    def project(self, patches: np.ndarray) -> np.ndarray:
        """The coefficients (n, shifts, rank) of each patch's middle, under every shift."""
        shifts, rank, pixels = self.projections.shape
        rows = crop(patches, round(pixels**0.5))
        return (rows @ self.projections.reshape(-1, pixels).T).reshape(-1, shifts, rank)

    def estimate(self, patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each patch's view angle, and its misfit: how unlike the examples it is."""
        facings, misfits = np.zeros((len(patches), 2)), np.zeros(len(patches))
        for row, candidates in enumerate(self.project(patches)):
            distances = compute_distances(candidates, self.coefficients)
            rebuilt = (candidates[:, None] @ self.grams @ candidates[:, :, None]).ravel()
            costs = distances.min(1) + RESIDUAL_WEIGHT * (1 - rebuilt / (1 + DAMPING))
            misfits[row] = costs.min()
            for shift in costs.argsort()[:BEST_SHIFTS]:
                near = distances[shift].argsort()[:NEIGHBOURS]
                vote = blend(candidates[shift], self.coefficients[near], self.view_deg[near])
                facings[row] += np.exp((misfits[row] - costs[shift]) / COST_SCALE) * vote
        return directions.to_degrees(facings), misfits


def compute_distances(rows: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Squared distances (rows, examples)."""
    return (rows**2).sum(1)[:, None] + (examples**2).sum(1) - 2 * rows @ examples.T


def blend(target: np.ndarray, examples: np.ndarray, view_deg: np.ndarray) -> np.ndarray:
    """A facing vector, from the non-negative weights summing to one that best rebuild `target`."""
    # The last row asks for a sum of one. It falls short by a factor common to all weights.
    system = np.vstack([(examples - target).T, np.ones(len(examples))])
    weights = nnls(system, np.r_[np.zeros(len(target)), 1])[0]
    return weights / weights.sum() @ directions.to_vectors(view_deg)


def cut_patches(image: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Grey squares (n, PATCH_PX, PATCH_PX) of an RGB picture's head windows."""
    return crops.cut(image, windows, (PATCH_PX, PATCH_PX)) @ np.array([0.299, 0.587, 0.114], "f4")


def add_mirrored(patches: np.ndarray, view_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([patches, patches[:, :, ::-1]]), np.r_[view_deg, -view_deg]


def recut(patches: np.ndarray, side: int) -> Iterator[np.ndarray]:
    """The tensor, one shift at a time."""
    return (crop(patches, side, across, down) for across, down in SHIFTS)


def crop(patches: np.ndarray, side: int, across: float = 0, down: float = 0) -> np.ndarray:
    """Unit rows (n, side²) of local contrast, which hardly changes with the light."""
    grey = np.log(_average(side, down) @ patches @ _average(side, across).T + 20)
    blur = _blur(side)
    detail = grey - blur @ grey @ blur.T
    energy = blur @ detail**2 @ blur.T
    # The floors keep the noise of a flat area from being raised to full contrast.
    contrast = detail / np.sqrt(energy + 0.3 * energy.mean((1, 2), keepdims=True) + 1e-6)
    rows = contrast.reshape(len(patches), side * side)
    rows -= rows.mean(1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows * (lengths > 1) / lengths.clip(1)


def _average(side: int, shift: float) -> np.ndarray:
    """The share (side, PATCH_PX) that each of a patch's pixels has in each of a crop's."""
    edges = PATCH_PX * (0.5 + CROP_SHARE * (shift + np.linspace(-0.5, 0.5, side + 1)))[:, None]
    overlap = np.diff((edges - np.arange(PATCH_PX)).clip(0, 1), axis=0)
    return (overlap / overlap.sum(1, keepdims=True)).astype(np.float32)


@cache
def _blur(side: int) -> np.ndarray:
    return gaussian_filter1d(np.eye(side, dtype=np.float32), side / 10, axis=0)
