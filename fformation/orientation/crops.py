"""Cuts people and heads out of a picture, at the sizes that features are made from."""

import cv2
import numpy as np

BODY_SIZE = (48, 112)  # width, height
HEAD_SIZE = (40, 40)
MARGIN = 1.06
OUTSIDE = (114, 114, 114)


def frame_bodies(boxes: np.ndarray) -> np.ndarray:
    """The window to cut for each box. Narrow boxes are widened, since shape hints at direction."""
    height = boxes[:, 3].clip(1)
    width = np.maximum(boxes[:, 2], height * BODY_SIZE[0] / BODY_SIZE[1])
    size = MARGIN * np.stack([width, height], axis=1)
    return np.hstack([boxes[:, :2] + (boxes[:, 2:] - size) / 2, size])


def frame_squares(centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.column_stack([centres - sides[:, None] / 2, sides, sides])


def cut(image: np.ndarray, windows: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Crops (n, height, width, 3), grey wherever a window leaves the picture."""
    crops = np.full((len(windows), size[1], size[0], 3), OUTSIDE, np.uint8)
    for crop, window in zip(crops, windows, strict=True):
        corner = np.floor(window[:2] - 1).clip(0).astype(int)
        right, bottom = np.ceil(window[:2] + window[2:] + 1).clip(0).astype(int)
        patch = image[corner[1] : bottom, corner[0] : right]
        if patch.size:
            crop[:] = _resample(patch, window - [*corner, 0, 0], size)
    return crops


def _resample(patch: np.ndarray, window: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Warping alone would alias a large person, so average down to about the right size first.
    before = np.array(patch.shape[1::-1])
    after = np.ceil(before * np.minimum(1, 1.4 * np.array(size) / window[2:])).astype(int)
    patch = cv2.resize(patch, after.tolist(), interpolation=cv2.INTER_AREA)
    corner, extent = window.reshape(2, 2) * after / before
    step = extent / size
    to_patch = np.column_stack([np.diag(step), corner + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(patch, to_patch, size, flags=flags, borderValue=OUTSIDE)
