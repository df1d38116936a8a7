"""Separates a hand from a plain background, whatever the colour of either."""

import cv2
import numpy as np

from fformation.errors import DataError

SIDE_PX = 160  # fingers stay apart, and the cut stays quick
# Shadows and vignettes change lightness a lot and hue a little.
LAB_WEIGHTS = np.array([0.15, 1.0, 1.0], np.float32)
LEAST_CONTRAST = 2.0  # in those weighted units
# How many times more than the background's own pattern a hand must stand out.
LEAST_CLARITY = 4.0
SMALLEST_SHARE = 0.01  # of the picture


def find_silhouette(picture: np.ndarray) -> np.ndarray:
    """A boolean mask, SIDE_PX long, of the largest thing that differs from an RGB picture's rim."""
    rgb = _resize(picture).astype(np.float32) / 255
    colours = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) * LAB_WEIGHTS
    rim = np.ones(colours.shape[:2], bool)
    rim[6:-6, 6:-6] = False
    hand = _keep_largest(_split(np.linalg.norm(colours - np.median(colours[rim], axis=0), axis=2)))
    for _ in range(2):
        clear = cv2.dilate(hand.astype(np.uint8), np.ones((9, 9), np.uint8)) == 0
        contrast = np.linalg.norm(colours - _fit_background(colours, clear), axis=2)
        hand = _keep_largest(_split(contrast))
    if not (hand.mean() > SMALLEST_SHARE and clear.any() and _stands_out(contrast, hand)):
        raise DataError("no hand stands out; show one close up, against a plain background.")
    return hand


def _resize(picture: np.ndarray) -> np.ndarray:
    scale = SIDE_PX / max(picture.shape[:2])
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def _stands_out(contrast: np.ndarray, hand: np.ndarray) -> bool:
    pattern = np.percentile(contrast[~hand], 75) if not hand.all() else np.inf
    return bool(np.median(contrast[hand]) > max(LEAST_CONTRAST, LEAST_CLARITY * pattern))


def _fit_background(colours: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """Uneven light, as a quadratic surface through the clear pixels."""
    y, x = np.indices(clear.shape, np.float32) / SIDE_PX - 0.5
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=2)
    return terms @ np.linalg.lstsq(terms[clear][::7], colours[clear][::7])[0]


def _split(contrast: np.ndarray) -> np.ndarray:
    levels = (255 * contrast / max(contrast.max(), 1e-6)).astype(np.uint8)
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1]


def _keep_largest(mask: np.ndarray) -> np.ndarray:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    if count < 2:
        return mask > 0
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
