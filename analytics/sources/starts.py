"""When each file of a recording starts, and how that is known."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo

from analytics.errors import InputError
from analytics.settings.sources import RecordingSettings
from analytics.sources.names import Name
from analytics.sources.recording import JOIN_WITHIN_S, Clip, measure_breaks

_ADVICE = "give --start, or --name-pattern and --time-zone"


def find_starts(
    clips: Sequence[Clip], names: Sequence[Name], settings: RecordingSettings
) -> tuple[list[Clip], str]:
    """The clips with their starts, and a sentence on where those came from."""
    zone = ZoneInfo(settings.time_zone) if settings.time_zone else None
    named = [name.time for name in names if name.time]
    starts: list[datetime | None] = [None] * len(clips)
    if len(named) == len(clips):
        times = _localise(named, zone)
        sentence = f"Start times come from the file names, in {zone or named[0].tzinfo}."
        if settings.start:
            first = _localise([settings.start], zone)[0]
            times = [first + (time - times[0]) for time in times]
            sentence = "The start is as given, and later files follow as their names say."
        elif not times[0].tzinfo:
            sentence = (
                "The file names give the order and the gaps, but timestamps stay empty until "
                "--time-zone says what clock they are on."
            )
        starts = list(times)
    elif settings.start:
        starts[0], sentence = _localise([settings.start], zone)[0], "The start is as given."
    elif settings.name_pattern:
        odd = next(clip for clip, name in zip(clips, names, strict=True) if not name.time)
        raise InputError(f"{odd.path} does not fit the name pattern {settings.name_pattern}.")
    elif settings.container_time != "ignore" and all(clip.facts.created for clip in clips):
        starts, sentence = _read_containers(
            clips, zone if settings.container_time == "local" else None
        )
    else:
        sentence = f"The start is unknown, so timestamps stay empty; to fill them, {_ADVICE}."
    if len(clips) > 1 and not any(starts[1:]):
        sentence += " Each file is taken to start where the one before it ends."
    return [replace(c, start=start) for c, start in zip(clips, starts, strict=True)], sentence


def list_breaks(clips: Sequence[Clip]) -> list[str]:
    """A sentence for each gap and overlap."""
    sentences = []
    for (before, clip), break_s in zip(pairwise(clips), measure_breaks(clips)[1:], strict=True):
        if break_s is None:
            sentences.append(f"There is a gap of unknown length before {clip.path.name}.")
        elif break_s > 0:
            sentences.append(f"There is a gap of {break_s:.0f} s before {clip.path.name}.")
        elif break_s < 0:
            sentences.append(
                f"{clip.path.name} overlaps {before.path.name} by {-break_s:.0f} s, which are "
                "counted twice."
            )
    return sentences


def _read_containers(
    clips: Sequence[Clip], zone: tzinfo | None
) -> tuple[list[datetime | None], str]:
    created = [clip.facts.created.replace(tzinfo=None) for clip in clips if clip.facts.created]
    times = _localise(created, zone or UTC)
    sentence = f"Start times come from inside the files, read as {zone or 'UTC'}."
    if zone is None:
        sentence += (
            " Many cameras write local time there; if yours does, give --container-time local "
            "and --time-zone."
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


def _localise(times: Sequence[datetime], zone: tzinfo | None) -> list[datetime]:
    """In UTC where a zone is known. Of an hour that occurs twice, the first is meant."""
    zoned = [time if time.tzinfo else time.replace(tzinfo=zone) for time in times]
    return [time.astimezone(UTC) if time.tzinfo else time for time in zoned]
