"""Pictures that are decoded only if someone looks at them.

A group of pictures (GOP) runs from one keyframe of the codec to the next. Where a GOP is sound and
refers to no other, its packets say which frames it holds, and when they are shown.
"""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import av

# The types of unit that begin a GOP which refers to no other (IDR), and how to read a unit's type.
_IDR_TYPES = {"h264": {5}, "hevc": {19, 20}}
_TYPE_BITS = {"h264": (0, 0x1F), "hevc": (1, 0x3F)}
_LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}  # in the stream's configuration record
MOST_GOP_BYTES = 32_000_000  # they are held in memory
# Frames that nothing refers to are skipped for this long after a wanted one. Keyframes of the
# analysis are further apart, at up to four a second.
UNWANTED_S = 0.17


class GopReader:
    """Takes sound GOPs from a file's packets. It stops at the first that is not, or the last."""

    def __init__(self, stream: av.VideoStream, packets: Iterator[av.Packet]) -> None:
        self._packets, self._codec = packets, stream.codec_context.name
        record = stream.codec_context.extradata or b""
        at = _LENGTH_SIZE_AT.get(self._codec, len(record))
        # As MP4 and Matroska store them: each unit after its length.
        self._is_readable = len(record) > at and record[0] == 1 and record[at] & 3 == 3
        self.left_over: list[av.Packet] = []  # what was read and not given

    def __iter__(self) -> Iterator[list[av.Packet]]:
        size_bytes = 0
        for packet in self._packets:
            gop, types = self.left_over, self._list_types(packet)
            is_start = packet.is_keyframe and any(t in _IDR_TYPES[self._codec] for t in types)
            if is_start and gop and _is_in_order(gop):
                self.left_over, size_bytes = [packet], packet.size
                yield gop
                continue
            gop.append(packet)
            size_bytes += packet.size
            if not types or is_start != (len(gop) == 1) or size_bytes > MOST_GOP_BYTES:
                return

    def _list_types(self, packet: av.Packet) -> list[int]:
        """Of its units. Empty for a packet that is damaged, or is more than a timed picture."""
        is_odd = packet.is_corrupt or packet.is_discard or packet.has_sidedata("new_extradata")
        if not self._is_readable or is_odd or packet.pts is None or not packet.size:
            return []
        data, (shift, mask), at, types = memoryview(packet), _TYPE_BITS[self._codec], 0, []
        while at + 4 < len(data):
            length, header = int.from_bytes(data[at : at + 4]), data[at + 4]
            if not length or header & 0x80:
                return []
            types.append(header >> shift & mask)
            at += 4 + length
        return types if at == len(data) else []


def _is_in_order(gop: list[av.Packet]) -> bool:
    times = [packet.pts or 0 for packet in gop]
    return min(times) == times[0] and len(set(times)) == len(times)


class GopDecoder:
    """Decodes as much of a GOP as one picture needs. It is quickest when asked in order."""

    def __init__(self, codec: av.VideoCodecContext) -> None:
        self.damaged = 0  # of the packets that it decoded
        self._codec, self._lock = codec, threading.Lock()
        self._gop: list[av.Packet] = []
        self._fed, self._unwanted_s = 0, UNWANTED_S
        self._skipped_after = self._asked = 0  # timestamps
        self._ready: deque[av.VideoFrame] = deque()
        self._latest: av.VideoFrame | None = None

    def decode(self, gop: list[av.Packet], pts: int) -> av.VideoFrame | None:
        """A picture that cannot be decoded gives way to its neighbour."""
        with self._lock:
            if gop is self._gop and self._asked < pts < self._skipped_after:
                self._unwanted_s = 0  # this reader wants more than was thought
            if gop is not self._gop or pts <= self._asked or pts < self._skipped_after:
                self._codec.flush_buffers()
                self._gop, self._fed, self._ready = gop, 0, deque()
            self._asked = pts
            self._skipped_after = pts + int(self._unwanted_s / float(gop[0].time_base or 1))
            while True:
                while self._ready and (self._ready[0].pts or 0) <= pts:
                    self._latest = self._ready.popleft()
                    if self._latest.pts == pts:
                        return self._latest
                if self._ready or self._fed > len(gop):
                    return self._ready[0] if self._ready else self._latest
                self._feed(gop[self._fed] if self._fed < len(gop) else None)

    def _feed(self, packet: av.Packet | None) -> None:
        pts, self._fed = packet.pts or 0 if packet else 0, self._fed + 1
        is_unwanted = pts != self._asked and pts < self._skipped_after
        self._codec.skip_frame = "NONREF" if is_unwanted else "DEFAULT"
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            self.damaged += 1
            return
        self.damaged += any(picture.is_corrupt for picture in pictures)
        self._ready += pictures


@dataclass(eq=False)
class DeferredPicture:
    """Stands in for a picture, with the same timestamps."""

    decoder: GopDecoder
    gop: list[av.Packet]
    pts: int
    is_still: bool  # nothing moves in its GOP
    stand_in: av.VideoFrame  # an earlier picture, for when the whole GOP is lost

    @cached_property
    def picture(self) -> av.VideoFrame:
        return self.decoder.decode(self.gop, self.pts) or self.stand_in

    @property
    def time_s(self) -> float:
        tick = self.gop[0].time_base
        return round(self.pts * tick.numerator / tick.denominator, 6) if tick else 0.0
