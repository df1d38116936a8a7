"""When each file of a recording starts, and how that is known."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from operator import itemgetter
from statistics import median
from zoneinfo import ZoneInfo

from analytics.errors import InputError
from analytics.settings.sources import RecordingSettings
from analytics.sources.names import Name, read_without_time
from analytics.sources.recording import JOIN_WITHIN_S, VideoClip, measure_breaks

# How the sentences on a source's start begin, in stored runs too.
START_NOTES = "Start times come", "The start is", "The file says that it starts"
_ADVICE = "give --start, or --name-pattern and --time-zone"


def read_named_starts(clips: Sequence[VideoClip], settings: RecordingSettings) -> list[VideoClip]:
    """The clips with the starts that their names give: in UTC, where the zone is known."""
    alike: dict[tuple, list[VideoClip]] = defaultdict(list)
    for clip in clips:
        name = clip.name
        alike[name.folder, name.label, name.time and bool(name.time.tzinfo)].append(clip)
    started = []
    for (_, _, is_zoned), files in alike.items():
        if is_zoned is None:
            started += files
        elif _are_counters(files):
            started += [replace(clip, name=read_without_time(clip.path)) for clip in files]
        else:
            started += _place_in_zone(files, get_zone(settings))
    return started


def find_starts(
    clips: Sequence[VideoClip], settings: RecordingSettings, first: Name
) -> tuple[list[VideoClip], str]:
    """One camera's clips with their starts, and a sentence on where those came from.

    `first` is the name of the source's first file, which may have been deleted since.
    """
    zone = get_zone(settings)
    given = settings.start_utc
    named = [clip.start for clip in clips if clip.start]
    starts: list[datetime | None] = [None] * len(clips)
    if len(named) == len(clips) and len({bool(time.tzinfo) for time in named}) == 1:
        times, zones = _close_up(clips, named), [c.name.time.tzinfo for c in clips if c.name.time]
        sentence = f"Start times come from the file names, in {zones[0] or zone}."
        if given:
            zero = localise([first.time], zone)[0] if first.time else times[0]
            times = [given + (time - zero) for time in times]
            sentence = "The start is as given, and later files follow as their names say."
        elif not times[0].tzinfo:
            sentence = (
                "The file names give the order and the gaps, but timestamps stay empty until "
                "--time-zone says what clock they are on."
            )
        starts = list(times)
    elif given:
        starts[0], sentence = given if clips[0].name == first else None, "The start is as given."
    elif settings.name_pattern and len(named) < len(clips):
        odd = next(clip for clip in clips if not clip.start)
        raise InputError(f"{odd.path} does not fit the name pattern {settings.name_pattern}.")
    elif settings.container_time != "ignore" and all(clip.facts.created for clip in clips):
        starts, sentence = _read_containers(clips, settings)
    else:
        sentence = f"The start is unknown, so timestamps stay empty; to fill them, {_ADVICE}."
    if len(clips) > 1 and not any(starts[1:]):
        sentence += " Each file is taken to start where the one before it ends."
    return [replace(c, start=start) for c, start in zip(clips, starts, strict=True)], sentence


def list_breaks(clips: Sequence[VideoClip]) -> list[str]:
    """A sentence for each gap and overlap."""
    sentences = []
    for (before, clip), break_s in zip(pairwise(clips), measure_breaks(clips)[1:], strict=True):
        if break_s is None:
            sentences.append(f"There is a gap of unknown length before {clip.path.name}.")
        elif break_s > 0:
            sentences.append(f"There is a gap of {break_s:.0f} s before {clip.path.name}.")
        elif break_s < 0:
            sentences.append(
                f"{clip.path.name} overlaps {before.path.name} by {-break_s:.0f} s. Pictures that "
                "repeat count once; if none do, the timestamps go back with the recorder's clock."
            )
    return sentences


def get_zone(settings: RecordingSettings) -> ZoneInfo | None:
    return ZoneInfo(settings.time_zone) if settings.time_zone else None


def _are_counters(clips: Sequence[VideoClip]) -> bool:
    """Numbers in a dated folder are no times if by them each file begins early in the last."""
    times = sorted({clip.name.time for clip in clips if clip.name.is_guess and clip.name.time})
    steps_s = [(later - earlier).total_seconds() for earlier, later in pairwise(times)]
    return bool(steps_s) and median(steps_s) < median(c.facts.duration_s or 0 for c in clips) / 2


def _place_in_zone(clips: Sequence[VideoClip], zone: tzinfo | None) -> list[VideoClip]:
    """Of an hour that occurs twice, a file is in the first, unless another file fills that."""
    placed, last = [], None
    for time, clip in sorted(((c.name.time, c) for c in clips if c.name.time), key=itemgetter(0)):
        first, second = localise([time, time.replace(fold=1)], zone)
        clip = replace(clip, start=first)
        if second > first and last and clip.measure_delay(last) < -clip.slack_s:
            clip = replace(clip, start=second)
        else:
            last = clip
        placed.append(clip)
    return placed


def _close_up(clips: Sequence[VideoClip], times: Sequence[datetime]) -> list[datetime]:
    """A name without seconds is right if the file before ends within its minute."""
    closed = [times[0]]
    for (before, clip), time in zip(pairwise(clips), times[1:], strict=True):
        end = closed[-1] + timedelta(seconds=before.facts.duration_s or 0)
        is_within = (
            clip.name.precision_s > 1 and (end - time).total_seconds() < clip.name.precision_s
        )
        closed.append(max(time, end) if is_within else time)
    return closed


def _read_containers(
    clips: Sequence[VideoClip], settings: RecordingSettings
) -> tuple[list[datetime | None], str]:
    created = [clip.facts.created for clip in clips if clip.facts.created]
    is_known = settings.container_time == "auto" and all(time.tzinfo for time in created)
    zone = {"local": get_zone(settings), "utc": UTC}.get(settings.container_time)
    if zone or is_known:
        # An offset other than 0 was written on purpose.
        times = localise(
            [t if t.utcoffset() else t.replace(tzinfo=zone or UTC) for t in created], UTC
        )
        sentence = f"Start times come from inside the files, read as {zone or 'UTC'}."
    else:
        times = [time.replace(tzinfo=None) for time in created]
        sentence = (
            f"The file says that it starts at {times[0]:%Y-%m-%d %H:%M}, but not on what clock, so "
            "timestamps stay empty: give --container-time local with --time-zone if that was the "
            "local time, or else --container-time utc."
        )
    starts: list[datetime | None] = [times[0]]
    end = times[0] + timedelta(seconds=clips[0].facts.duration_s or 0)
    for clip, time in zip(clips[1:], times[1:], strict=True):
        # Chapters often all bear the time of the first.
        is_overlap = time < end - timedelta(seconds=JOIN_WITHIN_S)
        starts.append(None if is_overlap else time)
        end = (end if is_overlap else time) + timedelta(seconds=clip.facts.duration_s or 0)
    if None in starts:
        sentence += (
            f" Those of {starts.count(None)} files overlap the file before, and are not used."
        )
    return starts, sentence


def localise(times: Sequence[datetime], zone: tzinfo | None) -> list[datetime]:
    """In UTC where a zone is known."""
    zoned = [time if time.tzinfo else time.replace(tzinfo=zone) for time in times]
    return [time.astimezone(UTC) if time.tzinfo else time for time in zoned]
