"""How an angle is coded as scores over evenly spaced directions (docs/method.md)."""

import numpy as np

COUNT = 8
ANGLES = np.arange(COUNT) * 2 * np.pi / COUNT
# A: turns scores into a facing vector.
TO_FACING = np.stack([np.cos(ANGLES), np.sin(ANGLES)])
# M: makes neighbouring directions close.
METRIC = np.exp(2.0 * (np.cos(ANGLES[:, None] - ANGLES) - 1))
CODE_SHARPNESS = 4.0


def encode(degrees: np.ndarray) -> np.ndarray:
    """Soft codes (n, COUNT), scaled so that each one's facing vector has length one."""
    codes = np.exp(CODE_SHARPNESS * np.cos(np.radians(degrees)[:, None] - ANGLES))
    return codes / np.linalg.norm(codes @ TO_FACING.T, axis=1, keepdims=True)


def decode(scores: np.ndarray) -> np.ndarray:
    """The angle in [0, 360) of each row of scores."""
    return to_degrees(scores @ TO_FACING.T)


def to_vectors(degrees: np.ndarray) -> np.ndarray:
    """Unit vectors (..., 2) that point along the angles."""
    radians = np.radians(degrees)
    return np.stack([np.cos(radians), np.sin(radians)], axis=-1)


def to_degrees(vectors: np.ndarray) -> np.ndarray:
    """The angle in [0, 360) of each vector (..., 2)."""
    return wrap(np.degrees(np.arctan2(vectors[..., 1], vectors[..., 0])))


def wrap(degrees: np.ndarray) -> np.ndarray:
    """The same angles in [0, 360)."""
    # Twice, since a tiny negative angle rounds to 360 the first time.
    return degrees % 360 % 360


def compute_error(first_deg: np.ndarray, second_deg: np.ndarray) -> np.ndarray:
    """The smaller angle between two directions, in [0, 180]."""
    return np.abs((first_deg - second_deg + 180) % 360 - 180)
