"""Correlation-based selection: features that tell much of the class and little of each other."""

import numpy as np


def select_features(features: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """Column numbers, each in turn the one that gives the highest merit. Classes count from 0.

    The merit of k features is k·r̄_class / √(k + k(k−1)·r̄_features). Classes have no order, so
    r_class is the correlation ratio: the root of the share of variance that lies between classes.
    """
    standard = (features - features.mean(0)) / features.std(0).clip(1e-9)
    means = np.array([standard[classes == each].mean(0) for each in range(classes.max() + 1)])
    with_class = np.sqrt((means[classes] ** 2).mean(0))
    between = abs(standard.T @ standard) / len(standard)
    chosen: list[int] = []
    for _ in range(count):
        overlap = between[np.ix_(chosen, chosen)].sum() + 2 * between[chosen].sum(0) + 1
        merit = (with_class[chosen].sum() + with_class) / np.sqrt(overlap)
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
    return np.array(chosen)
