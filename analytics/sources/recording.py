"""A camera's files as one stream of frames, on one clock."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from analytics.media.video import Bookmark, Frame, Size, VideoFacts, VideoFile, to_text
from analytics.settings.sources import RecordingSettings
from analytics.store.rows import Stamp

# Names give whole seconds, and recorders cut at keyframes.
JOIN_WITHIN_S = 2.0
# A longer step within a file, as when a recorder waits for motion, was not observed.
LONGEST_STEP_S = 5.0
LONGEST_STEP_FRAMES = 3
TYPICAL_BYTES_PER_S = 250_000  # to guess the length of a file that declares none


@dataclass(frozen=True)
class Clip:
    """One file of a recording."""

    path: Path
    facts: VideoFacts
    start: datetime | None = None  # in UTC; without a zone where the recorder's is unknown
    follows: bool = True  # False after a break of unknown length
    stored_as: str | None = None  # its path when the run began it

    @property
    def file(self) -> str:
        return self.stored_as or to_text(self.path)

    @property
    def duration_s(self) -> float:
        return self.facts.duration_s or self.path.stat().st_size / TYPICAL_BYTES_PER_S


@dataclass(frozen=True)
class Place:
    """The last frame read. A run carries on from here."""

    stamp: Stamp
    bookmark: Bookmark
    file_start_s: float  # the source's time at the file's first frame
    origin: datetime | None  # the clock's time where `time_s` is 0
    step_s: float


def read_recording(
    clips: Sequence[Clip],
    settings: RecordingSettings,
    size: Size,
    place: Place | None,
    note: Callable[[str], None],
) -> Generator[tuple[Frame, Place]]:
    """The frames after `place`. `note` is told of damage."""
    was_cut_short = False
    for clip in clips:
        file, step_s = clip.file, 1 / clip.facts.fps
        if place is not None and place.stamp.file == file:
            after, start_s, origin, is_gap = place.bookmark, place.file_start_s, place.origin, False
        else:
            after = None
            start_s, origin, is_gap = _join(place, clip, was_cut_short)
        longest_step_s = max(LONGEST_STEP_S, LONGEST_STEP_FRAMES * step_s)
        video = VideoFile(clip.path, settings.fps, settings.pixel_aspect)
        for frame in video.read(size, after):
            time_s = round(start_s + frame.time_s, 6)
            if place is not None and frame.index:
                is_gap = frame.time_s - place.bookmark.time_s > longest_step_s
            timestamp = origin + timedelta(seconds=time_s) if origin and origin.tzinfo else None
            number = place.stamp.frame + 1 if place else 0
            stamp = Stamp(number, time_s, timestamp, file, frame.index, is_gap)
            place = Place(stamp, frame.bookmark, start_s, origin, step_s)
            yield frame, place
        was_cut_short = video.ended_early
        for problem in video.problems:
            note(to_text(problem))


def _join(
    last: Place | None, clip: Clip, was_cut_short: bool
) -> tuple[float, datetime | None, bool]:
    """The source's time at the clip's start, the clock's origin, and whether a gap comes first."""
    if last is None:
        return 0.0, clip.start, False
    end_s = last.file_start_s + last.bookmark.time_s + last.step_s
    if clip.start is None:
        is_gap = was_cut_short or not clip.follows
        return end_s, None if is_gap else last.origin, is_gap
    origin = clip.start - timedelta(seconds=end_s)
    if last.origin is None or bool(last.origin.tzinfo) != bool(origin.tzinfo):
        return end_s, origin, was_cut_short or not clip.follows
    late_s = (origin - last.origin).total_seconds()
    if late_s > JOIN_WITHIN_S:
        return end_s + late_s, last.origin, True
    # In an overlap `time_s` must still rise, so only the timestamps go back.
    return end_s, origin if late_s < -JOIN_WITHIN_S else last.origin, not clip.follows


def measure_breaks(clips: Sequence[Clip]) -> list[float | None]:
    """The declared gap (or, below 0, overlap) before each clip. None: of unknown length."""
    breaks: list[float | None] = []
    end: datetime | None = None
    for clip in clips:
        if clip.start is None or end is None:
            breaks.append(0.0 if clip.follows else None)
        else:
            late_s = (clip.start - end).total_seconds()
            breaks.append(late_s if abs(late_s) > JOIN_WITHIN_S else 0.0)
        start, duration_s = clip.start or (end if clip.follows else None), clip.facts.duration_s
        end = start + timedelta(seconds=duration_s) if start and duration_s else None
    return breaks
