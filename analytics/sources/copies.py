"""Counting footage once: finding the files that repeat another, or one that the run holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from analytics.errors import MENDABLE
from analytics.media.thumbnails import find_repeats
from analytics.media.video import VideoFile, to_text
from analytics.settings.sources import RecordingSettings
from analytics.sources.identity import StoredFile, StoredFiles, compare_packets, is_like
from analytics.sources.names import Name, list_words, read_name
from analytics.sources.recording import JOIN_WITHIN_S, VideoClip
from analytics.sources.views import Views

_COPY_NUMBER = re.compile(r"\(\d+\)$")  # as browsers and file managers add


@dataclass
class Sifter:
    """`listed` are the files that the user named one by one. `skipped` gains those left out."""

    settings: RecordingSettings
    stored: StoredFiles
    listed: Collection[Path]
    skipped: list[tuple[Path, str]]
    views: Views = field(default_factory=Views)

    def sift(self, clips: Sequence[VideoClip]) -> list[VideoClip]:
        """One file for each piece of footage, with the name and source under which it is stored."""
        kept = self._recognise(self._drop_copies(clips))
        dropped = set()
        for clip, other in _pair_up(kept):
            if clip not in dropped and other not in dropped and self._repeats(clip, other):
                dropped.add(clip)
                self._skip(clip, "the same footage as", other)
        return [clip for clip in kept if clip not in dropped]

    def _drop_copies(self, clips: Sequence[VideoClip]) -> list[VideoClip]:
        """Of files with the same packets, keeps the longest, or else one that has its place."""
        alike: dict[str, list[VideoClip]] = defaultdict(list)
        siblings = Counter((clip.name.folder, clip.name.label) for clip in clips)

        def rank(clip: VideoClip) -> tuple:
            is_new = not self.stored.find_at(clip.path)
            return is_new, not clip.start, -siblings[clip.name.folder, clip.name.label], _rank(clip)

        for clip in sorted(clips, key=rank):
            kept = alike[clip.facts.opening.key]
            for index, other in enumerate(() if self.stored.find_at(clip.path) else kept):
                is_apart = self._are_apart(clip, other.path, other.name)
                if not is_apart and (excess := _measure_excess(clip, other)) is not None:
                    kept[index], copy = (clip, other) if excess > 0 else (other, clip)
                    self._skip(copy, "a copy of", kept[index])
                    break
            else:
                kept.append(clip)
        return [clip for kept in alike.values() for clip in kept]

    def _recognise(self, clips: Sequence[VideoClip]) -> list[VideoClip]:
        found = {clip: here[0] for clip in clips if (here := self.stored.find_at(clip.path))}
        claimed = {stored.file for stored in found.values()}
        for clip in clips:
            alike = [] if clip in found else self.stored.find_like(clip.path, clip.facts.opening)
            for stored in sorted(alike, key=lambda s: Path(s.file).name != clip.path.name):
                if stored.file not in claimed and self._is_stored_as(clip, stored):
                    found[clip] = stored
                    claimed.add(stored.file)
                    break
        return [
            replace(clip, stored_as=found[clip].file, source=found[clip].source)
            if clip in found
            else clip
            for clip in clips
        ]

    def _is_stored_as(self, clip: VideoClip, stored: StoredFile) -> bool:
        """Whether it is that file, moved or copied."""
        path = Path(stored.file)
        if self._are_apart(clip, path, read_name(path, self.settings.name_pattern)):
            # Unless the source's files were all renamed.
            return not path.exists() and not Path(stored.last_of_source).exists()
        try:
            return (
                not path.exists()
                or is_like(clip.path, stored.fingerprint)
                or compare_packets(clip.path, path) is not None
            )
        except MENDABLE:
            return True

    def _are_apart(self, clip: VideoClip, path: Path, name: Name) -> bool:
        """Whether the names say that these are recordings of other times or other cameras.

        A recorder that has lost its signal writes the same file again and again.
        """
        is_timed = bool(clip.name.time and name.time)
        if is_timed and clip.name.time != name.time:
            return True
        ours, theirs = (list_words(_COPY_NUMBER.sub("", p.stem)) for p in (clip.path, path))
        if is_timed and clip.name.is_guess and ours == theirs:  # a folder names the camera
            return clip.path.parent.name != path.parent.name
        if ours <= theirs or theirs <= ours:
            return False
        is_numbered = re.sub(r"\d", "", clip.path.stem) == re.sub(r"\d", "", path.stem)
        is_listed = clip.path in self.listed and path in self.listed
        return is_numbered or is_timed or is_listed

    def _repeats(self, clip: VideoClip, other: VideoClip) -> bool:
        """Whether it is an excerpt of the other, or the same coded again."""
        if clip.stored_as or not self.views.match_at_first(clip, other):
            return False
        offset_s = (clip.start - other.start).total_seconds() if clip.start and other.start else 0
        if self._are_apart(clip, other.path, other.name) and abs(offset_s) <= JOIN_WITHIN_S:
            # One view at one time: a camera's second, smaller stream.
            return bool(clip.start) and clip.facts.size != other.facts.size
        fps, aspect = self.settings.fps, self.settings.pixel_aspect
        videos = VideoFile(other.path, fps, aspect), VideoFile(clip.path, fps, aspect)
        return find_repeats(*videos, offset_s, JOIN_WITHIN_S)[1]

    def _skip(self, clip: VideoClip, relation: str, other: VideoClip) -> None:
        self.skipped.append((clip.path, f"{relation} {to_text(other.path)}"))


def _measure_excess(clip: VideoClip, other: VideoClip) -> int | None:
    """As `compare_packets`, without reading the files where their openings settle it."""
    ours, theirs = clip.facts.opening, other.facts.opening
    if not ours.matches(theirs.fingerprint) and not theirs.matches(ours.fingerprint):
        return None
    if clip.facts.size_bytes == other.facts.size_bytes and is_like(clip.path, other.fingerprint):
        return 0
    return compare_packets(clip.path, other.path)


def _rank(clip: VideoClip) -> tuple:
    """The best of several versions first: stored, large, and with a name that gained nothing."""
    width, height = clip.facts.size
    return not clip.stored_as, not clip.start, -width * height, len(str(clip.path)), clip.path


def _pair_up(clips: Sequence[VideoClip]) -> Iterator[tuple[VideoClip, VideoClip]]:
    """Each file with those of its folder that, by names and lengths, may hold all of it."""
    folders: dict[tuple, list[VideoClip]] = defaultdict(list)
    for clip in clips:
        if clip.facts.duration_s:
            folders[clip.name.folder, clip.start and clip.start.tzinfo, not clip.start].append(clip)
    for (_, _, is_untimed), files in folders.items():
        open_files: list[VideoClip] = []
        for clip in sorted(files, key=lambda clip: clip.start or clip.path.stem):
            if is_untimed:
                open_files = [c for c in open_files if _extends(clip.path.stem, c.path.stem)]
            else:
                open_files = [c for c in open_files if clip.measure_delay(c) < 0]
            for other in open_files:
                better, worse = sorted([clip, other], key=_rank)
                yield from ((a, b) for a, b in [(worse, better), (better, worse)] if _fits(a, b))
            open_files.append(clip)


def _extends(stem: str, other: str) -> bool:
    return stem.startswith(other) and not stem[len(other) :][:1].isalnum()


def _fits(clip: VideoClip, other: VideoClip) -> bool:
    """Whether its time lies within the other's. A short file gets less slack."""
    offset_s = (clip.start - other.start).total_seconds() if clip.start and other.start else 0
    slack_s = min(JOIN_WITHIN_S, clip.duration_s / 4)
    return offset_s >= -slack_s and offset_s + clip.duration_s <= other.duration_s + slack_s
