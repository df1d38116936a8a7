"""Compact summaries of how a person looks, for telling people apart within one recording.

Each takes thumbnails (n, ROWS, COLUMNS, 3) in RGB and the share of each pixel that is in view,
and gives (n, parts, length) numbers. Parts are bands of the body, compared only where in view.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.fft import dctn

ROWS, COLUMNS = 24, 8  # a body's shape, too coarse to show a face
STRIPES = 8  # about a head's height each
DCT_ROWS, DCT_COLUMNS = 8, 3  # a third of the frequencies each way
PCA_COMPONENTS = 32  # fewer numbers than the DCT keeps
PCA_EXAMPLES = 200  # several for each component

Signature = Callable[[np.ndarray, np.ndarray], np.ndarray | None]

# The middle of a box is mostly person, its sides mostly background.
_CENTRALITY = np.exp(-0.5 * (np.linspace(-1, 1, COLUMNS) / 0.3) ** 2).astype(np.float32)
# Most clothes are dark and dull, so the bins are finest there.
_ROOT_LIGHTNESS_BINS = np.linspace(3, 15, 5, dtype=np.float32)
_ASINH_CHROMA_BINS = np.linspace(-2.2, 2.2, 5, dtype=np.float32)


def cut_thumbnails(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    thumbnails = np.empty((len(boxes), ROWS, COLUMNS, 3), np.uint8)
    last_pixel = np.array(image.shape[1::-1]) - 1
    near = boxes[:, :2].clip(0, last_pixel).round().astype(int)
    far = np.maximum((boxes[:, :2] + boxes[:, 2:]).round().astype(int), near + 1)
    for thumbnail, (left, top), (right, bottom) in zip(thumbnails, near, far, strict=True):
        # Averaging areas is slow unless the sizes are multiples of each other.
        large = cv2.resize(image[top:bottom, left:right], (4 * COLUMNS, 4 * ROWS))
        cv2.resize(large, (COLUMNS, ROWS), thumbnail, interpolation=cv2.INTER_AREA)
    return thumbnails


def create_signature(name: str) -> Signature:
    if name == "pca":
        return PcaSignature()
    return {"stripes": describe_stripes, "histogram": describe_colours, "dct": describe_dct}[name]


def describe_stripes(thumbnails: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """A colour histogram for each band of the body, from head to feet."""
    return _count_colours(thumbnails, in_view, STRIPES)


def describe_colours(thumbnails: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """One colour histogram of the whole body."""
    return _count_colours(thumbnails, in_view, 1)


def describe_dct(thumbnails: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """The lowest frequencies of each colour channel's 2-D DCT-II."""
    spectrum = dctn(_to_weighted_pixels(thumbnails), axes=(1, 2), norm="ortho")
    return spectrum[:, :DCT_ROWS, :DCT_COLUMNS].reshape(len(thumbnails), 1, -1)


class PcaSignature:
    """The leading principal components of the first thumbnails seen; None until then."""

    def __init__(self) -> None:
        self.examples = np.zeros((0, ROWS * COLUMNS * 3), np.float32)
        self.components: np.ndarray | None = None

    def __call__(self, thumbnails: np.ndarray, in_view: np.ndarray) -> np.ndarray | None:
        pixels = _to_weighted_pixels(thumbnails).reshape(len(thumbnails), -1)
        if self.components is None:
            self.examples = np.concatenate([self.examples, pixels])
            if len(self.examples) < PCA_EXAMPLES:
                return None
            centred = self.examples - self.examples.mean(0)
            self.components = np.linalg.svd(centred, full_matrices=False)[2][:PCA_COMPONENTS]
        return (pixels @ self.components.T)[:, None]


def _to_lab(thumbnails: np.ndarray) -> np.ndarray:
    stacked = cv2.cvtColor(thumbnails.reshape(-1, COLUMNS, 3), cv2.COLOR_RGB2Lab)
    return stacked.reshape(thumbnails.shape).astype(np.float32)


def _to_weighted_pixels(thumbnails: np.ndarray) -> np.ndarray:
    # Colour varies far less than lightness does, but changes less with the light.
    return (_to_lab(thumbnails) - 128) * np.array([1, 4, 4], np.float32) * _CENTRALITY[:, None]


def _count_colours(thumbnails: np.ndarray, in_view: np.ndarray, parts: int) -> np.ndarray:
    """Square roots of soft Lab histograms, so that distances between them are Hellinger's."""
    shape = len(thumbnails), parts, -1
    lightness, a, b = _to_lab(thumbnails).reshape(*shape, 3).transpose(3, 0, 1, 2)
    weights = (in_view * _CENTRALITY + 1e-4).astype(np.float32).reshape(*shape, 1)
    a, b = (_share_out(np.arcsinh((chroma - 128) / 4), _ASINH_CHROMA_BINS) for chroma in (a, b))
    hues = (a[..., None] * b[..., None, :]).reshape(*lightness.shape, -1)
    levels = _share_out(np.sqrt(lightness), _ROOT_LIGHTNESS_BINS)
    levels *= weights / weights.sum(2, keepdims=True)
    return np.sqrt(levels.swapaxes(2, 3) @ hues).reshape(shape)


def _share_out(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Splits each value between the two nearest of evenly spaced bins."""
    steps = np.abs(values.clip(bins[0], bins[-1])[..., None] - bins) / (bins[1] - bins[0])
    return np.maximum(1 - steps, 0)
