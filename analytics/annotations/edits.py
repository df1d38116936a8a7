"""What a source's corrections add up to: new labels for its stored ids, over spans of time.

Episodes are edited by stored id, so they stay with the bodies that were meant when tracks are
later split or swapped. They are edited last, so that groups found again never overrule a person.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import combinations, product

from analytics.annotations.correction import Correction
from analytics.annotations.labels import (
    AS_STORED,
    Labels,
    Span,
    clip_all,
    cover,
    relabel,
    round_range,
)
from analytics.annotations.lookups import Lookups
from analytics.annotations.regrouping import Regrouper
from analytics.errors import CorrectionError
from analytics.store.info import NEW_IDS
from analytics.store.source_rows import Lifetimes, SourceRows

Step = Callable[[], None]


class Edits:
    def __init__(self, source: SourceRows) -> None:
        self.source = source
        self.tracks = Labels(partial(self._start, "people"))  # the person_id, or None if dropped
        self.groups = Labels(partial(self._start, "groups"))  # the group_id, or None if removed
        # For each stored track, the group_id that it was put in, or None where it was taken out.
        self.members = Labels(lambda i: Span(i, -math.inf, math.inf, AS_STORED))
        self.dropped: list[tuple[float, float]] = []  # times
        self.walking: set[int] = set()  # the new groups that are no formations
        self.split_off: set[int] = set()  # the groups that carry on no earlier episode
        self.joined: dict[int, int] = {}  # tracks that became part of another
        self.new_ids: dict[int | None, int] = {}  # by the correction's number
        self._lifetimes: dict[str, Lifetimes] = {}

    @property
    def changes_groups(self) -> bool:
        return bool(self.tracks.changed or self.groups.changed or self.members.changed)

    def _start(self, table: str, stored_id: int) -> Span | None:
        if table not in self._lifetimes:
            self._lifetimes[table] = self.source.find_lifetimes(table)
        life = self._lifetimes[table].get(stored_id)
        return cover(stored_id, life[0], life[1], stored_id) if life else None


def apply_corrections(
    source: SourceRows, corrections: Sequence[Correction], lookups: Lookups
) -> tuple[Edits, dict[int | None, str]]:
    """The edits, and by its number why each refused correction was refused."""
    editor = _Editor(source, lookups)
    problems: dict[int | None, str] = {}
    put_off: list[tuple[Correction, Step]] = []
    for correction in corrections:
        with _noting_refusal(correction, problems):
            if step := getattr(editor, correction.action)(correction):
                put_off.append((correction, step))
    editor.edits.members.assign(editor.regrouper.members)
    editor.edits.walking |= editor.regrouper.walking
    for correction, step in put_off:
        with _noting_refusal(correction, problems):
            step()
    return editor.edits, problems


@contextmanager
def _noting_refusal(correction: Correction, problems: dict[int | None, str]) -> Iterator[None]:
    try:
        yield
    except CorrectionError as error:
        problems[correction.number] = str(error)


class _Editor:
    """A method for each action. It changes nothing before it is sure not to refuse.

    An action on episodes only looks its tracks up, and returns the rest as a step to take later.
    """

    def __init__(self, source: SourceRows, lookups: Lookups) -> None:
        self.edits = Edits(source)
        self._lookups = lookups
        self.regrouper = Regrouper(source, lookups, self.edits.tracks)

    def split_track(self, correction: Correction) -> None:
        [track], (at_s, _) = correction.tracks, round_range(*correction.range_s)
        [spans] = self._find_tracks(correction)
        if not self.edits.tracks.find(track, to_s=at_s):
            raise CorrectionError(f"track {track} is not seen before {correction.from_s:.10g} s.")
        # A split says nothing new about who was with whom.
        self.regrouper.change_tracks(relabel(spans, self._make_id(correction)), [])

    def join_tracks(self, correction: Correction) -> None:
        tracks = self._find_tracks(correction)
        for one, other in combinations(tracks, 2):
            for a, b in product(one, other):
                if (time_s := self._lookups.find_both_seen(a, b)) is not None:
                    raise CorrectionError(
                        f"it would put someone in two places: tracks {a.label} and {b.label} are "
                        f"both seen at {time_s:.10g} s. If one is a double, drop it there first."
                    )
        first, *others = correction.tracks
        moved = [span for spans in tracks[1:] for span in spans]
        ordered = sorted(tracks, key=lambda spans: spans[0].from_s)
        joints = [(spans[0].stored_id, spans[0].from_s) for spans in ordered[1:]]
        joints += [(spans[-1].stored_id, spans[-1].to_s) for spans in ordered[:-1]]
        self.regrouper.change_tracks(relabel(moved, first), self.regrouper.surround(joints))
        self.edits.joined |= dict.fromkeys(others, first)

    def swap_tracks(self, correction: Correction) -> None:
        a, b = correction.tracks
        times = round_range(*correction.range_s)
        self._find_tracks(correction, (-math.inf, math.inf))
        # One of the two may have ended by then: it then carries on with the other's rows.
        of_a, of_b = (self.edits.tracks.find(track, *times) for track in (a, b))
        if not (moved := relabel(of_a, b) + relabel(of_b, a)):
            raise CorrectionError(f"neither track is seen {_tell_range(correction)}.")
        joints = [(span.stored_id, t) for span in moved for t in times if math.isfinite(t)]
        self.regrouper.change_tracks(moved, self.regrouper.surround(joints))

    def drop_track(self, correction: Correction) -> None:
        dropped = [span for spans in self._find_tracks(correction) for span in spans]
        self.regrouper.change_tracks(relabel(dropped, None), dropped)

    def drop_time(self, correction: Correction) -> None:
        times = round_range(*correction.range_s)
        if not self._lookups.has_frames(*times):
            raise CorrectionError(f"there are no frames {_tell_range(correction)}.")
        self.edits.dropped.append(times)

    def add_episode(self, correction: Correction) -> Step:
        seen, group_id = self._find_presence(correction), self._make_id(correction)
        if correction.kind == "walking":
            self.edits.walking.add(group_id)
        return lambda: self.edits.members.assign(relabel(seen, group_id))

    def remove_episode(self, correction: Correction) -> Step:
        return lambda: self._rename_group(correction, None)

    def split_episode(self, correction: Correction) -> Step:
        self.edits.split_off.add(group_id := self._make_id(correction))
        return lambda: self._rename_group(correction, group_id)

    def add_member(self, correction: Correction) -> Step:
        seen = self._find_presence(correction)
        return lambda: self._put_in_group(seen, correction)

    def remove_member(self, correction: Correction) -> Step:
        spans = [span for spans in self._find_tracks(correction) for span in spans]
        return lambda: self.edits.members.assign(relabel(spans, None))

    def _make_id(self, correction: Correction) -> int:
        assert correction.number
        new_id = self.edits.source.info.id_offset + NEW_IDS + correction.number
        return self.edits.new_ids.setdefault(correction.number, new_id)

    def _find_tracks(
        self, correction: Correction, times: tuple[float, float] | None = None
    ) -> list[list[Span]]:
        found = []
        for track in correction.tracks:
            if not (spans := self.edits.tracks.find(track)):
                raise CorrectionError(f"there is no track {track}{self._explain_absence(track)}.")
            found.append(clip_all(spans, *times or round_range(*correction.range_s)))
            if not found[-1]:
                raise CorrectionError(
                    f"track {track} is not seen {_tell_range(correction)}: it lasts from "
                    f"{spans[0].from_s:.2f} to {max(span.to_s for span in spans):.2f} s."
                )
        return found

    def _explain_absence(self, track: int) -> str:
        if track in self.edits.joined:
            return f" any more: it was joined to track {self.edits.joined[track]}"
        return " any more" if track in self.edits.tracks.changed else ""

    def _find_presence(self, correction: Correction) -> list[Span]:
        spans = [span for spans in self._find_tracks(correction) for span in spans]
        return [part for span in spans for part in self._lookups.find_presence(span)]

    def _find_group(self, correction: Correction) -> tuple[list[Span], list[Span]]:
        """Its spans among the stored groups, and those of the members who were put in it."""
        assert correction.group_id is not None
        asked = correction.group_id, *round_range(*correction.range_s)
        found = self.edits.groups.find(*asked), self.edits.members.find(*asked)
        if not any(found):
            raise CorrectionError(
                f"there is no group {correction.group_id} {_tell_range(correction)}."
            )
        return found

    def _rename_group(self, correction: Correction, group_id: int | None) -> None:
        stored, members = self._find_group(correction)
        self.edits.groups.assign(relabel(stored, group_id))
        self.edits.members.assign(relabel(members, group_id))
        if group_id is not None and correction.group_id in self.edits.walking:
            self.edits.walking.add(group_id)

    def _put_in_group(self, spans: list[Span], correction: Correction) -> None:
        stored, members = self._find_group(correction)
        starts, ends = zip(*(span[1:3] for span in stored + members), strict=True)
        if not (spans := clip_all(spans, min(starts), max(ends))):
            raise CorrectionError(f"they are not seen while group {correction.group_id} lasts.")
        self.edits.members.assign(relabel(spans, correction.group_id))


def _tell_range(correction: Correction) -> str:
    ends = ("from", correction.from_s), ("until", correction.to_s)
    return " ".join(f"{word} {t:.10g} s" for word, t in ends if t is not None) or "at any time"
