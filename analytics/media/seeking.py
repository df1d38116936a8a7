"""Reading a video from a given frame on, exactly, without decoding all that lies before it."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, dropwhile, islice, pairwise

import av

from analytics.media.decoding import Decoder
from analytics.media.frames import Bookmark, Frame, Size, get_time
from analytics.media.tags import BARE_STREAMS, is_mirrored
from analytics.media.video import VideoFile, open_video

SAME_TIME_S = 1e-4  # times are stored to the microsecond
# Formats without an index land near a time, and not on a keyframe. Each try starts earlier.
_LEAD_INS_S = (0, 3, 15, 90)
_MOST_REORDERED = 17  # H.264 and HEVC hold back at most 16 pictures
_MOST_HELD = 5000  # packets between keyframes: minutes of them, in some tens of megabytes


class Seeker:
    """Of one video. `is_whole` says that every packet of it gave a frame."""

    def __init__(self, video: VideoFile, size: Size, is_whole: bool) -> None:
        self._video, self._size, self._is_whole = video, size, is_whole

    def read_from(self, index: int, time_s: float) -> Generator[Frame]:
        """What `VideoFile.read` gives from the frame with this index and time on, or else nothing.

        Only the first frame's time is meant.
        """
        if self._video.path.is_dir():
            yield from self._video.read(self._size, Bookmark(index - 1, time_s, None))
            return
        with open_video(self._video.path) as (container, stream), suppress(av.FFmpegError):
            first = next(self._decode(stream, container.demux(stream)), None)
            if first is None:
                return
            if self._video.fps or container.format.name in BARE_STREAMS:
                pictures = self._count_to(index) if not first.interlaced_frame else iter(())
            else:
                pictures = self._seek(container, stream, first, time_s)
            mirrored = is_mirrored(first)
            for number, picture in enumerate(pictures, index):
                yield Frame(number, time_s, picture, self._size, mirrored)

    def _decode(
        self, stream: av.VideoStream, packets: Iterator[av.Packet]
    ) -> Iterator[av.VideoFrame]:
        return Decoder(self._video.path, stream).decode(packets)

    def _seek(
        self,
        container: av.container.InputContainer,
        stream: av.VideoStream,
        first: av.VideoFrame,
        time_s: float,
    ) -> Iterator[av.VideoFrame]:
        is_avi = container.format.name == "avi"
        began_s = get_time(first, is_avi)
        if began_s is None or not stream.time_base or math.isnan(time_s):
            return
        has_index = is_avi or container.format.name.startswith(("mov", "matroska"))
        if not has_index and not self._has_one_clock:
            return

        def measure_lead_s(picture: av.VideoFrame) -> float:
            return began_s + time_s - (get_time(picture, is_avi) or 0)

        for lead_in_s in _LEAD_INS_S:
            start_s = max(began_s + time_s - lead_in_s, 0)
            container.seek(round(start_s / stream.time_base), stream=stream)
            packets = dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
            pictures = self._decode(stream, packets)
            pictures = dropwhile(lambda picture: measure_lead_s(picture) > SAME_TIME_S, pictures)
            if (found := next(pictures, None)) and measure_lead_s(found) > -SAME_TIME_S:
                yield from chain([found], pictures)
                return

    @cached_property
    def _has_one_clock(self) -> bool:
        """Recorders join streams whose clocks start again, and one time then means two frames."""
        with open_video(self._video.path) as (container, stream):
            ticks = (packet.dts for packet in container.demux(stream) if packet.dts is not None)
            return all(earlier <= later for earlier, later in pairwise(ticks))

    def _count_to(self, index: int) -> Iterator[av.VideoFrame]:
        """Without timestamps, packets are counted up to a keyframe, and decoded from there."""
        if not self._is_whole:
            return
        with open_video(self._video.path) as (container, stream):
            packets = _number(container.demux(stream))
            waiting: list[av.Packet] = []
            for packet in islice(packets, max(index - _MOST_REORDERED, 1)):
                if packet.is_keyframe:
                    waiting.clear()
                waiting.append(packet)
                if len(waiting) > _MOST_HELD:
                    return
            key = waiting[0].pts or 0
            pictures = self._decode(stream, chain(waiting, packets))
            pictures = dropwhile(lambda picture: picture.pts != key, pictures)
            shown = list(islice(pictures, 1 + _MOST_REORDERED))
            # Pictures that are stored after the keyframe and shown before it count before it.
            own = min((picture.pts or 0 for picture in shown[1:]), default=key + 1) - 1
            if shown and own <= index:
                yield from islice(chain(shown, pictures), index - own, None)


def _number(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Each picture then bears its packet's place."""
    count = 0
    for packet in packets:
        if packet.size:
            packet.pts = packet.dts = count
            count += not packet.is_discard
        yield packet
