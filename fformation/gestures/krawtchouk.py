"""Krawtchouk moments of a shape, after Kaur and Joshi (2016)."""

from functools import cache

import cv2
import numpy as np
from scipy.special import comb

SIDE = 30  # this and the foci are Kaur and Joshi's (2016)
ORDERS = 3  # along each axis, so nine moments at each focus
FOCI = ((0.5, 0.5), (0.3, 0.3), (0.4, 0.7), (0.6, 0.3), (0.6, 0.7))
COUNT = len(FOCI) * ORDERS**2
# Low orders see only the middle of the square, so the shape is made small enough to lie there.
AREA = 13**2
_OVERSAMPLING = 4


def compute_polynomials(p: float, orders: int, side: int = SIDE) -> np.ndarray:
    """The weighted polynomials as orthonormal rows. `p`, in (0, 1), moves their focus."""
    last, x = side - 1, np.arange(side)
    # ₂F₁(−n, −x; −N; 1/p) by its recurrence, since SciPy's is infinite at n = x = N.
    rows = [np.zeros(side), np.ones(side)]
    for n in range(orders - 1):
        up, down = p * (last - n), (1 - p) * n
        rows.append(((up + down - x) * rows[-1] - down * rows[-2]) / up)
    weight = comb(last, x) * p**x * (1 - p) ** (last - x)
    norm = ((1 - p) / p) ** x[:orders] / comb(last, x[:orders])
    return np.array(rows[1:]) * np.sqrt(weight / norm[:, None])


def compute_features(shape: np.ndarray) -> np.ndarray:
    """The 45 moments of a boolean mask, whatever its position, scale and rotation."""
    return _list_kernels() @ normalise(shape).ravel()


def normalise(shape: np.ndarray) -> np.ndarray:
    """The share of each cell that the shape covers when centred, at one area and thin end up."""
    y, x = np.nonzero(shape)
    centre = x.mean() + 1j * y.mean()
    offsets = x + 1j * y - centre
    down = np.exp(0.5j * np.angle(np.mean(offsets**2)))
    # Second moments give an axis but not its ends. Thickness tells palm from fingers more
    # reliably than the third moment does.
    thickness = cv2.distanceTransform(np.pad(shape, 1).astype(np.uint8), cv2.DIST_L2, 5)
    if (thickness[y + 1, x + 1] @ offsets / down).real < 0:
        down = -down
    side = SIDE * _OVERSAMPLING
    right = -1j * down * np.sqrt(len(x) / AREA) / _OVERSAMPLING
    corner = centre - right * (1 + 1j) * (side - 1) / 2
    steps = np.array([right, 1j * right, corner])
    upright = cv2.warpAffine(
        shape.astype(np.float32),
        np.stack([steps.real, steps.imag]),
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    return cv2.resize(upright, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


@cache
def _list_kernels() -> np.ndarray:
    return np.array(
        [
            np.outer(along_y, along_x).ravel()
            for p_x, p_y in FOCI
            for along_x in compute_polynomials(p_x, ORDERS)
            for along_y in compute_polynomials(p_y, ORDERS)
        ]
    )
