"""Which files are one camera's: by their pictures and times, with their names as hints."""

import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from analytics.media.frames import Size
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


@dataclass(eq=False)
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
    families: dict[Hashable, list[Series]] = defaultdict(list)  # each by its last file
    for series in stored:
        insort(families[_find_family(series.last, listed)], series, key=_order_of_last)
    views = Views()
    for clip in sorted(clips, key=lambda clip: (_find_kind(clip), _order_of(clip))):
        family = families[_find_family(clip, listed)]
        nearest = sorted(family, key=lambda s: _count_shared_words(clip, s.last))[::-1]
        parted = None
        for series in nearest[:MOST_COMPARED_SERIES]:
            is_joined, reason = _judge(clip, series, views)
            if is_joined:
                family.remove(series)
                series.add(clip, reason)
                break
            parted = parted or f"Apart from {series.last.path.name}: {reason}."
        else:
            series = Series([clip], clip, parted=parted)
        insort(family, series, key=_order_of_last)
    return [series for family in families.values() for series in family if series.clips]


def sort_files(clips: Sequence[VideoClip]) -> list[VideoClip]:
    """For files that the user says are one camera's, however they are named."""
    if len({_find_kind(clip) for clip in clips}) == 1:
        return sorted(clips, key=_order_of)
    return sorted(clips, key=lambda clip: sort_naturally(clip.path.as_posix()))


def _order_of(file: VideoClip | GoneFile) -> tuple:
    """Comparable among files of one kind."""
    chapter = file.name.number if file.name.is_chapter else None
    return file.start or chapter or (), sort_naturally(file.path.as_posix())


def _order_of_last(series: Series) -> tuple:
    return _order_of(series.last)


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
    last, size = series.last, clip.facts.size
    if objection := _find_objection(clip, last):
        return False, objection
    if isinstance(last, GoneFile):
        before, is_alike = last.size or size, None
    else:
        before, is_alike = last.facts.size, views.match(clip, last)
    is_turned = (size[0] - size[1]) * (before[0] - before[1]) < 0
    # By night and by day, or with the room full and empty, one view may not match itself.
    earlier = (views.match_at_first(clip, other) for other in _spread(series.clips))
    if not is_turned and (is_alike or any(earlier)):
        return True, "the backgrounds match" + ", and the times follow on" * _follows_on(clip, last)
    if not is_same_shape(size, before):
        return False, "the pictures are {}x{} and {}x{}".format(*before, *size)
    if is_alike is False:
        return False, "the backgrounds differ"
    if clip.name.label == last.name.label:
        return True, "the names are alike, and the backgrounds cannot be compared"
    return False, _OTHER_NAMES


def _find_objection(clip: VideoClip, last: VideoClip | GoneFile) -> str | None:
    """What the names and times have against joining them, before any picture is looked at."""
    name = clip.name
    if None not in (name.camera, last.name.camera) and name.camera != last.name.camera:
        return "the names number different cameras"
    if _order_of(clip) <= _order_of(last):
        return "that is already analysed, and this one comes before it"
    if isinstance(last, GoneFile) or not (clip.start and last.start):
        return None
    if name.words == last.name.words:  # an overlap is then a repeat, or a clock that went back
        return None
    has_label, follows_on = name.label == last.name.label, _follows_on(clip, last)
    # A recorder may begin each file a little before the end of the last.
    allowed_s = min(clip.duration_s, last.duration_s) / 2 if has_label else 0
    if not follows_on and -clip.measure_delay(last) > allowed_s:
        return "their times overlap"
    return None if follows_on or _are_akin(name, last.name) else _OTHER_NAMES


def _follows_on(clip: VideoClip, last: VideoClip | GoneFile) -> bool:
    if isinstance(last, GoneFile) or not (clip.start and last.start and clip.start > last.start):
        return False
    return abs(clip.measure_delay(last)) <= max(clip.slack_s, clip.name.precision_s)


def _are_akin(name: Name, other: Name) -> bool:
    """Whether, numbers aside, one's words are among the other's."""
    ours, theirs = (list_words(re.sub(r"\d", "", each.label)) for each in (name, other))
    return ours <= theirs or theirs <= ours


def _spread(clips: Sequence[VideoClip]) -> Sequence[VideoClip]:
    """The last few, ever fewer of those before, and the first."""
    return [*(clips[-(2**power)] for power in range(len(clips).bit_length())), *clips[:1]]
