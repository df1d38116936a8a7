"""What a question is limited to, as users write it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from analytics.errors import QueryError

KINDS = ("formation", "walking", "all")
POSTURES = ("seated", "standing")
READINGS = ("strict", "found", "loose")  # of who is together, where that is doubtful


@dataclass(frozen=True)
class Filters:
    """The command line's options of the same names (docs/queries.md). Empty means no limit."""

    source: Sequence[str] = ()
    start: float | str | datetime | None = None  # an offset or a clock time
    end: float | str | datetime | None = None
    tz: str | None = None
    hours: str | None = None  # "9-12,13:30-17"
    weekdays: str | None = None  # "mon-fri"
    calibration: int | None = None
    person: Sequence[str | int] = ()  # ids, names or roles
    zone: Sequence[str] = ()
    posture: str | None = None
    kind: str = "formation"
    size: int | str | None = None  # 2, "3-5" or "4+"
    min_duration: float | str = 0
    bridge: float | str = 0
    names: Path | str | Literal[False] | None = None  # None takes each run's own, if it has one
    config: Path | str | None = None
    sum_sources: bool = False
    corrections: bool = True
    reading: str = "found"

    def __post_init__(self) -> None:
        for name in "source", "person", "zone":
            value = getattr(self, name)
            listed = [value] if isinstance(value, str | int) else value or ()
            object.__setattr__(self, name, tuple(map(str, listed)))
        for name, choices in ("kind", KINDS), ("posture", POSTURES), ("reading", READINGS):
            value = getattr(self, name)
            if value not in choices and (name, value) != ("posture", None):
                raise QueryError(f"there is no {name} {value!r}: choose from {', '.join(choices)}.")

    @property
    def limits_time(self) -> bool:
        return any(v is not None for v in (self.start, self.end, self.hours, self.weekdays))


def parse_sizes(text: int | str) -> tuple[int, int]:
    """The smallest and largest group size that `text` allows."""
    if found := re.fullmatch(r"(\d{1,6})(?:(\+)|-(\d{1,6}))?", str(text).strip()):
        smallest = int(found[1])
        largest = 10**6 if found[2] else int(found[3] or smallest)
        if largest >= max(smallest, 2):
            return smallest, largest
    raise QueryError(f"{text!r} is not a group size: write 2, 3-5 or 4+.")
