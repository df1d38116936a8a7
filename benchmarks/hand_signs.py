"""Krawtchouk moments against Hu's and Zernike's, with one silhouette and one classifier."""

from collections.abc import Iterator
from functools import cache
from math import comb
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from fformation.gestures import krawtchouk
from fformation.gestures.classifier import Classifier, cross_validate
from fformation.gestures.silhouette import find_silhouette
from training.orientation.stills import read_rows

FOLDS = 5
FIRST_UNTOUCHED_FOLD = 3  # the settings were chosen on the folds before it
SELECTED = 22
ZERNIKE_ORDER = 12
DISC_PX = 64


def read_hands(data: Path, every: int = 1) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Silhouettes, digits and folds. A fold is a range of shots, and so of people."""
    rows = sorted(read_rows(data / "gestures/sign_digits/labels.csv"), key=lambda row: row[0].shot)
    rows = rows[::every]
    shapes = [find_silhouette(picture) for _, picture in rows]
    digits = np.array([row.digit for row, _ in rows])
    return shapes, digits, np.arange(len(rows)) * FOLDS // len(rows)


def compute_hu(shape: np.ndarray) -> np.ndarray:
    """Each invariant's root by its degree, which brings them to like scales."""
    hu = cv2.HuMoments(cv2.moments(shape.astype(np.uint8), binaryImage=True)).ravel()
    return np.sign(hu) * abs(hu) ** (1 / np.array([1, 2, 2, 2, 4, 3, 4]))


def compute_zernike(shape: np.ndarray) -> np.ndarray:
    """Magnitudes, over a disc round the centroid that is scaled by the radius of gyration."""
    points = np.argwhere(shape)[:, ::-1]
    step = 4.4 * np.sqrt(points.var(0).sum()) / DISC_PX
    to_shape = np.column_stack([step * np.eye(2), points.mean(0) - step * (DISC_PX - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    disc = cv2.warpAffine(shape.astype(np.float32), to_shape, (DISC_PX, DISC_PX), flags=flags)
    return abs(list_zernike_kernels(DISC_PX, ZERNIKE_ORDER) @ disc.ravel())


def compute_upright_zernike(shape: np.ndarray) -> np.ndarray:
    """With their phases, which the Krawtchouk moments' own normalisation makes invariant."""
    moments = list_zernike_kernels(krawtchouk.SIDE, 8) @ krawtchouk.normalise(shape).ravel()
    real = np.isreal(list_zernike_kernels(krawtchouk.SIDE, 8)).all(1)
    return np.r_[moments.real, moments.imag[~real]]


@cache
def list_zernike_kernels(side: int, order: int) -> np.ndarray:
    y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) * 2 / side - 1
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    kernels = []
    for n in range(order + 1):
        for m in range(n % 2, n + 1, 2):
            half = (n - m) // 2
            radial = sum(
                (-1) ** k * comb(n - k, k) * comb(n - 2 * k, half - k) * radius ** (n - 2 * k)
                for k in range(half + 1)
            )
            kernels.append((n + 1) * radial * np.exp(-1j * m * angle) * (radius <= 1))
    return np.array(kernels)


def displace(shape: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Turned by any angle, scaled by 0.5 to 1.5 and shifted by up to a quarter of its picture."""
    side = max(shape.shape)
    turn = cv2.getRotationMatrix2D(
        (side / 2,) * 2, random.uniform(0, 360), random.uniform(0.5, 1.5)
    )
    turn[:, 2] += side + random.uniform(-side / 4, side / 4, 2)
    return cv2.warpAffine(shape.astype(np.uint8) * 255, turn, (3 * side, 3 * side)) > 127


def measure(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    shapes, digits, folds = read_hands(data)
    untouched = folds >= FIRST_UNTOUCHED_FOLD
    random = np.random.default_rng(0)
    displaced = [displace(shapes[row], random) for row in np.flatnonzero(untouched)]
    kinds = {
        "Krawtchouk": (krawtchouk.compute_features, [SELECTED]),
        "Hu": (compute_hu, []),
        "Zernike magnitudes": (compute_zernike, []),
        "Zernike, upright with phases": (compute_upright_zernike, [SELECTED]),
    }
    rows = {}
    for name, (describe, selections) in kinds.items():
        features, moved = (np.array(list(map(describe, each))) for each in (shapes, displaced))
        for count in *selections, features.shape[1]:
            classifier = Classifier.fit(features[~untouched], digits[~untouched], count)
            rows[f"{name}, {count} features"] = {
                "Five folds": cross_validate(features, digits, folds, count).mean(),
                "Last 40%": np.mean(
                    classifier.classify(features[untouched])[0] == digits[untouched]
                ),
                "Last 40%, displaced": np.mean(classifier.classify(moved)[0] == digits[untouched]),
            }
    yield "Hand signs: percent right, for people not trained on", 100 * pd.DataFrame(rows).T
