"""Cuts people and heads out of a picture, at the sizes that features are made from."""

from dataclasses import dataclass

import cv2
import numpy as np

HEAD_SIZE = (40, 40)
HEAD_WINDOW = 1.65  # in head sizes
OUTSIDE = (114, 114, 114)


@dataclass(frozen=True)
class Framing:
    size: tuple[int, int]  # width, height
    margins: tuple[float, float]  # the window's least width and its height, over the box's

    def frame(self, boxes: np.ndarray) -> np.ndarray:
        """The window for each box. Narrow ones are widened, since shape hints at direction."""
        height = self.margins[1] * boxes[:, 3].clip(1)
        width = np.maximum(self.margins[0] * boxes[:, 2], height * self.size[0] / self.size[1])
        extent = np.stack([width, height], axis=1)
        return np.hstack([boxes[:, :2] + (boxes[:, 2:] - extent) / 2, extent])


BODY = Framing((48, 112), (1.06, 1.06))
# Shows the table and the chair, and a person who has moved since the box was found.
PERSON = Framing((64, 112), (1.3, 1.16))


def frame_squares(centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.column_stack([centres - sides[:, None] / 2, sides, sides])


def frame_heads(heads: np.ndarray) -> np.ndarray:
    return frame_squares(heads[:, :2], HEAD_WINDOW * heads[:, 2])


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
