"""Beliefs about an angle, as weights over a fine circle, and how they carry through time.

A belief can have two peaks, so front-back doubt in one picture is settled by the others.
Arrays are (people, 2, BINS): body, then head.
"""

from functools import lru_cache

import numpy as np

from fformation import directions

BINS = 72
BODY, HEAD = 0, 1
_ANGLES = np.arange(BINS) * 2 * np.pi / BINS
_BETWEEN = _ANGLES[:, None] - _ANGLES
_VECTORS = directions.to_vectors(np.degrees(_ANGLES))

# Pictures a moment apart share their errors, so evidence is counted per second.
EVIDENCE_PER_S = 5.0
# The least that a picture says for any direction, as a share of a sure score.
DOUBT = 0.04
# How far body and head wander in a second, and how often they swing round instead.
WANDER_DEG = (25.0, 35.0)
SWINGS_PER_S = 0.3
SWING_DEG = 60.0
HEADING_SHARPNESS = 6.0
# The spread that remains however many pictures agree.
LASTING_ERROR_DEG = (15.0, 20.0)


def _make_interpolation() -> np.ndarray:
    """From scores at the coded directions to the smooth curve through them."""
    between = directions.ANGLES[:, None] - _ANGLES
    waves = np.sum([2 * np.cos(k * between) for k in range(1, directions.COUNT // 2)], axis=0)
    return (1 + waves) / directions.COUNT


_INTERPOLATION = _make_interpolation()
# A head turns freely up to about a right angle from its body, and hardly ever further.
_NECK = 1 / (1 + np.exp(-6 * (np.cos(_BETWEEN) + 0.1))) + 0.01


def weigh_scores(scores: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The evidence of regressors' scores (n, 2, COUNT) that stand for `seconds` (n, 2) each."""
    curves = np.maximum(scores @ _INTERPOLATION, 0) + DOUBT
    return normalise(curves ** (EVIDENCE_PER_S * seconds[..., None]))


def weigh_headings(view_deg: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The evidence (n, BINS) about the body of walking that way for that long."""
    closeness = np.cos(_ANGLES - np.radians(view_deg)[:, None]) - 1
    curves = np.exp(HEADING_SHARPNESS * closeness) + DOUBT**2
    return curves ** (EVIDENCE_PER_S * seconds[:, None])


def carry(beliefs: np.ndarray, seconds: float) -> np.ndarray:
    """The same beliefs that much later, or earlier."""
    turns = _make_turns(max(round(seconds, 2), 0.01))
    return np.matmul(beliefs.transpose(1, 0, 2), turns).transpose(1, 0, 2)


def join_at_neck(beliefs: np.ndarray) -> np.ndarray:
    """Each part rules out what the other makes impossible, so a hidden body leans on its head."""
    return normalise(beliefs * (beliefs[:, ::-1] @ _NECK))


def to_facing(beliefs: np.ndarray) -> np.ndarray:
    """Vectors (n, 2, 2) whose length is the expected cosine of their error."""
    return beliefs @ _VECTORS * np.exp(-(np.radians(LASTING_ERROR_DEG) ** 2) / 2)[:, None]


def normalise(beliefs: np.ndarray) -> np.ndarray:
    return beliefs / beliefs.sum(-1, keepdims=True)


@lru_cache(maxsize=32)
def _make_turns(seconds: float) -> np.ndarray:
    def spread(degrees: float) -> np.ndarray:
        return normalise(np.exp((np.cos(_BETWEEN) - 1) / np.radians(degrees) ** 2))

    steady = np.exp(-SWINGS_PER_S * seconds)
    swing = (1 - steady) * spread(SWING_DEG)
    return np.stack([steady * spread(wander * seconds**0.5) + swing for wander in WANDER_DEG])
