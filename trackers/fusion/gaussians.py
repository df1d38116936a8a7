"""Many 3 x 3 covariances at once. Written out, since LAPACK spends its time on each call."""

import numpy as np

# Student's t with this many degrees of freedom: boxes are sometimes far out.
TAILS = 5.0
# How densely, per cubic metre, the heads of people not yet known turn up.
NEWCOMERS_PER_M3 = 0.02

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
_COFACTORS = np.array(
    [(3 * rows[:, None] + columns).ravel() for rows in (_NEXT, _LAST) for columns in (_NEXT, _LAST)]
)


def invert(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverses and determinants of symmetric matrices (n, 3, 3)."""
    cells = matrices.reshape(-1, 9).T
    a, b, c, d = cells[_COFACTORS]
    cofactors = a * d - b * c
    determinants = (cells[:3] * cofactors[:3]).sum(0)
    return (cofactors / determinants).T.reshape(-1, 3, 3), determinants


def multiply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", matrices, vectors)


def compare(misses: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log odds that two points so far apart are one person, and their Mahalanobis miss²."""
    precision, determinants = invert(covariance)
    surprise = np.einsum("nij,ni,nj->n", precision, misses, misses)
    peak = -np.log(NEWCOMERS_PER_M3 * (2 * np.pi) ** 1.5) - np.log(determinants) / 2
    return peak - (TAILS + 3) / 2 * np.log1p(surprise / TAILS), surprise


def weigh(surprise: np.ndarray) -> np.ndarray:
    """How much a point counts that misses by so much."""
    return np.minimum((TAILS + 3) / (TAILS + surprise), 1)
