"""Knowing footage again by its coded pictures, whatever its file's name, header or container."""

import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

# Enough to get past a black or still opening, and quick to read from thousands of files.
OPENING_BYTES = 2**18
OPENING_PACKETS = range(16, 2000)  # at least, and at most


@dataclass(frozen=True, repr=False)
class Opening:
    """Running checksums of a video's first packets. Those of a growing file never change."""

    checksums: array

    @classmethod
    def of(cls, packets: Iterable[bytes]) -> Self:
        checksums, checksum, size = array("L"), 0, 0
        for packet in packets:
            checksum, size = zlib.crc32(packet, checksum), size + len(packet)
            checksums.append(checksum)
            if is_opening_over(len(checksums), size):
                break
        return cls(checksums)

    @property
    def key(self) -> str:
        """The same for every copy, however much of it there is."""
        return f"{self.checksums[0]:08x}"

    @property
    def fingerprint(self) -> str:
        count = max(len(self.checksums) - 1, 1)  # the last packet may be half written
        return f"{self.key}-{count}-{self.checksums[count - 1]:08x}"

    def matches(self, fingerprint: str) -> bool:
        """Whether this is that footage, or more of it."""
        key, count, checksum, *_ = fingerprint.split("-")
        ours = self.checksums[int(count) - 1 : int(count)]
        return key == self.key and list(ours) == [int(checksum, 16)]


def is_opening_over(packets: int, size_bytes: int) -> bool:
    is_enough = size_bytes >= OPENING_BYTES and packets >= OPENING_PACKETS.start
    return is_enough or packets >= OPENING_PACKETS.stop
