"""A camera's files as one stream of frames, on one clock."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, pairwise
from pathlib import Path
from typing import Protocol, TypeVar

from analytics.media.frames import Bookmark, Frame, Size
from analytics.media.thumbnails import find_repeats
from analytics.media.video import VideoFacts, VideoFile, to_text
from analytics.settings.sources import RecordingSettings
from analytics.sources.identity import compute_fingerprint
from analytics.sources.names import Name
from analytics.store.rows import Stamp

JOIN_WITHIN_S = 2.0  # names give whole seconds, and recorders cut at keyframes
# A longer step within a file, as when a recorder waits for motion, was not observed,
LONGEST_STEP_S = 5.0
# unless the video is about that slow: as a whole, or just there.
LONGEST_STEP_FRAMES = 3
SLOWEST_STEP_S = 12.0  # a frame every ten seconds, with a timer's jitter
TYPICAL_BYTES_PER_S = 250_000  # to guess the length of a file that declares none


@dataclass(frozen=True, eq=False)
class VideoClip:
    """One file of a recording."""

    path: Path
    facts: VideoFacts
    name: Name
    start: datetime | None = None  # in UTC; without a zone where the recorder's is unknown
    follows: bool = True  # False after a break of unknown length
    stored_as: str | None = None  # its path when the run began it
    source: str | None = None  # that began it

    @property
    def file(self) -> str:
        return self.stored_as or to_text(self.path)

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.path, self.facts.opening)

    @property
    def duration_s(self) -> float:
        return self.facts.duration_s or self.facts.size_bytes / TYPICAL_BYTES_PER_S

    @property
    def slack_s(self) -> float:
        """How far from the end of a file the next may start, and still carry straight on."""
        return max(JOIN_WITHIN_S, 1 / self.facts.fps)

    def measure_delay(self, earlier: "VideoClip") -> float:
        """Seconds from that one's end to this one's start. Both must have starts."""
        assert self.start and earlier.start
        return (self.start - earlier.start).total_seconds() - (earlier.facts.duration_s or 0)


@dataclass(frozen=True)
class Place:
    """The last frame read. A run carries on from here."""

    stamp: Stamp
    bookmark: Bookmark
    file_start_s: float  # the source's time at the file's first frame
    origin: datetime | None  # the clock's time where `time_s` is 0
    step_s: float


def read_recording(
    clips: Sequence[VideoClip],
    settings: RecordingSettings,
    size: Size,
    place: Place | None,
    note: Callable[[str], None],
) -> Generator[tuple[Frame, Place]]:
    """The frames after `place`. `note` is told of damage."""
    return stamp_frames(clips, settings, size, place, note, lambda video: video)


class Timed(Protocol):
    @property
    def bookmark(self) -> Bookmark: ...


Read_co = TypeVar("Read_co", bound=Timed, covariant=True)


class Reader(Protocol[Read_co]):
    """A `VideoFile`, or something that has read one already."""

    problems: list[str]
    ended_early: bool

    def read(self, size: Size, after: Bookmark | None) -> Generator[Read_co]: ...


def stamp_frames(
    clips: Sequence[VideoClip],
    settings: RecordingSettings,
    size: Size,
    place: Place | None,
    note: Callable[[str], None],
    open_reader: Callable[[VideoFile], Reader[Read_co]],
) -> Generator[tuple[Read_co, Place]]:
    was_cut_short, path = False, Path(place.stamp.file or "") if place else None
    for clip in clips:
        file = clip.file
        video = VideoFile(clip.path, settings.fps, settings.pixel_aspect, is_lazy=True)
        is_gap: bool | None = None  # known here for a file's first frame only
        after: Bookmark | None
        if place is not None and place.stamp.file == file:
            after, start_s, origin = place.bookmark, place.file_start_s, place.origin
        else:
            after = _find_repeats(path, place, video, clip) if path and place else None
            skipped_s = after.time_s + 1 / clip.facts.fps if after else 0
            start_s, origin, is_gap = _join(place, clip, skipped_s, was_cut_short)
            if after:
                note(f"The first {skipped_s:.1f} s of {file} are repeats, and count once.")
        with _reading(reader := open_reader(video), size, after, note) as frames:
            for frame, following in pairwise(chain(frames, [None])):
                assert frame is not None
                step_s = 1 / clip.facts.fps
                if place is not None and is_gap is None:
                    is_gap, step_s = _judge_step(place, frame, following, step_s)
                time_s = round(start_s + frame.bookmark.time_s, 6)
                timestamp = origin + timedelta(seconds=time_s) if origin and origin.tzinfo else None
                number = place.stamp.frame + 1 if place else 0
                stamp = Stamp(number, time_s, timestamp, file, frame.bookmark.index, bool(is_gap))
                place, is_gap = Place(stamp, frame.bookmark, start_s, origin, step_s), None
                yield frame, place
        was_cut_short, path = reader.ended_early, clip.path


@contextmanager
def _reading(
    video: Reader[Read_co], size: Size, after: Bookmark | None, note: Callable[[str], None]
) -> Iterator[Iterator[Read_co]]:
    """Tells of the damage that was met, however far the frames are read."""
    try:
        with closing(video.read(size, after)) as frames:
            yield frames
    finally:
        for problem in video.problems:
            note(to_text(problem))


def _judge_step(
    last: Place, frame: Timed, following: Timed | None, usual_s: float
) -> tuple[bool, float]:
    """Whether a gap comes before the frame, and for how long the frame is taken to last."""
    time_s = frame.bookmark.time_s
    step_s = time_s - last.bookmark.time_s
    beside_s = max(last.step_s, following.bookmark.time_s - time_s if following else 0)
    is_slow_here = step_s <= min(SLOWEST_STEP_S, LONGEST_STEP_FRAMES * beside_s)
    if step_s > max(LONGEST_STEP_S, LONGEST_STEP_FRAMES * usual_s) and not is_slow_here:
        return True, usual_s
    is_usual = 1 / LONGEST_STEP_FRAMES < step_s / usual_s < LONGEST_STEP_FRAMES
    return False, usual_s if is_usual else step_s


def _find_repeats(path: Path, last: Place, video: VideoFile, clip: VideoClip) -> Bookmark | None:
    """Where times overlap, only the pictures tell repeated footage from a clock that went back."""
    if not (clip.start and last.origin) or bool(clip.start.tzinfo) != bool(last.origin.tzinfo):
        return None
    offset_s = (clip.start - last.origin).total_seconds() - last.file_start_s
    # Under a second, an overlap is the rounding of the names.
    if last.bookmark.time_s + last.step_s - offset_s < max(1, last.step_s) or not path.exists():
        return None
    earlier, later = (VideoFile(each, video.fps, video.pixel_aspect) for each in (path, video.path))
    return find_repeats(earlier, later, offset_s, clip.slack_s)[0]


def _join(
    last: Place | None, clip: VideoClip, skipped_s: float, was_cut_short: bool
) -> tuple[float, datetime | None, bool]:
    """The source's time at the clip's start, the clock's origin, and whether a gap comes first."""
    if last is None:
        return 0.0, clip.start, False
    start_s = last.file_start_s + last.bookmark.time_s + last.step_s - skipped_s
    if clip.start is None:
        is_gap = was_cut_short or not clip.follows
        return start_s, None if is_gap else last.origin, is_gap
    origin = clip.start - timedelta(seconds=start_s)
    if last.origin is None or bool(last.origin.tzinfo) != bool(origin.tzinfo):
        return start_s, origin, was_cut_short or not clip.follows
    late_s = (origin - last.origin).total_seconds()
    if late_s > max(clip.slack_s, last.step_s):
        return start_s + late_s, last.origin, True
    # Where the clock went back `time_s` must still rise, so only the timestamps follow it.
    return start_s, origin if late_s < -clip.slack_s else last.origin, not clip.follows


def measure_breaks(clips: Sequence[VideoClip]) -> list[float | None]:
    """The declared gap (or, below 0, overlap) before each clip. None: of unknown length."""
    breaks: list[float | None] = []
    end: datetime | None = None
    for clip in clips:
        if clip.start is None or end is None:
            breaks.append(0.0 if clip.follows else None)
        else:
            late_s = (clip.start - end).total_seconds()
            breaks.append(late_s if abs(late_s) > clip.slack_s else 0.0)
        start, duration_s = clip.start or (end if clip.follows else None), clip.facts.duration_s
        end = start + timedelta(seconds=duration_s) if start and duration_s else None
    return breaks
