"""Tells the 8-bit backbone which pixels of each of its maps to redo, and which lie around them."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STRIDES = (4, 8, 16, 32)  # of the four stages' maps, in pixels of the picture
CELL = STRIDES[-1]
PADDING_GREY = 116
# A pixel of the first map sees this far in the picture: a 7×7 layer of stride 2, then 3×3 pooling.
_REACH = 5


def measure_map(size: tuple[int, int], stride: int) -> tuple[int, int]:
    """The rows and columns of a picture's map."""
    return -(-size[1] // stride), -(-size[0] // stride)


def make_sparse_inputs(image: np.ndarray, cells: np.ndarray) -> dict[str, np.ndarray]:
    """The inputs that make `SparseLayers` redo these cells. Cell i is centred on pixel 32 i."""
    inputs: dict[str, np.ndarray] = {}
    finer: np.ndarray = np.zeros(0, np.int64)
    for stride in STRIDES:
        shape = measure_map((image.shape[1], image.shape[0]), stride)
        cell_of, around = _map_pixels(shape, stride, cells.shape)
        own = np.flatnonzero(cells.ravel().take(cell_of)).astype(np.int64)
        y, x = np.divmod(own, shape[1])
        inputs[f"own_{stride}"] = own.reshape(1, -1, 1)
        inputs[f"around_{stride}_{stride}"] = around.reshape(-1, 9).take(own, 0)[None]
        if stride == STRIDES[0]:
            inputs |= _cut_patches(image, y, x)
        else:
            below = finer[2 * y, 2 * x][None]
            inputs[f"around_{stride // 2}_{stride}"] = below
            done = inputs[f"own_{stride // 2}"].ravel()
            inputs[f"kept_{stride}"] = np.searchsorted(done, below[0, :, 4]).astype(np.int64)
        finer = around
    return inputs


@lru_cache(maxsize=4 * len(STRIDES))
def _map_pixels(
    shape: tuple[int, int], stride: int, cells: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of a map, the number of its cell, and those of the nine pixels around it."""
    cell_y, cell_x = (
        np.minimum((np.arange(count) * stride + CELL // 2) // CELL, most - 1)
        for count, most in zip(shape, cells, strict=True)
    )
    numbers = np.arange(shape[0] * shape[1], dtype=np.int64).reshape(shape)
    around = sliding_window_view(np.pad(numbers, 1, constant_values=numbers.size), (3, 3))
    return (cell_y[:, None] * cells[1] + cell_x).ravel(), around.reshape(*shape, 9)


def _cut_patches(image: np.ndarray, y: np.ndarray, x: np.ndarray) -> dict[str, np.ndarray]:
    """Squares of the picture that give these pixels of the first map, and where each comes out."""
    side, margin = CELL // STRIDES[0], CELL // 2 + _REACH
    (row, down), (column, across) = (np.divmod(axis + side // 2, side) for axis in (y, x))
    width = column.max() + 1
    wanted, patch = np.unique(row * width + column, return_inverse=True)
    # The quick 8-bit kernels need channels in fours.
    padded = cv2.copyMakeBorder(
        cv2.cvtColor(image, cv2.COLOR_RGB2RGBA),
        *(margin, 2 * CELL, margin, 2 * CELL),
        cv2.BORDER_CONSTANT,
        value=[PADDING_GREY] * 4,
    )
    length = CELL - STRIDES[0] + 2 * _REACH + 1
    squares = sliding_window_view(padded, (length, length, 4))[::CELL, ::CELL, 0]
    places = (patch * side + down) * side + across
    return {
        "patches": squares[np.divmod(wanted, width)],
        "in_patches": places.astype(np.int64).reshape(1, -1, 1),
    }
