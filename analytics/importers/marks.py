"""The intervals that a person marked, as ELAN, BORIS and spreadsheets save them."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pydantic import TypeAdapter

from analytics.errors import InputError
from analytics.importers.clocks import localise
from analytics.importers.tables import (
    Column,
    Table,
    find_places,
    open_sheet,
    read_sheet,
    simplify,
)
from analytics.importers.units import SECONDS

FILTERS_PROPERTY = "fformation filters"  # in our ELAN export; ELAN keeps it when it saves
# Those that decide which memberships it holds.
KEPT_FILTERS = (
    *("source", "start", "end", "tz", "hours", "weekdays", "calibration"),
    *("person", "zone", "posture", "kind", "size", "min_duration", "bridge"),
)
OUR_TIER_TYPE = "group"
NO_SUBJECT = "No focal subject"  # BORIS's


def _text(name: str, *aliases: str) -> Column:
    return Column(name, "text", required=False, allow_blank=True, aliases=aliases)


START = Column(
    "start_s",
    "time",
    aliases=("start", "begin", "onset", "from", "joined", "start_time", "begin_time"),
    unit="s",
)
END = Column(
    "end_s",
    "time",
    aliases=("end", "stop", "offset", "to", "left", "end_time", "stop_time"),
    unit="s",
)
WHO = _text("person", "subject", "name", "participant", "person_id")
WHAT = _text(
    "members", "people", "participants", "names", "partners", "partner", "episode", "group"
)
BEHAVIOUR = _text("behavior", "behaviour")
STATUS = _text("behavior_type", "status")
EVENT_TIME = Column("time_s", "time", aliases=("time",), unit="s")
OBSERVATION = _text("observation_id")
COLUMNS = [START, END, WHO, WHAT, BEHAVIOUR, STATUS, EVENT_TIME, OBSERVATION]


@dataclass(frozen=True)
class Mark:
    start_s: float
    end_s: float
    who: str  # the tier, subject or person; it may be empty
    text: str  # members, partners or a group's label
    where: str


@dataclass(frozen=True)
class MarkedFile:
    marks: list[Mark]
    people: set[str]  # whom the file declares, marked or not
    filters: dict[str, Any]  # with which we exported it
    is_dated: bool = False  # the times are Unix times


def holds_marks(path: Path, headings: dict[str, str] | None = None) -> bool:
    """Whether a file has intervals, rather than labels for single frames."""
    if path.suffix.lower() == ".eaf" or {START.name, END.name} & set(headings or ()):
        return True
    found = find_places(open_sheet(path, COLUMNS).header, COLUMNS)
    return {START.name, END.name} <= found.keys() or BEHAVIOUR.name in found


def read_elan(path: Path, only: Collection[str]) -> MarkedFile:
    """`only` names tiers, or types of tier."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not an ELAN file: {error}.") from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path} is not an ELAN file: save it from ELAN as .eaf.")
    types = {tier: tier.get("LINGUISTIC_TYPE_REF", "") for tier in root.iter("TIER")}
    if only:
        _check_choice(path, only, [*types.values(), *(tier.get("TIER_ID", "") for tier in types)])
        tiers = [t for t, kind in types.items() if {kind, t.get("TIER_ID")} & set(only)]
    else:
        used = {kind for tier, kind in types.items() if len(tier)}
        used = {OUR_TIER_TYPE} if OUR_TIER_TYPE in types.values() else used
        _require_one(path, "types of tier", used)
        tiers = [tier for tier, kind in types.items() if kind in used]
    stored = root.findtext(f"HEADER/PROPERTY[@NAME='{FILTERS_PROPERTY}']")
    try:
        marks = list(_list_annotations(path, root, tiers))
        given = TypeAdapter(dict[str, str | int | float | list[str]]).validate_json(stored or "{}")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} has an annotation with no time, or is damaged ({error}): choose tiers that "
            "are aligned in time with --only."
        ) from None
    filters = {name: given[name] for name in KEPT_FILTERS if name in given}
    return MarkedFile(marks, {name for tier in tiers if (name := tier.get("PARTICIPANT"))}, filters)


def read_marks_table(
    path: Path,
    only: Collection[str],
    headings: dict[str, str] | None,
    time_zone: str | None,
    note: Callable[[str], None],
) -> MarkedFile:
    """`only` names behaviours. BORIS exports a row for each interval, or for each end of one."""
    sheet = open_sheet(path, COLUMNS, headings)
    found = find_places(sheet.header, COLUMNS, headings)
    is_events = START.name not in found and {STATUS.name, EVENT_TIME.name} <= found.keys()
    times = [EVENT_TIME] if is_events else [START, END]
    modifiers = [_text(h) for h in sheet.header if re.fullmatch(r"modifiers?\d*", simplify(h))]
    columns = [*times, WHO, WHAT, BEHAVIOUR, STATUS, OBSERVATION, *modifiers]
    table = read_sheet(sheet, columns, headings)
    if len(observations := set(table.columns.get(OBSERVATION.name, ()))) > 1:
        raise InputError(f"{path} holds {len(observations)} observations; export one to a file.")
    if len(table) and not any(c.name in table for c in (WHO, WHAT, *modifiers)):
        raise InputError(f"{path} names nobody: it needs a column members, such as 'Ana, Bo'.")
    seconds = [_to_seconds(table, column.name, time_zone) for column in times]

    def get(column: Column, row: int) -> str:
        return table[column.name][row] if column.name in table else ""

    marks, begun = [], dict[tuple, int]()
    for row in _choose_rows(table, only, note):
        partners = ", ".join(text for c in modifiers if (text := get(c, row)) not in ("", "None"))
        who = "" if get(WHO, row) == NO_SUBJECT else get(WHO, row)
        text, first = partners or get(WHAT, row) or get(BEHAVIOUR, row), row
        if is_events:
            key = who, text, get(BEHAVIOUR, row)
            if (get(STATUS, row).upper() == "START") == (key in begun):
                raise InputError(f"{table.locate(row)}: each START needs one STOP after it.")
            if (first := begun.pop(key, -1)) < 0:
                begun[key] = row
                continue
        marks.append(Mark(seconds[0][first], seconds[-1][row], who, text, table.locate(first)))
    for row in begun.values():
        raise InputError(f"{table.locate(row)}: this START has no STOP.")
    people = {mark.who for mark in marks} - {""}
    return MarkedFile(marks, people, {}, "date" in table.time_forms[times[0].name])


def _list_annotations(
    path: Path, root: ElementTree.Element, tiers: list[ElementTree.Element]
) -> Iterator[Mark]:
    media = root.find("HEADER/MEDIA_DESCRIPTOR")
    origin_ms = 0 if media is None else int(media.get("TIME_ORIGIN", 0))  # where ELAN's 0 plays
    slots = {s.get("TIME_SLOT_ID"): s.attrib for s in root.iter("TIME_SLOT")}
    by_id = {each.get("ANNOTATION_ID"): each for each in root.iterfind("TIER/ANNOTATION/*")}
    for tier in tiers:
        for annotation in tier.iterfind("ANNOTATION/*"):
            aligned, seen = annotation, set()
            while (parent := aligned.get("ANNOTATION_REF")) and parent not in seen:
                aligned = by_id[parent]
                seen.add(parent)
            start_s, end_s = (
                (origin_ms + int(slots[aligned.attrib[f"TIME_SLOT_REF{n}"]]["TIME_VALUE"])) / 1000
                for n in (1, 2)
            )
            name, text = tier.attrib["TIER_ID"], annotation.findtext("ANNOTATION_VALUE") or ""
            where = f"{path}, tier {name!r} at {start_s:.3f} s"
            yield Mark(start_s, end_s, tier.get("PARTICIPANT") or name, text.strip(), where)


def _to_seconds(table: Table, name: str, time_zone: str | None) -> np.ndarray:
    if table.time_forms[name] == "number":
        return table[name] * SECONDS[table.units.get(name, "s")]
    if table.time_forms[name] != "local date":
        return table[name]
    if time_zone is None:
        raise InputError(f"The dates in {table.path} name no zone: give --tz, as Europe/Paris.")
    return localise(table[name], np.zeros(len(table)), time_zone, table.locate)


def _choose_rows(table: Table, only: Collection[str], note: Callable[[str], None]) -> list[int]:
    blank = [""] * len(table)
    behaviours, kinds = (table.columns.get(c.name, blank) for c in (BEHAVIOUR, STATUS))
    _check_choice(table.path, only, behaviours)
    rows = [row for row, behaviour in enumerate(behaviours) if not only or behaviour in only]
    lasting = [row for row in rows if kinds[row].upper() != "POINT"]
    if points := len(rows) - len(lasting):
        note(f"Left out {points:,} point events of {table.path.name}, which have no duration.")
    found = {behaviours[row] for row in lasting}
    # "group 1" and "group 2" are one behaviour, as are "group A" and "group B".
    if not only and len({re.sub(r"\d+$|[\W_]\w$", "", name).strip() for name in found}) > 1:
        _require_one(table.path, "behaviours", found)
    return lasting


def _check_choice(path: Path, only: Collection[str], known: Collection[str]) -> None:
    for name in set(only) - set(known):
        raise InputError(f"{path} has nothing called {name!r} for --only; it has {_list(known)}.")


def _require_one(path: Path, what: str, found: Collection[str]) -> None:
    if len(found) > 1:
        raise InputError(
            f"{path} has the {what} {_list(found)}: say with --only which mean being together."
        )


def _list(names: Collection[str]) -> str:
    return ", ".join(repr(name[:40]) for name in sorted(set(names) - {""})[:20]) or "none"
