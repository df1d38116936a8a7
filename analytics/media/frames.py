"""Decoded pictures as a player shows them, from files and live cameras alike."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np

from analytics.errors import InputError
from analytics.media.deferring import DeferredPicture

MOST_PIXELS = 40_000_000  # 8K has 33 million
SMALLEST_SIDE = 16  # one block of a codec
THUMBNAIL_SIZE = 128, 96  # shows a room's edges and a distant person, and averages noise away

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class Frame:
    """A picture. It is decoded, and its colours are converted, only for those who ask."""

    index: int
    time_s: float
    coded: av.VideoFrame | DeferredPicture
    size: Size  # as a player shows it
    is_mirrored: bool = False

    @property
    def picture(self) -> av.VideoFrame:
        return decode(self.coded)

    @property
    def is_deferred(self) -> bool:
        return isinstance(self.coded, DeferredPicture)

    @property
    def is_still(self) -> bool:
        """Whether the file shows, without decoding, that nothing moves for a while here."""
        return isinstance(self.coded, DeferredPicture) and self.coded.is_still

    def to_rgb(self) -> np.ndarray:
        return self._show(self.size, format="rgb24")

    def to_thumbnail(self) -> np.ndarray:
        """Grey, and of one size whatever the picture's shape."""
        return self._show(THUMBNAIL_SIZE, format="gray", interpolation="AREA")

    def _show(self, size: Size, **conversion: Any) -> np.ndarray:
        turns = round(self.picture.rotation / 90)
        width, height = size[::-1] if turns % 2 else size
        image = self.picture.to_ndarray(width=width, height=height, threads=1, **conversion)
        return np.ascontiguousarray(np.rot90(image[::-1] if self.is_mirrored else image, turns))

    @property
    def bookmark(self) -> "Bookmark":
        return Bookmark(self.index, self.time_s, self.coded.pts)


@dataclass(frozen=True)
class Bookmark:
    index: int
    time_s: float
    pts: int | None


def decode(coded: av.VideoFrame | DeferredPicture) -> av.VideoFrame:
    return coded.picture if isinstance(coded, DeferredPicture) else coded


def limit_size(stream: av.VideoStream, name: object) -> None:
    """Refuses a declared size beyond the limit, and has the decoder refuse an undeclared one."""
    decoder = stream.codec_context
    if decoder.width and decoder.height:
        _check_size((decoder.width, decoder.height), name)
    decoder.options = {"max_pixels": str(MOST_PIXELS)}


def measure(picture: av.VideoFrame, pixel_aspect: float | Fraction | None, name: object) -> Size:
    """The size at which a player shows the picture."""
    size = round(picture.width * (pixel_aspect or 1)), picture.height
    _check_size(size, name)
    return size[::-1] if round(picture.rotation / 90) % 2 else size


def get_time(picture: av.VideoFrame | DeferredPicture, is_avi: bool = False) -> float | None:
    """On the stream's own clock. AVI stores only decoding times, and FFmpeg guesses the others."""
    if isinstance(picture, DeferredPicture):
        return picture.time_s
    ticks = picture.dts if is_avi else picture.best_effort_timestamp
    if ticks is None or not picture.time_base:
        return None
    return round(float(ticks * picture.time_base), 6)


def _check_size(size: Size, name: object) -> None:
    if size[0] * size[1] > MOST_PIXELS or min(size) < SMALLEST_SIDE:
        raise InputError(
            f"{name} has pictures of {size[0]}x{size[1]}; the limits are {SMALLEST_SIDE} pixels a "
            f"side and {MOST_PIXELS // 10**6} megapixels."
        )
