"""Histograms of oriented gradients: the features of Ricci et al., kept as a baseline.

OpenCV 5 no longer has them in its main package, so they are computed here.
"""

import hashlib
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fformation.features import Anatomy, Conversion, Features
from fformation.orientation import crops
from fformation.orientation.sums import MODELS, load_sums

CELL_PX = 8
BINS = 9
# Where the head of someone standing is, in heights of their box.
HEAD_DEPTH = 0.08
HEAD_WINDOW = 0.22


class HogFeatures:
    """HOG reduced to its leading principal components, which keeps the solver's sums small."""

    def __init__(self, folder: Path = MODELS) -> None:
        path = folder / "hog.npz"
        self.checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        with np.load(path) as arrays:
            self._pca = {name: values.astype(np.float32) for name, values in arrays.items()}
        self.conversions: dict[str, tuple[Conversion, Conversion]] = {}
        self.body_sums, self.head_sums = load_sums(folder / "hog_sums.npz", self)

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        """`image` is RGB uint8; `boxes` are (left, top, width, height) and may leave it."""
        bodies = crops.cut(image, crops.BODY.frame(boxes), crops.BODY.size)
        heads = self.locate_heads(image, boxes)
        body, head = self._describe(bodies, "body"), self.describe_heads(image, heads)
        return Features(body, head, Anatomy.unknown(len(boxes)))

    def locate_heads(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """A square window at the top of each box."""
        centres = boxes[:, :2] + boxes[:, 2:] * [0.5, HEAD_DEPTH]
        return crops.frame_squares(centres, HEAD_WINDOW * boxes[:, 3].clip(1))

    def describe_heads(self, image: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Head features of square windows, each about one and a half heads high."""
        return self._describe(crops.cut(image, windows, crops.HEAD_SIZE), "head")

    def _describe(self, pictures: np.ndarray, part: str) -> np.ndarray:
        return project(compute_hog(pictures), self._pca[f"{part}_mean"], self._pca[f"{part}_axes"])


def project(descriptors: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.column_stack([(descriptors - mean) @ axes, np.ones(len(descriptors), np.float32)])


def compute_hog(pictures: np.ndarray) -> np.ndarray:
    """One row per RGB picture: overlapping blocks of 2×2 cells, as by Dalal and Triggs."""
    cells = _count_gradients(pictures.mean(axis=3, dtype=np.float32))
    windows = sliding_window_view(cells, (2, 2), axis=(1, 2))
    block_count = windows.shape[1] * windows.shape[2]
    blocks = windows.reshape(len(pictures), block_count, 4 * BINS)
    blocks = _normalise(_normalise(blocks).clip(max=0.2))
    return blocks.reshape(len(pictures), block_count * 4 * BINS).astype(np.float32)


def _count_gradients(grey: np.ndarray) -> np.ndarray:
    """(n, rows, columns, BINS); each gradient is shared between its two nearest bins."""
    count, height, width = grey.shape
    down, right = np.gradient(grey, axis=(1, 2))
    strength, position = np.hypot(down, right), np.arctan2(down, right) * BINS / np.pi
    lower = np.floor(position).astype(int)
    shape = (count, height // CELL_PX, width // CELL_PX, BINS)
    picture, y, x = np.ogrid[:count, :height, :width]
    first_bin = ((picture * shape[1] + y // CELL_PX) * shape[2] + x // CELL_PX) * BINS
    histograms = np.zeros(np.prod(shape))
    for nearby in lower, lower + 1:
        votes = strength * (1 - abs(position - nearby))
        histograms += np.bincount(
            (first_bin + nearby % BINS).ravel(), votes.ravel(), histograms.size
        )
    return histograms.reshape(shape)


def _normalise(blocks: np.ndarray) -> np.ndarray:
    return blocks / (np.linalg.norm(blocks, axis=-1, keepdims=True) + 1e-3)
