"""Video files through PyAV: upright frames timed by their own timestamps, and H.264 out."""

import logging
import math
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from analytics.errors import InputError
from analytics.media.decoding import Decoder
from analytics.media.deferring import DeferredPicture
from analytics.media.fingerprint import Opening, is_opening_over
from analytics.media.frames import (
    MOST_PIXELS,
    Bookmark,
    Frame,
    Size,
    decode,
    get_time,
    limit_size,
    measure,
)
from analytics.media.pictures import read_picture
from analytics.media.sequence import list_sequence
from analytics.media.tags import BARE_STREAMS, find_duration, find_start, is_mirrored

log = logging.getLogger(__name__)

ASSUMED_FPS = 25  # as FFmpeg assumes
RESET_S = 1.0  # timestamps that fall by more than this have started again
SEEKABLE = "mov", "matroska"  # in other formats one timestamp can occur twice
SHORTFALL_S = 0.5  # whole files declare up to a few frames more than they hold

# FFmpeg also opens text, pictures, and playlists that name other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,dhav,hxvs,ifv,mxf,ogg,ivf,nut,dv,gif"
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": ",".join([_CONTAINERS, "yuv4mpegpipe", *BARE_STREAMS]),
    "max_pixels": str(MOST_PIXELS),
}
# Cameras write their tags in any encoding. PyAV 18 must be told to bear with that; 19 cannot be.
LENIENT_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
_ALSO_PICTURES = {"gif", "mjpeg", "jpeg_pipe"}
_MEASURED_BY_LAST_PACKET = {"flv", "mpeg", "mpegts"}  # so a half-written file has a length too
_PICTURE_BRANDS = {"avif", "heic", "heix", "mif1"}


@dataclass(frozen=True)
class VideoFacts:
    size: Size
    fps: float
    duration_s: float | None  # as the file declares it
    created: datetime | None  # when it began, by its own tags
    rate_note: str | None  # where the rate came from, if not from timestamps
    size_bytes: int
    opening: Opening
    thumbnail: np.ndarray = field(compare=False, repr=False)  # of the first frame


@dataclass
class VideoFile:
    """A video, or a folder of numbered pictures.

    `fps` and `pixel_aspect` replace what the file says. Reading adds to `problems`.
    """

    path: Path
    fps: float | None = None
    pixel_aspect: float | None = None
    problems: list[str] = field(default_factory=list)
    ended_early: bool = False
    is_lazy: bool = False  # frames are decoded only when looked at, if the file allows it

    def probe(self) -> VideoFacts:
        """Refuses anything that is not a video with a frame to show."""
        if self.path.is_dir():
            return self._probe_sequence()
        with open_video(self.path) as (container, stream):
            declared_s, fps = find_duration(container, stream), self._find_fps(container, stream)
            packets = container.demux(stream)
            first = _take_opening(packets)
            pictures = list(islice(Decoder(self.path, stream).decode(chain(first, packets)), 2))
            if not pictures:
                raise InputError(f"{self.path} holds no frame that can be decoded.")
            brand = container.metadata.get("major_brand")
            may_be_still = container.format.name in _ALSO_PICTURES or brand in _PICTURE_BRANDS
            if may_be_still and len(pictures) == 1:
                raise InputError(f"{self.path} is a still picture, not a video.")
            note = None
            if self.fps:
                note = f"{fps:g} frames a second, as set"
                declared_s = declared_s and declared_s * float(stream.guessed_rate or fps) / fps
            elif container.format.name in BARE_STREAMS:
                note = (
                    f"no timestamps, so {fps:g} frames a second is assumed (change it with --fps)"
                )
            else:
                fps = _correct_fps(fps, first)
                if declared_s and fps < 1:  # the last frame is often given no length to speak of
                    declared_s = math.ceil(round(declared_s * fps, 4)) / fps
            size = measure(pictures[0], self.pixel_aspect or stream.sample_aspect_ratio, self.path)
            return VideoFacts(
                size,
                fps,
                declared_s,
                find_start(container, stream),
                note,
                self.path.stat().st_size,
                Opening.of(bytes(packet) for packet in first if packet.size),
                Frame(0, 0, pictures[0], size, is_mirrored(pictures[0])).to_thumbnail(),
            )

    def read(self, size: Size | None = None, after: Bookmark | None = None) -> Generator[Frame]:
        """Frames in presentation order, all of one size. `time_s` is 0 at the first, and rises."""
        if self.path.is_dir():
            yield from self._read_sequence(size, after.index + 1 if after else 0)
        elif after is None or not (yield from self._read(size, seek_to=after)):
            with closing(self._read(size)) as frames:
                for frame in frames:
                    if after is None or (frame.index > after.index and frame.time_s > after.time_s):
                        yield frame

    def _read(
        self, size: Size | None, seek_to: Bookmark | None = None
    ) -> Generator[Frame, None, bool]:
        """Returns False, having given nothing, if it cannot seek to the bookmark."""
        with open_video(self.path) as (container, stream), ExitStack() as at_exit:
            step_s = 1 / self._find_fps(container, stream)
            is_timed = not self.fps and container.format.name not in BARE_STREAMS
            declared_s = find_duration(container, stream) if is_timed else None
            may_grow = not declared_s or container.format.name in _MEASURED_BY_LAST_PACKET
            decoder = Decoder(self.path, stream, seek_to.pts if seek_to else None)
            packets = container.demux(stream, *container.streams.audio)
            pictures: Iterator[av.VideoFrame | DeferredPicture] = (
                decoder.defer(packets, self._open_codec)
                if self.is_lazy and container.format.name.startswith(SEEKABLE)
                else decoder.decode(packets)
            )
            index, time_s, offset_s, mirrored = -1, -step_s, None, None
            if seek_to is not None:
                if (own_s := _seek(container, stream, pictures, seek_to.pts)) is None:
                    return False
                began_s = float((stream.start_time or 0) * (stream.time_base or 0))
                if is_timed and abs(own_s - began_s - seek_to.time_s) > RESET_S:
                    return False  # the bookmark is of a copy that counts in other units
                index, time_s, offset_s = seek_to.index, seek_to.time_s, seek_to.time_s - own_s
            at_exit.callback(self._note_damage, decoder)  # also when a run stops in mid-file
            for picture in pictures:
                own_s = get_time(picture, container.format.name == "avi") if is_timed else None
                next_s = time_s + step_s if is_timed else (index + 1) * step_s
                if own_s is not None:
                    if offset_s is None or own_s + offset_s < time_s - RESET_S:
                        offset_s = next_s - own_s
                    next_s = own_s + offset_s if own_s + offset_s > time_s + 1e-6 else next_s
                is_after_hole = decoder.is_draining and next_s - time_s > 1.5 * step_s
                if is_after_hole and may_grow and stream.codec_context.has_b_frames:
                    break  # the frames before it are yet to be written
                index += 1
                time_s = round(next_s, 6)  # as in a bookmark, so that a resume changes no time
                if size is None or mirrored is None:
                    aspect = self.pixel_aspect or stream.sample_aspect_ratio
                    size = size or measure(decode(picture), aspect, self.path)
                    mirrored = is_mirrored(decode(picture))
                yield Frame(index, time_s, picture, size, mirrored)
            at_exit.close()
            if declared_s and index >= 0 and index + 1 != stream.frames:
                # Some formats declare only the length of their longest track.
                longest_s = decoder.end_s - (container.start_time or 0) / av.time_base
                self._check_length(max(time_s + step_s, longest_s), declared_s)
        return True

    def _open_codec(self) -> av.VideoCodecContext:
        """One more decoder, which knows the file's rotation and colours, and outlives it."""
        with open_video(self.path) as (_, stream):
            return stream.codec_context

    def _note_damage(self, decoder: Decoder) -> None:
        if decoder.damaged:
            self.problems.append(f"{self.path} has {decoder.damaged} damaged packets.")
        if decoder.lost:
            self.problems.append(f"{self.path} has {decoder.lost} frames that cannot be decoded.")
        if decoder.is_broken_off:
            self.ended_early = True
            self.problems.append(f"{self.path} ended early, at data that cannot be read.")

    def _check_length(self, found_s: float, declared_s: float) -> None:
        if declared_s - found_s > SHORTFALL_S:
            self.ended_early = True
            self.problems.append(
                f"{self.path} ended early, after {found_s:.1f} of its {declared_s:.1f} s."
            )

    def _find_fps(self, container: av.container.InputContainer, stream: av.VideoStream) -> float:
        is_bare = container.format.name in BARE_STREAMS
        stated = stream.codec_context.framerate if is_bare else stream.guessed_rate
        return self.fps or float(stated if stated and stated <= 1000 else ASSUMED_FPS)

    def _probe_sequence(self) -> VideoFacts:
        pictures, fps = list_sequence(self.path), self.fps or ASSUMED_FPS
        if (first := next(self._read_sequence(None, 0), None)) is None:
            raise InputError(f"{self.path} holds no picture that can be read.")
        return VideoFacts(
            first.size,
            fps,
            (pictures[-1][0] + 1) / fps,
            None,
            f"{fps:g} frames a second, as set",
            sum(path.stat().st_size for _, path in pictures),
            Opening.of(read_packets(self.path)),
            first.to_thumbnail(),
        )

    def _read_sequence(self, size: Size | None, first: int) -> Generator[Frame]:
        pictures, unread = list_sequence(self.path), 0
        for index, (place, path) in enumerate(pictures[first:], first):
            try:
                picture = av.VideoFrame.from_ndarray(read_picture(path), format="rgb24")
            except InputError:
                unread += 1
                continue
            size = size or measure(picture, self.pixel_aspect, path)
            yield Frame(index, round(place / (self.fps or ASSUMED_FPS), 6), picture, size)
        if lost := unread + pictures[-1][0] + 1 - len(pictures):
            self.problems.append(f"{self.path} has {lost} pictures missing or damaged.")


def read_video(path: Path, size: Size | None = None) -> Generator[Frame]:
    """The file's frames, scaled to `size`, or else to the size of the first."""
    video = VideoFile(path)
    yield from video.read(size)
    for problem in video.problems:
        log.warning("%s", problem)


def read_packets(path: Path) -> Generator[bytes]:
    """The coded pictures, as far as they can be read."""
    if path.is_dir():
        yield from (picture.read_bytes() for _, picture in list_sequence(path))
        return
    with open_video(path) as (container, stream), suppress(av.InvalidDataError):
        yield from (bytes(packet) for packet in container.demux(stream) if packet.size)


@contextmanager
def open_video(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}.")
    try:
        container = av.open(f"file:{path}", options=_OPTIONS, **LENIENT_METADATA)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise OSError(f"cannot read {path}: {error.strerror}.") from None
        raise InputError(
            f"{path} is not a video that can be read: it is another kind of file, or was cut off "
            "before its index was written."
        ) from None
    with container:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams.video if not s.disposition & cover]
        if not streams or streams[0].codec_context is None:
            raise InputError(f"{path} holds no video that can be decoded.")
        limit_size(streams[0], path)
        yield container, streams[0]


def to_text(path: Path | str) -> str:
    """A file's name as text that can be stored, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _seek(
    container: av.container.InputContainer,
    stream: av.VideoStream,
    pictures: Iterator[av.VideoFrame | DeferredPicture],
    pts: int | None,
) -> float | None:
    """Reads up to the picture with that timestamp, and gives its time if it is found."""
    if pts is None or not container.format.name.startswith(SEEKABLE):
        return None
    try:
        container.seek(pts, stream=stream)
    except av.FFmpegError:
        return None
    found = next(dropwhile(lambda p: p.pts is not None and p.pts < pts, pictures), None)
    return get_time(found) if found is not None and found.pts == pts else None


def _take_opening(packets: Iterator[av.Packet]) -> list[av.Packet]:
    taken, size_bytes = [], 0
    with suppress(av.InvalidDataError):
        for packet in packets:
            taken.append(packet)
            size_bytes += packet.size
            if is_opening_over(len(taken), size_bytes):
                break
    return taken


def _correct_fps(stated: float, packets: list[av.Packet]) -> float:
    """Time-lapse files often state an ordinary rate, and only their timestamps are slow."""
    times = [float(p.pts * p.time_base) for p in packets if p.pts is not None and p.time_base]
    step_s = float(np.median(np.diff(sorted(times)))) if len(times) > 1 else 0
    return 1 / step_s if step_s * stated > 2 else stated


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
        self._encoder = encoder = self._stream.codec_context
        encoder.width, encoder.height = (side // 2 * 2 for side in size)
        encoder.pix_fmt, encoder.time_base = "yuv420p", self._TIME_BASE
        # BT.709 throughout (1 in each of H.273's lists). Players guess at untagged colours.
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = 1
        encoder.color_range = ColorRange.MPEG

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._stream.encode())

    def write(self, image: np.ndarray, time_s: float) -> None:
        """`image` is RGB; `time_s` must rise."""
        image = np.ascontiguousarray(image[: self._encoder.height, : self._encoder.width])
        picture = av.VideoFrame.from_ndarray(image, format="rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        picture.pts, picture.time_base = round(time_s / self._TIME_BASE), self._TIME_BASE
        self._container.mux(self._stream.encode(picture))
