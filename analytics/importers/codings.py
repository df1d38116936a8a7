"""A coding: who was with whom, and when, worked out from what a person marked."""

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from analytics.errors import InputError
from analytics.importers.marks import Mark, MarkedFile, read_elan, read_marks_table
from analytics.importers.positions import fold_name

logger = logging.getLogger(__name__)

ALONE = "alone", "none", "nobody", "no group", "na", "-"
_BETWEEN_NAMES = re.compile(r"\s*(?:[,;+&|/]|\band\b)\s*")
_OUR_LABEL = re.compile(r"episode \d+", re.IGNORECASE)  # what follows it only informs


class Interval(NamedTuple):
    """A stay of people together. Stays with one label, or a member in common, are one group."""

    start_s: float
    end_s: float
    members: tuple[str, ...]  # as `to_key` spells them
    label: str | None = None


@dataclass(frozen=True)
class Coding:
    name: str
    stays: Sequence[Interval]
    people: dict[str, str]  # everyone that it is about: their spelling, by key
    filters: dict[str, Any] = field(default_factory=dict)  # with which we exported it
    is_dated: bool = False  # the times are Unix times


def to_key(name: str) -> str:
    """The same for Ana and ana, and for "track 7" and 7."""
    return fold_name(re.sub(r"^track (?=-?\d+$)", "", fold_name(name)))


def read_coding(
    path: Path,
    only: Collection[str] = (),
    headings: dict[str, str] | None = None,
    time_zone: str | None = None,
) -> Coding:
    """Reads an ELAN file, a BORIS export, or a table of start, end and members.

    Args:
        path: The file. Times are seconds, or [h:]m:s, from the start of the recording; or dates.
        only: The tiers, types of tier or behaviours that mean being together, if there are others.
        headings: A table's own heading for start_s, end_s, members or person.
        time_zone: Of dates that name none.
    """
    if path.suffix.lower() == ".eaf":
        marked = read_elan(path, only)
    else:
        marked = read_marks_table(path, only, headings, time_zone, logger.warning)
    for mark in (mark for mark in marked.marks if mark.end_s < mark.start_s):
        raise InputError(f"{mark.where}: it ends at {mark.end_s:.10g}, before it starts.")
    reader = _MarkReader(marked)
    stays, people = [], {to_key(name): name for name in sorted(marked.people)}
    for mark in marked.marks:
        names, label = reader.interpret(mark)
        people |= {to_key(name): name for name in names if to_key(name) not in people}
        stays.append(
            Interval(mark.start_s, mark.end_s, tuple(sorted(set(map(to_key, names)))), label)
        )
    labels = [label for label in {stay.label for stay in stays} if label is not None]
    if len(labels) == 1 and len(people) > 3 and not _OUR_LABEL.match(labels[0]):
        logger.warning("%s: all who are marked %r at once are one group.", path.name, labels[0])
    return Coding(path.name, stays, people, marked.filters, marked.is_dated)


class _MarkReader:
    """Tells what a mark's text is from the other marks: members, partners, or a group's label."""

    def __init__(self, marked: MarkedFile) -> None:
        marks = [mark for mark in marked.marks if not _OUR_LABEL.match(mark.text)]
        self._by_spaces = not any(_BETWEEN_NAMES.search(mark.text) for mark in marks)
        self._declared = set(map(to_key, marked.people))
        self._owners = self._declared | {to_key(mark.who) for mark in marked.marks}
        named = {to_key(name) for mark in marks for name in self._split(mark.text)}
        # A tier that only ever lists several members, and is in no list itself, is no person.
        self._people = self._declared | named
        self._people |= {to_key(mark.who) for mark in marks if len(self._split(mark.text)) < 2}
        users = Counter(text for text, _ in {(to_key(m.text), to_key(m.who)) for m in marks})
        self._shared = {text for text, count in users.items() if count > 1}
        # People and groups may both be numbered, but nobody is their own partner.
        is_numbered = any(mark.who and to_key(mark.who) == to_key(mark.text) for mark in marks)
        self._has_labels = is_numbered or bool(self._shared and not named & self._owners)

    def interpret(self, mark: Mark) -> tuple[list[str], str | None]:
        """Who is in it, and the label that joins them to others."""
        text, key, own = mark.text, to_key(mark.text), [mark.who] if mark.who else []
        if own and (label := _OUR_LABEL.match(text)):
            return own, label[0].lower()
        if key in ALONE:
            return [], None
        names = self._split(text)
        if not own:
            is_spaced = self._by_spaces and not text.lower().startswith(("track ", "["))
            return text.split() if is_spaced else names, None
        if len(names) > 1 or text.lower().startswith("with "):
            return own * (to_key(mark.who) in self._people) + names, None
        if len(in_title := self._split(mark.who)) > 1:
            return in_title, None
        is_label = key in self._shared - self._owners and any(map(str.isdigit, key))
        return (own, key) if self._has_labels or is_label or not names else (own + names, None)

    def _split(self, text: str) -> list[str]:
        if text.startswith("["):  # a list, as our own CSV has it
            try:
                return list(map(str, json.loads(text)))
            except ValueError:
                text = text.strip("[]").replace("'", "")
        text = re.sub(r"^with ", "", text, flags=re.IGNORECASE)
        if to_key(text) in self._declared:  # such as "Smith, J."
            return [text]
        return [name for name in _BETWEEN_NAMES.split(text) if name]
