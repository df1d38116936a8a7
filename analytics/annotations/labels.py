"""Labels that change over time, such as the person whom a stored track shows."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

# Times from other tools are rounded to milliseconds, which must not move them past a frame.
ROUNDING_S = 0.0005
AS_STORED = -(2**62)  # the label of someone who is in whichever group the stored rows say


class Span(NamedTuple):
    """A stored id has this label in the frames with `from_s` <= `time_s` < `to_s`."""

    stored_id: int
    from_s: float
    to_s: float
    label: int | None
    x_m: float = math.nan
    y_m: float = math.nan

    def clip(self, from_s: float, to_s: float) -> "Span":
        return self._replace(from_s=max(self.from_s, from_s), to_s=min(self.to_s, to_s))

    @property
    def is_empty(self) -> bool:
        return self.from_s >= self.to_s


class Labels:
    """`start` gives the one span that a stored id has before any change, or None if unknown."""

    def __init__(self, start: Callable[[int], Span | None]) -> None:
        self._start = start
        self.changed: dict[int, list[Span]] = {}
        self._holders: dict[int | None, set[int]] = defaultdict(set)

    def of(self, stored_id: int) -> list[Span]:
        if stored_id in self.changed:
            return self.changed[stored_id]
        return [span] if (span := self._start(stored_id)) else []

    def find(self, label: int, from_s: float = -math.inf, to_s: float = math.inf) -> list[Span]:
        """The parts of a time range in which any stored id has this label, earliest first."""
        spans = (span for i in sorted({label, *self._holders[label]}) for span in self.of(i))
        found = clip_all((span for span in spans if span.label == label), from_s, to_s)
        return sorted(found, key=lambda span: span.from_s)

    def assign(self, spans: Iterable[Span]) -> None:
        for new in spans:
            old = self.of(new.stored_id)
            before, after = clip_all(old, -math.inf, new.from_s), clip_all(old, new.to_s, math.inf)
            self.changed[new.stored_id] = [*before, new, *after]
            self._holders[new.label].add(new.stored_id)

    def __iter__(self) -> Iterator[Span]:
        """Every span of the ids that have changed."""
        return (span for spans in self.changed.values() for span in spans)


def clip_all(spans: Iterable[Span], from_s: float, to_s: float) -> list[Span]:
    return [span.clip(from_s, to_s) for span in spans if span.from_s < to_s and from_s < span.to_s]


def relabel(spans: Iterable[Span], label: int | None) -> list[Span]:
    return [span._replace(label=label) for span in spans]


def round_range(from_s: float, to_s: float) -> tuple[float, float]:
    """A range as users give it, widened at its start and narrowed at its end by the rounding."""
    return from_s - ROUNDING_S, to_s - ROUNDING_S


def cover(stored_id: int, first_s: float, last_s: float, label: int | None) -> Span:
    """The span that just holds the frames at these two times."""
    return Span(stored_id, first_s, math.nextafter(last_s, math.inf), label)
