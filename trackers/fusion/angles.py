"""Combining several cameras' angles by their certainty, as von Mises distributions.

A confidence is the expected cosine of an angle's error. Concentrations add up as vectors, so views
that agree make a surer angle, and views that disagree a more doubtful one.
"""

import numpy as np
from scipy.special import i0e, i1e

_CONCENTRATIONS = np.r_[0, np.geomspace(0.01, 200, 300)]
_CONFIDENCES = i1e(_CONCENTRATIONS) / i0e(_CONCENTRATIONS)


def to_evidence(angles_deg: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Vectors (..., 2) that can be summed; zero where the angle is unknown."""
    radians, length = np.radians(angles_deg), np.interp(confidence, _CONFIDENCES, _CONCENTRATIONS)
    vectors = np.stack([length * np.cos(radians), length * np.sin(radians)], axis=-1)
    return np.where(np.isnan(vectors), 0, vectors)


def from_evidence(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The angles, NaN without any evidence, and their confidence."""
    x, y = vectors[..., 0], vectors[..., 1]
    confidence = np.interp(np.hypot(x, y), _CONCENTRATIONS, _CONFIDENCES)
    return np.where(confidence > 0, np.degrees(np.arctan2(y, x)) % 360, np.nan), confidence
