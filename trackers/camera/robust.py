"""Residuals that let least squares shrug off outliers."""

import numpy as np


def soften(residuals: np.ndarray, knee: np.ndarray | float) -> np.ndarray:
    """Unchanged when small; beyond `knee` their squares grow only like a logarithm."""
    return np.sign(residuals) * knee * np.sqrt(np.log1p((residuals / knee) ** 2))


def temper(count: float, worth: float) -> float:
    """The weight of each of `count` residuals that together are worth at most `worth` of them.

    Boxes from one floor and one detector share their errors, so they never add up to certainty.
    """
    return (worth / (worth + count)) ** 0.5


def compute_medians(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The median of each group, where groups are numbered from 0 without gaps."""
    counts = np.bincount(groups)
    starts = np.cumsum(counts) - counts
    ordered = values[np.lexsort((values, groups))]
    return (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
