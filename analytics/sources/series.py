"""Which files are one camera's: by their pictures and times, with their names as hints."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from analytics.media.video import Size
from analytics.sources.names import Name, list_words, sort_naturally
from analytics.sources.recording import VideoClip
from analytics.sources.views import Views

# Bounds the time for a folder in which every file shows another place.
MOST_COMPARED_SERIES = 16
SAME_SHAPE_WITHIN = 0.02  # 1920x1080 is also coded as 1920x1088
_OTHER_NAMES = "the names differ, and nothing else says that they are one camera's"


@dataclass(frozen=True)
class GoneFile:
    """What a run remembers of a source's last file, once that is deleted."""

    path: Path
    name: Name
    start: datetime | None
    size: Size | None


@dataclass
class Series:
    """One camera's files, in order."""

    clips: list[VideoClip]
    last: VideoClip | GoneFile  # which a new file must come after; it may be none of `clips`
    source: str | None = None  # that the run holds them as
    joined: Counter[str] = field(default_factory=Counter)  # how many files, for each reason
    parted: str | None = None  # why its first file is not of the series most like it

    def add(self, clip: VideoClip, reason: str) -> None:
        if self.clips or self.source:
            self.joined[reason] += 1
        self.clips.append(clip)
        self.last = clip

    def explain(self) -> list[str]:
        lines = [f"Joined ({count}): {reason}." for reason, count in self.joined.items()]
        return [*filter(None, [self.parted]), *lines]


def group_files(
    clips: Sequence[VideoClip], stored: Sequence[Series], listed: Collection[Path]
) -> list[Series]:
    """Adds new files to the run's series or to new ones. `listed` were named one by one."""
    families: dict[Hashable, list[Series]] = defaultdict(list)
    for series in stored:
        families[_find_family(series.last, listed)].append(series)
    views = Views()
    for clip in sorted(clips, key=lambda clip: (_find_kind(clip), order_of(clip))):
        family = families[_find_family(clip, listed)]
        family.sort(key=lambda series: order_of(series.last), reverse=True)
        nearest = sorted(family, key=lambda s: -_count_shared_words(clip, s.last))
        parted = None
        for series in nearest[:MOST_COMPARED_SERIES]:
            is_joined, reason = _judge(clip, series, views)
            if is_joined:
                series.add(clip, reason)
                break
            parted = parted or f"Apart from {series.last.path.name}: {reason}."
        else:
            family.append(Series([clip], clip, parted=parted))
    return [series for family in families.values() for series in family if series.clips]


def sort_files(clips: Sequence[VideoClip]) -> list[VideoClip]:
    """For files that the user says are one camera's, however they are named."""
    if len({_find_kind(clip) for clip in clips}) == 1:
        return sorted(clips, key=order_of)
    return sorted(clips, key=lambda clip: sort_naturally(clip.path.as_posix()))


def order_of(file: VideoClip | GoneFile) -> tuple:
    """Comparable among files of one kind."""
    chapter = file.name.number if file.name.is_chapter else None
    return file.start or chapter or (), sort_naturally(file.path.as_posix())


def is_same_shape(size: Size, other: Size) -> bool:
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= SAME_SHAPE_WITHIN


def _find_kind(file: VideoClip | GoneFile) -> str:
    if file.start:
        return "zoned" if file.start.tzinfo else "timed"
    return "chapter" if file.name.is_chapter else "plain"


def _find_family(file: VideoClip | GoneFile, listed: Collection[Path]) -> Hashable:
    """Files of different families are never joined unasked: nothing says how they follow."""
    name, kind = file.name, _find_kind(file)
    if kind != "plain":
        return kind, name.folder
    is_numbered = name.number and file.path not in listed and not file.path.is_dir()
    return (kind, name.folder, name.label) if is_numbered else file.path


def _count_shared_words(clip: VideoClip, last: VideoClip | GoneFile) -> int:
    return len(clip.name.words & last.name.words) if clip.start else 0


def _judge(clip: VideoClip, series: Series, views: Views) -> tuple[bool, str]:
    """Whether the file carries the series on, and why or why not."""
    last, name = series.last, clip.name
    if None not in (name.camera, last.name.camera) and name.camera != last.name.camera:
        return False, "the names number different cameras"
    if order_of(clip) <= order_of(last):
        return False, "that is already analysed, and this one comes before it"
    size = last.size if isinstance(last, GoneFile) else last.facts.size
    other_size = "the pictures are {}x{} and {}x{}".format(*size or (0, 0), *clip.facts.size)
    has_shape = size is None or is_same_shape(size, clip.facts.size)
    has_label = name.label == last.name.label
    if isinstance(last, GoneFile):
        if not has_shape:
            return False, other_size
        return has_label, "its name carries on from a deleted file" if has_label else _OTHER_NAMES
    follows_on = False
    if clip.start and last.start:
        delay_s = clip.measure_delay(last)
        follows_on = abs(delay_s) <= max(clip.slack_s, name.precision_s)
        has_words = name.words == last.name.words
        if has_words and follows_on and has_shape:
            return True, "the names differ only in their times, which follow on"
        overlap_s = -delay_s if delay_s < 0 and not (follows_on and clip.start > last.start) else 0
        # A recorder may begin each file a little before the end of the last.
        if not has_words and overlap_s > (min(clip.duration_s, last.duration_s) / 2) * has_label:
            return False, "their times overlap"
        if not has_label and not follows_on and not _are_akin(name, last.name):
            return False, _OTHER_NAMES
    is_alike = views.match(clip, last)
    # By night and by day, or with the room full and empty, one view may not match itself.
    earlier = (views.match_at_first(clip, other) for other in _spread(series.clips))
    if is_alike or any(earlier):
        return True, "the backgrounds match" + ", and the times follow on" * follows_on
    if not has_shape:
        return False, other_size
    if is_alike is False:
        return False, "the backgrounds differ"
    if has_label:
        return True, "the names are alike, and the pictures are too dark or blank to compare"
    return False, _OTHER_NAMES


def _are_akin(name: Name, other: Name) -> bool:
    """Whether, numbers aside, one's words are among the other's."""
    ours, theirs = (list_words(re.sub(r"\d", "", each.label)) for each in (name, other))
    return ours <= theirs or theirs <= ours


def _spread(clips: Sequence[VideoClip]) -> Sequence[VideoClip]:
    """The last few, ever fewer of those before, and the first."""
    return [*(clips[-(2**power)] for power in range(len(clips).bit_length())), *clips[:1]]
