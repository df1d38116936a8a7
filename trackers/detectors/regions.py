"""Rectangles of a picture, as rows of (left, top, width, height)."""

import numpy as np

from trackers.boxes import compute_intersection


def touches(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which of `first` overlap any of `second`."""
    return compute_intersection(first, second).sum(1) > 0


def pad(regions: np.ndarray, margin: float | np.ndarray) -> np.ndarray:
    return regions + np.reshape(margin, (-1, 1)) * (-1, -1, 2, 2)


def clip(regions: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Whole pixels within a picture of that width and height. Empty ones are left out."""
    near = np.clip(np.floor(regions[:, :2]), 0, size)
    far = np.clip(np.ceil(regions[:, :2] + regions[:, 2:]), 0, size)
    return np.hstack([near, far - near])[(far > near).all(1)].astype(int)


def cut(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    left, top, width, height = region
    return image[top : top + height, left : left + width]
