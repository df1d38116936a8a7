"""Durations, clock times, recurring hours and intervals. Clock values are seconds since 1970."""

import math
import re
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from analytics.durations import DAY_S, parse_duration
from analytics.errors import QueryError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MOST_INTERVALS = 1_000_000  # as many rows as a spreadsheet holds
# Time zones differ from UTC, and change, by whole quarters of an hour.
_QUARTER_S = 900
_FIRST_MONDAY_S = 4 * DAY_S  # Unix time began on a Thursday


def parse_time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise QueryError(f"there is no time zone {name!r}: write one like Europe/Paris.") from None


def parse_moment(value: float | str | datetime, zone: ZoneInfo | None) -> float | datetime:
    """An offset in seconds, or a clock time that knows its offset from UTC."""
    try:
        if isinstance(value, str) and re.match(r"\d{4}-", value):
            value = datetime.fromisoformat(value)
        if not isinstance(value, datetime):
            return parse_duration(value)
    except ValueError:
        raise QueryError(
            f"{value!r} is not a time: write an offset such as 90, 15m or 0:01:30, "
            "or a clock time such as 2030-05-17T09:00."
        ) from None
    if value.tzinfo:
        return value
    if zone is None:
        raise QueryError(f"{value} has no time zone: add one, such as --tz Europe/Paris.")
    moment = value.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise QueryError(
            f"the clocks change at {value} in {zone}, so it comes twice or never: "
            f"give its offset too, as in {moment.isoformat()}."
        )
    return moment


def parse_hours(text: str) -> np.ndarray:
    """Which of a day's minutes lie in ranges such as "9-12,13:30-17" or "22-6"."""
    chosen = np.zeros(1440, bool)
    for part in text.split(","):
        found = re.fullmatch(r"(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?", part.strip())
        numbers = [int(number) for number in found.groups("0")] if found else [0] * 4
        start, end = numbers[0] * 60 + numbers[1], numbers[2] * 60 + numbers[3]
        if start == end or max(start, end) > 1440:
            raise QueryError(f"{text!r} is not a range of hours: write 9-17 or 9-12,13:30-17.")
        chosen[np.arange(start, end if end > start else end + 1440) % 1440] = True
    return chosen


def parse_weekdays(text: str) -> np.ndarray:
    """Which days, from Monday, lie in a list such as "mon-wed,sat"."""
    numbers = {name: day for day, full in enumerate(WEEKDAYS) for name in (full, full[:3])}
    chosen = np.zeros(7, bool)
    for part in text.lower().split(","):
        ends = [name.strip() for name in part.split("-", 1)]
        if not set(ends) <= numbers.keys():
            raise QueryError(f"{text!r} is not a list of weekdays: write mon-fri or sat,sun.")
        first, last = numbers[ends[0]], numbers[ends[-1]]
        chosen[(first + np.arange((last - first) % 7 + 1)) % 7] = True
    return chosen


def to_local(clock_s: np.ndarray, zone: ZoneInfo) -> np.ndarray:
    """What the zone's clocks show, as seconds since the start of a Monday."""
    quarters, places = np.unique(clock_s // _QUARTER_S, return_inverse=True)
    offsets = [datetime.fromtimestamp(q * _QUARTER_S, zone).utcoffset() for q in quarters.tolist()]
    return (
        clock_s
        + np.array([o.total_seconds() if o else 0 for o in offsets])[places]
        - _FIRST_MONDAY_S
    )


def list_edges(start: float, end: float, every_s: float, zone: ZoneInfo | None) -> np.ndarray:
    """Edges of the intervals that cover a span: of offsets, or else round in the zone's time."""
    if every_s <= 0 or (end - start) / every_s > MOST_INTERVALS:
        raise QueryError(f"that makes over {MOST_INTERVALS:,} intervals: choose a longer --every.")
    if zone is None:
        edges = np.arange(start // every_s, end // every_s + 2) * every_s
    elif every_s % 1 or (DAY_S % every_s and every_s % DAY_S) or every_s > 366 * DAY_S:
        raise QueryError("intervals on the clock must divide a day or be whole days: try 15m.")
    else:
        step = math.gcd(int(every_s), _QUARTER_S)
        reach = every_s + 3600 + step
        times = np.arange((start - reach) // step, (end + reach) // step + 1) * step
        local = to_local(times, zone)
        # When the clocks go forward, an interval's round start may be skipped.
        edges = times[1:][(local[1:] % every_s == 0) | (np.diff(local // every_s) > 0)]
    first = np.searchsorted(edges, start, "right") - 1
    # Rounding must not open an interval for the last microsecond.
    return edges[first : max(np.searchsorted(edges, end - 1e-5), first + 1) + 1]
