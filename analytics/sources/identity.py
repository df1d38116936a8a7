"""Whether a file holds footage that a run, or another file, already has."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from analytics.errors import InputError
from analytics.media.fingerprint import Opening
from analytics.media.sequence import list_sequence
from analytics.media.video import read_packets, to_text
from analytics.store.info import SourceInfo

FIRST_FORMAT_BYTES = 2**16  # the first runs' fingerprints are a hash of this much of a file
SAMPLE_BYTES = 2**12  # one block of a disk
# Late in the file, but before the index or the part that a recorder has yet to finish.
SAMPLE_AT = 0.8


@dataclass(frozen=True)
class StoredFile:
    """A file that a source has begun."""

    source: str
    file: str
    fingerprint: str
    last_of_source: str


class StoredFiles:
    """The files of some sources, to be looked up by path or by footage."""

    def __init__(self, sources: Iterable[SourceInfo]) -> None:
        self._by_path: dict[str, list[StoredFile]] = defaultdict(list)
        self._by_key: dict[str, list[StoredFile]] = defaultdict(list)
        self._has_first_format = False
        for info in sources:
            for file, fingerprint in zip(info.files, info.fingerprints, strict=False):
                stored = StoredFile(info.name, file, fingerprint, info.files[-1])
                self._by_path[file].append(stored)
                self._by_key[fingerprint.split("-")[0]].append(stored)
                self._has_first_format |= "-" not in fingerprint

    def find_at(self, path: Path) -> list[StoredFile]:
        return self._by_path.get(to_text(path), [])

    def find_like(self, path: Path, opening: Opening) -> Iterator[StoredFile]:
        """Those that open as this file does, wherever they were."""
        alike = self._by_key.get(opening.key, [])
        yield from (stored for stored in alike if opening.matches(stored.fingerprint))
        if self._has_first_format and path.is_file():
            yield from self._by_key.get(_hash_first_bytes(path), [])


def compute_fingerprint(path: Path, opening: Opening) -> str:
    """Its opening, and a sample from further on. Both hold while a recorder adds to the file."""
    length = len(list_sequence(path)) if path.is_dir() else path.stat().st_size
    place = int(length * SAMPLE_AT)
    return f"{opening.fingerprint}-{place}-{_sample(path, place)}"


def opens_as(path: Path, opening: Opening, fingerprint: str) -> bool:
    if "-" in fingerprint:
        return opening.matches(fingerprint)
    return path.is_file() and _hash_first_bytes(path) == fingerprint


def is_as_analysed(path: Path, file: str, info: SourceInfo) -> bool:
    """Whether `path` holds what the source analysed as `file`, one of `info.files`.

    It may have been moved, or added to by its recorder. False if it is missing, and if the run
    has no fingerprint of it.
    """
    fingerprint = dict(zip(info.files, info.fingerprints, strict=False)).get(file)
    if fingerprint is None or not path.exists():
        return False
    try:
        with closing(read_packets(path)) as packets:
            opening = Opening.of(packets)
    except InputError:
        return False
    is_video = bool(opening.checksums)
    return is_video and opens_as(path, opening, fingerprint) and is_like(path, fingerprint)


def is_like(path: Path, fingerprint: str) -> bool:
    """Whether it has the fingerprint's sample of bytes."""
    if "-" not in fingerprint:
        return path.is_file() and _hash_first_bytes(path) == fingerprint
    place, sample = fingerprint.split("-")[3:]
    return _sample(path, int(place)) == sample


def compare_packets(one: Path, other: Path) -> int | None:
    """How many more the first has, if the shorter's are the longer's first. Reads both files."""
    excess, differed = 0, False
    with closing(read_packets(one)) as ones, closing(read_packets(other)) as others:
        for ours, theirs in zip_longest(ones, others):
            if ours is None or theirs is None:
                excess += 1 if theirs is None else -1
            elif differed:  # only the shorter's last may, being half written
                return None
            else:
                differed = ours != theirs
    return excess


def _sample(path: Path, place: int) -> str:
    if path.is_dir():
        content = b"".join(p.read_bytes() for _, p in list_sequence(path)[place : place + 1])
    else:
        with path.open("rb") as file:
            file.seek(place)
            content = file.read(min(SAMPLE_BYTES, place // 8))  # no more than a small file had
    return f"{zlib.crc32(content):08x}"


def _hash_first_bytes(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(FIRST_FORMAT_BYTES)).hexdigest()[:16]
