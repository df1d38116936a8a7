"""The one reader of users' tables: text as spreadsheets and other tools save it, and Parquet."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from analytics.errors import InputError
from analytics.importers.cells import Cells, TimeForm
from analytics.importers.sheets import Sheet, find_header, find_numbers
from analytics.importers.units import SPELLINGS

BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "null", "NULL", "None"]


@dataclass(frozen=True)
class Column:
    """A column to read. Case, spaces and punctuation in its heading do not matter."""

    name: str
    # A time is seconds, [h:]m:s, or a date, which becomes Unix time (see `Table.time_forms`).
    kind: Literal["number", "integer", "text", "time"] = "number"
    required: bool = True  # an optional column with no values counts as absent
    allow_blank: bool = False  # as NaN for a number and "" for text; never for an integer
    aliases: tuple[str, ...] = ()
    unit: Literal["m", "s", "deg"] | None = None  # the heading may name another: `Table.units`


@dataclass(frozen=True)
class Table:
    """The columns found, by name: float64, int64, or objects for text."""

    path: Path
    lines: np.ndarray  # where each row stands in the file, from 1
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # that the file states; not yet applied
    time_forms: dict[str, TimeForm] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def locate(self, row: int) -> str:
        """The start of a message about one row, such as "people.csv, line 12"."""
        return f"{self.path}, {'row' if _is_parquet(self.path) else 'line'} {self.lines[row]}"


def read_table(
    path: Path, columns: Sequence[Column], headings: Mapping[str, str] | None = None
) -> Table:
    """Reads `columns`; `headings` maps a column's name to its heading in this file.

    The table may have no rows. Whatever cannot be read raises InputError, with where and why.
    """
    return read_sheet(open_sheet(path, columns, headings), columns, headings)


def open_sheet(
    path: Path,
    columns: Sequence[Column],
    headings: Mapping[str, str] | None = None,
    order: Sequence[str] | None = None,
) -> Sheet:
    """For importers that look at the header before they read. It is empty if the file has none.

    `order` names the columns from the left, in place of any header.
    """
    names = [column.name for column in columns]
    unknown = [name for name in headings or {} if name not in names]
    unknown += [name for name in order or () if simplify(name) and not find_places([name], columns)]
    if unknown:
        raise InputError(f"No column is called {unknown[0]!r}; choose from {', '.join(names)}.")
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook; save its sheet as 'CSV UTF-8'.")
    try:
        if _is_parquet(path):
            header = pyarrow.parquet.ParquetDataset(path).schema.names
            if not header:
                raise InputError(f"{path} holds no Parquet table; name a CSV or Parquet file.")
            return Sheet(path, "", header, [], 1, len(header))
        if order:
            return name_columns(find_numbers(path), order)
        sheet = find_header(path, lambda cells: len(find_places(cells, columns, headings)))
        return sheet or find_numbers(path)
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None


def name_columns(sheet: Sheet, order: Sequence[str]) -> Sheet:
    """The sheet under a header of our own, which may leave out its last columns."""
    if 0 < sheet.width < len(order):
        raise InputError(
            f"{sheet.path}, line {sheet.first_line}: there are {sheet.width} columns, too few for "
            f"{', '.join(order)}."
        )
    return replace(sheet, header=list(order), width=sheet.width or len(order), has_header=False)


def read_sheet(
    sheet: Sheet, columns: Sequence[Column], headings: Mapping[str, str] | None = None
) -> Table:
    places = _require_places(sheet, columns, headings or {})
    present = [column for column in columns if column.name in places]
    needed = max((places[c.name] + 1 for c in present if c.required), default=0)
    try:
        texts, lines = _read_text(sheet, [places[column.name] for column in present], needed)
    except pa.ArrowException as error:
        raise InputError(f"{sheet.path} cannot be read as a table: {error}") from None
    texts = [pc.utf8_trim(text.fill_null(""), ' \t\xa0"\0') for text in texts]
    used = np.zeros(len(lines), bool)
    for text in texts:
        used |= pc.not_equal(text, "").to_numpy()
    units = _find_units(present, [sheet.header[places[column.name]] for column in present])
    if len(lines) and (below := _read_units_row(present, [text[0].as_py() for text in texts])):
        units, used[0] = units | below, False
    table = Table(sheet.path, lines[used], units=units)
    _convert(table, present, [text.filter(used) for text in texts], sheet.separator == ";")
    return table


def parse_headings(options: Iterable[str]) -> dict[str, str]:
    """Turns command-line options such as "x_m=Pos X" into `read_table`'s `headings`."""
    headings = {}
    for option in options:
        name, _, heading = option.partition("=")
        if not heading.strip():
            raise InputError(f"Write the column {option!r} as NAME=HEADING, such as x_m=pos_x.")
        headings[name.strip()] = heading
    return headings


def simplify(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def find_places(
    header: Sequence[str], columns: Sequence[Column], headings: Mapping[str, str] | None = None
) -> dict[str, list[int]]:
    """Where each column stands in a header, under the first of its names that is there."""
    headings = headings or {}
    simple: dict[str, list[int]] = {}
    for place, heading in enumerate(header):
        simple.setdefault(simplify(heading), []).append(place)
    taken = {simplify(heading) for heading in headings.values()}
    places = {}
    for column in columns:
        own = [name for name in _list_spellings(column) if name not in taken]
        names = [simplify(headings[column.name])] if column.name in headings else own
        if found := next((simple[name] for name in names if name in simple), None):
            places[column.name] = found
    return places


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".parquet", ".pq")


@cache
def _list_spellings(column: Column) -> dict[str, str | None]:
    """Each heading that means the column, best first, with the unit that it states."""
    spellings: dict[str, str | None] = {simplify(column.name): column.unit}
    for alias in map(simplify, column.aliases):
        spellings.setdefault(alias, None)
        for word, unit in SPELLINGS.get(column.unit or "", {}).items():
            spellings.setdefault(alias + word, unit)
    return spellings


def _require_places(
    sheet: Sheet, columns: Sequence[Column], headings: Mapping[str, str]
) -> dict[str, int]:
    if not sheet.header:
        wanted = ", ".join(column.name for column in columns if column.required)
        lack = f"has no header; add a first line such as {wanted}" if sheet.width else "is empty"
        raise InputError(f"{sheet.path} {lack}.")
    places = find_places(sheet.header, columns, headings)
    for column in columns:
        heading = headings.get(column.name, column.name)
        if column.name not in places and (column.required or column.name in headings):
            present = ", ".join(repr(cell[:40]) for cell in sheet.header[:20])
            raise InputError(f"{sheet.path} has no column {heading!r}; its headings are {present}.")
        if len(places.get(column.name, ())) > 1:
            raise InputError(f"{sheet.path} has more than one column {heading!r}; keep one.")
    return {name: found[0] for name, found in places.items()}


def _read_text(
    sheet: Sheet, places: list[int], needed: int
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    if not _is_parquet(sheet.path):
        return sheet.read(places, needed)
    names = [sheet.header[place] for place in places]
    table = pyarrow.parquet.ParquetDataset(sheet.path).read(columns=sorted(set(names)))
    return [table[name].cast(pa.string()) for name in names], np.arange(1, len(table) + 1)


def _find_units(columns: Sequence[Column], header: Sequence[str]) -> dict[str, str]:
    units = {}
    for column, heading in zip(columns, header, strict=True):
        last_word = simplify(re.split(r"[ _/(\[](?=\w)", heading)[-1])
        unit = _list_spellings(column).get(simplify(heading))
        if unit := unit or SPELLINGS.get(column.unit or "", {}).get(last_word):
            units[column.name] = unit
    return units


def _read_units_row(columns: Sequence[Column], row: Sequence[str]) -> dict[str, str]:
    """The units in a row below the header; none if it is a row of values."""
    cells = {c: cell for c, cell in zip(columns, row, strict=True) if c.kind != "text"}
    if any(re.search(r"\d", cell) for cell in cells.values()):
        return {}
    units = {c.name: SPELLINGS.get(c.unit or "", {}).get(simplify(v)) for c, v in cells.items()}
    return {name: unit for name, unit in units.items() if unit}


def _convert(
    table: Table, columns: Sequence[Column], texts: Sequence[pa.ChunkedArray], decimal_comma: bool
) -> None:
    found = {}
    for column, text in zip(columns, texts, strict=True):
        blank = pc.is_in(text, pa.array([""] if column.kind == "text" else BLANKS))
        if column.required or not pc.all(blank).as_py():
            found[column] = Cells(column.name, pc.if_else(blank, None, text), table.locate)
    decimal_comma |= any(v.proves_decimal_comma() for c, v in found.items() if c.kind != "text")
    for column, cells in found.items():
        if column.kind == "integer" or not column.allow_blank:
            cells.refuse(cells.text.is_null(), "is missing; fill it in or delete the row")
        if column.kind == "text":
            values = cells.to_text()
        elif column.kind == "integer":
            values = cells.to_integers(decimal_comma)
        elif column.kind == "number":
            values = cells.to_numbers(decimal_comma)
        else:
            values, table.time_forms[column.name] = cells.to_seconds(decimal_comma)
        table.columns[column.name] = values
