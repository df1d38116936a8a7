"""The ways that tools lay out positions, each read into a row for every person and moment."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.importers.sheets import Sheet
from analytics.importers.tables import (
    Column,
    Table,
    find_places,
    name_columns,
    open_sheet,
    read_sheet,
    simplify,
)
from analytics.importers.units import SPELLINGS


def _axis(axis: str, required: bool = True) -> Column:
    aliases = axis, f"pos_{axis}", f"position_{axis}", f"{axis}_pos", f"{axis}_position"
    return Column(f"{axis}_m", "number", required, True, aliases, "m")


FRAME = Column("frame", "integer", False, aliases=("frame_id", "frame_number", "frame_index"))
TIME = Column("time_s", "time", False, aliases=("time", "timestamp", "t", "date_time"), unit="s")
PERSON = Column(
    "person",
    "text",
    aliases=("person_id", "id", "tag", "tag_id", "track_id", "pedestrian_id", "ped_id", "name"),
)
AXES = _axis("x"), _axis("y"), _axis("z", required=False)
COLUMNS = [
    FRAME,
    TIME,
    PERSON,
    *AXES,
    Column("body_deg", required=False, allow_blank=True, aliases=("body",), unit="deg"),
    Column("head_deg", required=False, allow_blank=True, aliases=("head",), unit="deg"),
    Column("body_confidence", required=False, allow_blank=True),
    Column("head_confidence", required=False, allow_blank=True),
    Column("date", "text", required=False, allow_blank=True),  # beside a time of day
    Column("posture", "text", required=False, allow_blank=True),
]

# For each person, the place of each axis in the header.
Bodies = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Export:
    """What the lines above a table say of it."""

    fps: float | None
    is_motive: bool  # in which y points up, unless its user changed that


def read_rows(
    path: Path,
    headings: Mapping[str, str] | None,
    order: Sequence[str] | None,
    note: Callable[[str], None],
) -> tuple[Table, Export]:
    sheet = open_sheet(path, COLUMNS, headings, order)
    above = "\n".join(" ".join(cells) for cells in sheet.above)
    if sheet.width and not sheet.header:
        sheet = _name_columns(sheet, note)
    is_long = PERSON.name in find_places(sheet.header, COLUMNS, headings)
    bodies = {} if is_long else _find_stacked_bodies(sheet) or _find_named_bodies(sheet.header)
    table = _read_wide(sheet, bodies, headings) if bodies else read_sheet(sheet, COLUMNS, headings)
    stated = re.search(r"length units\W+(\w+)", above, re.IGNORECASE)
    if stated and (unit := SPELLINGS["m"].get(stated[1].lower())):
        table.units.update({axis.name: unit for axis in AXES})
    # Motive states the cameras' rate first, and then that of the rows.
    rates = re.findall(r"(?:frame ?rate|fps)\W{1,3}(\d+(?:[.,]\d+)?)", above, re.IGNORECASE)
    fps = float(rates[-1].replace(",", ".")) if rates else None
    return table, Export(fps, is_motive=bool(bodies and stated))


def _name_columns(sheet: Sheet, note: Callable[[str], None]) -> Sheet:
    """With four columns, the person is the one along which positions change least."""
    order = ["time_s", "person", "x_m", "y_m", "z_m"][: max(sheet.width, 4)]
    first_two = [Column(name, "number") for name in ("first", "second", "x", "y")]
    try:
        table = read_sheet(name_columns(sheet, [c.name for c in first_two]), first_two)
    except InputError:
        table = None  # such as names or dates
    if table is not None:
        ahead, behind = (
            _measure_steps(table, "first", "second"),
            _measure_steps(table, "second", "first"),
        )
        when, who = ("second", "first") if ahead < behind else ("first", "second")
        moment = "time_s" if (table[when] % 1).any() else "frame"
        order[:2] = ["person", moment] if who == "first" else [moment, "person"]
        is_clear = min(ahead, behind) < max(ahead, behind) / 2 and not (table[who] % 1).any()
        if sheet.width == 4 and is_clear:
            note(f"{sheet.path.name} has no header, and is read as --columns {','.join(order)}.")
            return name_columns(sheet, order)
    raise InputError(
        f"{sheet.path} has no header. Name its columns from the left, with - for one to skip, "
        f"as in --columns {','.join(order)}."
    )


def _measure_steps(table: Table, who: str, when: str) -> float:
    """The usual distance between one person's successive rows, if the columns mean that."""
    rows = np.lexsort((table[when], table[who]))
    is_same = np.diff(table[who][rows]) == 0
    steps = np.hypot(np.diff(table["x"][rows]), np.diff(table["y"][rows]))[is_same]
    is_repeat = (np.diff(table[when][rows]) == 0)[is_same]
    return float(np.median(steps)) if len(steps) and not is_repeat.any() else np.inf


def _find_named_bodies(header: Sequence[str]) -> Bodies:
    """Headings such as Ana_x, Ana_y, Bo_x, Bo_y; or x_Ana; or x1, y1, x2, y2."""
    for pattern in (
        r"(?P<name>.+?)[\W_]+(?P<axis>[xyz])",
        r"(?P<axis>[xyz])([\W_]+|(?=\d))(?P<name>.+)",
    ):
        bodies: Bodies = {}
        for place, heading in enumerate(header):
            if found := re.fullmatch(pattern, heading, re.IGNORECASE):
                bodies.setdefault(found["name"], {})[found["axis"].lower()] = place
        if len(bodies := {n: axes for n, axes in bodies.items() if {"x", "y"} <= set(axes)}) > 1:
            return bodies
    return {}


def _find_stacked_bodies(sheet: Sheet) -> Bodies:
    """Headings X, Y, Z over and over, under a row of names, as motion capture exports them."""
    axes = {p: h.lower() for p, h in enumerate(sheet.header) if h.lower() in ("x", "y", "z")}
    rows = [[*row, *[""] * sheet.width] for row in sheet.above if any(row[min(axes, default=0) :])]
    if list(axes.values()).count("x") < 2 or not rows:
        return {}
    labelled = {simplify(row[0] + row[1]): row for row in rows}
    names = labelled.get("name", rows[-1])
    if kinds := next((row for row in rows if "Position" in row), None):
        axes = {place: axis for place, axis in axes.items() if kinds[place] == "Position"}
    if types := next((row for row in rows if {"Rigid Body", "Bone", "Marker"} & set(row)), None):
        # A skeleton's first bone is its hips. Its other bones, and markers, are not further people.
        axes = {p: axis for p, axis in axes.items() if types[p] in ("Rigid Body", "Bone")}
        names = [name.partition(":")[0] for name in names]
        if not axes:
            raise InputError(f"{sheet.path} has only markers; export rigid bodies or skeletons.")
    bodies: Bodies = {}
    name = ""
    for place, axis in axes.items():
        name = names[place] or name  # a merged cell has its text in the first column
        bodies.setdefault(name, {}).setdefault(axis, place)
    return {name: places for name, places in bodies.items() if name and {"x", "y"} <= set(places)}


def _read_wide(sheet: Sheet, bodies: Bodies, headings: Mapping[str, str] | None) -> Table:
    """A table with columns for each person."""
    header, columns = list(sheet.header), [FRAME, TIME]
    axes = [axis for axis in "xyz" if all(axis in places for places in bodies.values())]
    for place in (places[axis] for places in bodies.values() for axis in axes):
        header[place] = f"column {place + 1}"
        columns.append(Column(header[place], allow_blank=True))
    wide = read_sheet(replace(sheet, header=header), columns, headings)
    long = {c.name: np.tile(wide[c.name], len(bodies)) for c in (FRAME, TIME) if c.name in wide}
    long["person"] = np.repeat(np.array(list(bodies), object), len(wide))
    for axis in axes:
        long[f"{axis}_m"] = np.concatenate([wide[header[p[axis]]] for p in bodies.values()])
    return replace(wide, columns=long, lines=np.tile(wide.lines, len(bodies)))
