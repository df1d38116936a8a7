"""One correction, and what each action needs."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from analytics.errors import CorrectionError

MOST_NUMBER = 99_999_999  # so that the ids made from it stay within the source's block
MANY = 1000  # tracks on one line; a join compares each two of them


class Needs(NamedTuple):
    fewest_tracks: int
    most_tracks: int
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


_RANGE = ("from_s", "to_s")
ACTIONS = {
    "split_track": Needs(1, 1, ("from_s",)),
    "join_tracks": Needs(2, MANY),
    "swap_tracks": Needs(2, 2, ("from_s",), ("to_s",)),
    "drop_track": Needs(1, MANY, (), _RANGE),
    "drop_time": Needs(0, 0, (), _RANGE),
    "add_episode": Needs(2, MANY, _RANGE, ("kind",)),
    "remove_episode": Needs(0, 0, ("group_id",), _RANGE),
    "split_episode": Needs(0, 0, ("group_id", "from_s"), ("to_s",)),
    "add_member": Needs(1, MANY, ("group_id",), _RANGE),
    "remove_member": Needs(1, MANY, (), _RANGE),
}


@dataclass(frozen=True)
class Correction:
    """One line of a run's corrections.csv. It acts on the result of the lines before it.

    Attributes:
        action: One of `ACTIONS`; docs/corrections.md says what each does.
        tracks: The `person_id`s that it is about.
        group_id: The group that it is about, as `episodes` lists it.
        from_s: The `time_s` from which it holds. None is the start. Without times, it is a frame.
        to_s: The `time_s` before which it ends. None is the end, however long the run grows.
        kind: Of an added episode: "formation", the default, or "walking".
        source: Needed only for `drop_time`, in a run of several sources.
        note: Any text.
        number: Given when it is added. A track or group that it makes has the id 900000000 plus
            this number.
        made: When it was added, in UTC.

    Example:
        >>> Correction("swap_tracks", (3, 5), from_s=83.2, note="they cross at the door")
    """

    action: str
    tracks: Sequence[int] = ()
    group_id: int | None = None
    from_s: float | None = None
    to_s: float | None = None
    kind: str = ""
    source: str = ""
    note: str = ""
    number: int | None = None
    made: str = ""

    def __post_init__(self) -> None:
        tracks = self.tracks if hasattr(self.tracks, "__iter__") else [self.tracks]
        try:
            plain = {
                "tracks": tuple(map(operator.index, tracks)),  # type: ignore[arg-type]
                "group_id": None if self.group_id is None else operator.index(self.group_id),
                "from_s": None if self.from_s is None else float(self.from_s),
                "to_s": None if self.to_s is None else float(self.to_s),
                "note": " ".join(self.note.split()),  # a correction is one line
            }
        except (TypeError, ValueError):
            raise CorrectionError("ids must be whole numbers, and times seconds.") from None
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        self._check_fields()
        self._check_values()

    @property
    def range_s(self) -> tuple[float, float]:
        return (
            -math.inf if self.from_s is None else self.from_s,
            math.inf if self.to_s is None else self.to_s,
        )

    def _check_fields(self) -> None:
        if self.action not in ACTIONS:
            raise CorrectionError(
                f"there is no action {self.action!r}: choose from {', '.join(ACTIONS)}."
            )
        fewest, most, required, optional = ACTIONS[self.action]
        if not fewest <= len(self.tracks) <= most:
            count = f"{fewest} or more" if most == MANY else fewest or "no"
            raise CorrectionError(f"{self.action} takes {count} track{'s' * (count != 1)}.")
        for name in "group_id", *_RANGE, "kind":
            is_given = getattr(self, name) not in (None, "")
            if name in required and not is_given:
                raise CorrectionError(f"{self.action} needs {name}.")
            if is_given and name not in required + optional:
                raise CorrectionError(f"{self.action} takes no {name}: leave it out.")

    def _check_values(self) -> None:
        if len(set(self.tracks)) < len(self.tracks):
            raise CorrectionError("it names one track twice.")
        if not all(math.isfinite(time) for time in (self.from_s, self.to_s) if time is not None):
            raise CorrectionError("a time must be a number of seconds, or be left out.")
        if self.range_s[0] >= self.range_s[1]:
            raise CorrectionError(f"from_s {self.from_s:g} is not before to_s {self.to_s:g}.")
        if self.action == "drop_time" and self.from_s is None and self.to_s is None:
            raise CorrectionError("drop_time needs from_s, to_s or both.")
        if self.kind not in ("", "formation", "walking"):
            raise CorrectionError(f"there is no kind {self.kind!r}: write formation or walking.")
        if self.number is not None and not 0 < self.number <= MOST_NUMBER:
            raise CorrectionError(f"its number must be from 1 to {MOST_NUMBER}.")
