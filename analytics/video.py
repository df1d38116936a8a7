"""Video files through PyAV: upright frames timed by their own timestamps, and H.264 out."""

import logging
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np

log = logging.getLogger(__name__)

ASSUMED_FPS = 25


@dataclass(frozen=True)
class Frame:
    """A decoded picture. Colours are converted only for those who ask."""

    index: int
    time_s: float
    picture: av.VideoFrame
    pixel_aspect: float = 1.0

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows the picture."""
        width, height = round(self.picture.width * self.pixel_aspect), self.picture.height
        return (height, width) if self._quarter_turns % 2 else (width, height)

    def to_rgb(self) -> np.ndarray:
        width = round(self.picture.width * self.pixel_aspect)
        image = self.picture.to_ndarray(width=width, format="rgb24")
        return np.ascontiguousarray(np.rot90(image, self._quarter_turns))

    @property
    def _quarter_turns(self) -> int:
        return round(self.picture.rotation / 90)


@contextmanager
def open_video(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}.")
    try:
        container = av.open(f"file:{path}", options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise ValueError(f"{path} is not a video that can be read: {error.strerror}.") from None
    with container:
        if not container.streams.video:
            raise ValueError(f"{path} holds no video.")
        yield container, container.streams.video[0]


def read_video(path: Path) -> Generator[Frame]:
    """Frames in presentation order. `time_s` is 0 at the first and only rises."""
    with open_video(path) as (container, stream):
        step_s = 1 / float(stream.guessed_rate or ASSUMED_FPS)
        aspect = float(stream.sample_aspect_ratio or 1)
        time_s, offset_s = -step_s, None
        for index, picture in enumerate(container.decode(stream)):
            if picture.pts is None:
                time_s += step_s
            else:
                if offset_s is None or picture.time + offset_s <= time_s:
                    offset_s = time_s + step_s - picture.time
                time_s = picture.time + offset_s
            yield Frame(index, round(time_s, 9), picture, aspect)


class VideoWriter:
    """H.264 in MP4 that browsers play, with the given times. A context manager."""

    _TIME_BASE = Fraction(1, 90_000)

    def __init__(self, path: Path, size: tuple[int, int], fps: float = 25, crf: int = 23) -> None:
        """`size` is (width, height), rounded down to even numbers. `fps` is only a hint."""
        self._container = av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"})
        self._stream = self._container.add_stream(
            "libx264",
            Fraction(fps).limit_denominator(1001),
            {"crf": str(crf), "preset": "veryfast"},
        )
        self._stream.width, self._stream.height = (side // 2 * 2 for side in size)
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = self._TIME_BASE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._stream.encode())

    def write(self, image: np.ndarray, time_s: float) -> None:
        """`image` is RGB; `time_s` must rise."""
        image = np.ascontiguousarray(image[: self._stream.height, : self._stream.width])
        picture = av.VideoFrame.from_ndarray(image, format="rgb24")
        picture.pts, picture.time_base = round(time_s / self._TIME_BASE), self._TIME_BASE
        self._container.mux(self._stream.encode(picture))
