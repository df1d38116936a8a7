"""Changes to a names file, which keep its other rows and columns."""

import math
from pathlib import Path

import pyarrow as pa

from analytics.annotations.labels import round_range
from analytics.annotations.names import COLUMNS, clean_name
from analytics.errors import InputError
from analytics.importers.tables import Column, find_places, open_sheet, read_sheet

_CONFIDENCE = Column("confidence", required=False, allow_blank=True)  # of a proposed row
_BLANK = {"name": "", "role": "", "from_s": None, "to_s": None, "confidence": None}


def read_rows(path: Path) -> list[dict]:
    """Each has the keys of `_BLANK`, its `person_id`, and the file's other columns."""
    if not path.exists():
        return []
    columns = [*COLUMNS, _CONFIDENCE]
    sheet = open_sheet(path, columns)
    known = {place for places in find_places(sheet.header, columns).values() for place in places}
    others = [heading for place, heading in enumerate(sheet.header) if place not in known]
    columns += [Column(heading, "text", False, True) for heading in others if heading.strip()]
    table = read_sheet(sheet, columns)
    cells = {name: column.tolist() for name, column in table.columns.items()}
    rows: list[dict] = [
        _BLANK | {name: None if c[row] != c[row] else c[row] for name, c in cells.items()}
        for row in range(len(table))
    ]
    for place, row in enumerate(rows):
        row |= {key: clean_name(row[key], table.locate(place)) for key in ("name", "role")}
    return rows


def write_rows(path: Path, rows: list[dict]) -> None:
    from analytics.outputs.export.tables import write_spreadsheet  # slow to import

    if path.suffix.lower() != ".csv":
        raise InputError(f"names are saved as CSV, which {path} is not: convert it, or rename it.")
    if not rows:  # a file that names nobody would be refused by every question
        path.unlink(missing_ok=True)
        return
    keys = dict.fromkeys(["person_id", *_BLANK, *(key for row in rows for key in row)])
    write_spreadsheet(path, pa.table({key: [row.get(key) for row in rows] for key in keys}))


def find_range(row: dict) -> tuple[float, float]:
    return (
        -math.inf if row["from_s"] is None else row["from_s"],
        math.inf if row["to_s"] is None else row["to_s"],
    )


def name_track(rows: list[dict], new: dict, at: float, from_here: bool) -> list[dict]:
    """One track's rows, with the name and role in `new` for the row or the gap that holds `at`."""

    def holds(row: dict) -> bool:
        from_s, to_s = round_range(*find_range(row))
        return from_s <= at < to_s

    held, others = [row for row in rows if holds(row)], [row for row in rows if not holds(row)]
    if not held:
        ranges = [find_range(row) for row in others]
        gap = {
            "from_s": max((to_s for _, to_s in ranges if to_s <= at + 1e-3), default=None),
            "to_s": min((from_s for from_s, _ in ranges if from_s > at), default=None),
        }
        held = [_BLANK | gap]
    before = [row | {"to_s": at} for row in held if from_here and find_range(row)[0] < at]
    named = [
        row | new | {"confidence": None} | ({"from_s": at} if from_here else {}) for row in held
    ]
    changed = [row for row in [*before, *named] if row["name"] or row["role"]]
    return sorted([*others, *changed], key=find_range)
