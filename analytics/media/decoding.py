"""Decoding a file's packets, with a count of what could not be decoded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av

# Their decoders pass over pictures in silence. Other codecs have packets that show nothing.
_ONE_PICTURE_A_PACKET = {"h264", "hevc"}


@dataclass
class Decoder:
    path: Path
    stream: av.VideoStream
    counted_from: int | None = None  # after a seek, earlier pictures may lack their references
    damaged: int = 0  # packets
    end_s: float = 0.0  # of the track that lasts longest, on the file's own clock
    is_broken_off: bool = False
    is_draining: bool = False  # no packet is left, only pictures that were held back to reorder
    _unshown: int = 0
    _is_interlaced: bool = False  # a packet may then be half a picture

    @property
    def lost(self) -> int:
        """Frames that the file holds and that gave no picture."""
        is_countable = self.stream.codec_context.name in _ONE_PICTURE_A_PACKET
        held = 0 if self.is_draining else self.stream.codec_context.reorder_depth + 1
        return max(self._unshown - held, 0) if is_countable and not self._is_interlaced else 0

    def decode(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        """`packets` may be of every track."""
        try:
            for packet in packets:
                if packet.pts is not None and packet.time_base:
                    end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self.end_s = max(self.end_s, end_s)
                if packet.stream.index == self.stream.index:
                    yield from self._decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, OSError):  # the disk failed, and the file may be whole
                raise OSError(f"cannot read {self.path}: {error.strerror}.") from None
            self.is_broken_off = self.is_draining = True
            yield from self._count(self.stream.decode(None))

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        self.is_draining = not packet.size
        self._unshown += bool(packet.size and not packet.is_discard and self._counts(packet.pts))
        try:
            pictures = self.stream.decode(packet)
        except av.FFmpegError:
            self.damaged += 1
            return []
        self.damaged += packet.is_corrupt or any(picture.is_corrupt for picture in pictures)
        return self._count(pictures)

    def _count(self, pictures: list[av.VideoFrame]) -> list[av.VideoFrame]:
        self._unshown -= sum(self._counts(picture.pts) for picture in pictures)
        self._is_interlaced |= any(picture.interlaced_frame for picture in pictures)
        return pictures

    def _counts(self, pts: int | None) -> bool:
        return self.counted_from is None or pts is None or pts >= self.counted_from
