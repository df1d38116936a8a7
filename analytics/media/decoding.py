"""Decoding a file's packets, with a count of what could not be decoded."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np

from analytics.media.deferring import DeferredPicture, GopDecoder, GopReader
from analytics.media.stillness import Gop, mark_still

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
    _is_unreadable: bool = False  # from the last packet read on
    _is_interlaced: bool = False  # a packet may then be half a picture

    @property
    def lost(self) -> int:
        """Frames that the file holds and that gave no picture."""
        is_countable = self.stream.codec_context.name in _ONE_PICTURE_A_PACKET
        held = 0 if self.is_draining else self.stream.codec_context.reorder_depth + 1
        return max(self._unshown - held, 0) if is_countable and not self._is_interlaced else 0

    def decode(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        """`packets` may be of every track."""
        return self._decode_all(self._select(packets))

    def defer(
        self, packets: Iterable[av.Packet], open_codec: Callable[[], av.VideoCodecContext]
    ) -> Iterator[av.VideoFrame | DeferredPicture]:
        """As `decode`, but pictures wait to be asked for, as far as the file is sound."""
        selected = self._select(packets)
        reader = GopReader(self.stream, selected)
        gops = iter(reader)
        if opening := next(gops, None):
            decoder, keyframes = GopDecoder(open_codec()), GopDecoder(open_codec())

            def show_keyframe(gop: Gop) -> np.ndarray | None:
                picture = keyframes.decode(gop[:1], gop[0].pts or 0)
                is_own = picture and picture.pts == gop[0].pts and not picture.is_corrupt
                return picture.to_ndarray(format="rgb24", threads=1) if picture and is_own else None

            first = keyframes.decode(opening[:1], opening[0].pts or 0)
            if first is None or first.interlaced_frame:
                reader.left_over[:0] = opening
            else:
                for gop, is_still in mark_still(chain([opening], gops), show_keyframe):
                    for pts in sorted(packet.pts or 0 for packet in gop):
                        yield DeferredPicture(decoder, gop, pts, is_still, first)
                        self.damaged, decoder.damaged = self.damaged + decoder.damaged, 0
        yield from self._decode_all(chain(reader.left_over, selected))

    def _select(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        try:
            for packet in packets:
                if packet.pts is not None and (tick := packet.time_base):
                    end = packet.pts + (packet.duration or 0)
                    self.end_s = max(self.end_s, end * tick.numerator / tick.denominator)
                if packet.stream.index == self.stream.index:
                    yield packet
        except av.FFmpegError as error:
            if isinstance(error, OSError):  # the disk failed, and the file may be whole
                raise OSError(f"cannot read {self.path}: {error.strerror}.") from None
            self._is_unreadable = True

    def _decode_all(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in packets:
            yield from self._decode(packet)
        if self._is_unreadable:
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
