"""Reads users' tables: CSV as spreadsheets save it, and Parquet."""

import csv
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from analytics.errors import InputError

SEPARATORS = ",;\t"
HEADER_WITHIN_LINES = 50
BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "null", "NULL", "None"]
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
ISO_TIME = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+][\d:]+)?$"
THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"

Cells = dict[str, pa.ChunkedArray]  # each column as text


@dataclass(frozen=True)
class Column:
    """A column to read. Case, spaces and punctuation in its heading do not matter."""

    name: str
    # A time is seconds or ISO 8601: Unix time if that has a zone, else from its first midnight.
    kind: Literal["number", "integer", "text", "time"] = "number"
    required: bool = True  # an optional column with no values counts as absent
    allow_blank: bool = False  # as NaN for a number and "" for text; never for an integer
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """The columns found, by name: float64, int64, or objects for text."""

    path: Path
    columns: dict[str, np.ndarray]
    lines: np.ndarray  # where each row stands in the file, from 1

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

    The table may have no rows. Whatever cannot be read raises a ValueError that says where and why.
    """
    headings = headings or {}
    names = [column.name for column in columns]
    if unknown := [name for name in headings if name not in names]:
        raise InputError(f"No column is called {unknown[0]!r}; choose from {', '.join(names)}.")
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    read = _read_parquet if _is_parquet(path) else _read_csv
    try:
        cells, lines, separator = read(path, columns, headings)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None
    except (pa.ArrowException, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None
    return _convert(path, columns, cells, lines, separator)


def parse_headings(options: Iterable[str]) -> dict[str, str]:
    """Turns command-line options such as "x_m=Pos X" into `read_table`'s `headings`."""
    headings = {}
    for option in options:
        name, _, heading = option.partition("=")
        if not heading.strip():
            raise InputError(f"Write the column {option!r} as NAME=HEADING, such as x_m=pos_x.")
        headings[name.strip()] = heading
    return headings


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".parquet", ".pq")


def _simplify(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _match(
    header: Sequence[str], columns: Sequence[Column], headings: Mapping[str, str]
) -> dict[str, list[int]]:
    """Where each column stands in a header, under the first of its names that is there."""
    simple = [_simplify(heading) for heading in header]
    taken = {_simplify(heading) for heading in headings.values()}
    places = {}
    for column in columns:
        own = [name for name in (column.name, *column.aliases) if _simplify(name) not in taken]
        for name in [headings[column.name]] if column.name in headings else own:
            if found := [i for i, heading in enumerate(simple) if heading == _simplify(name)]:
                places[column.name] = found
                break
    return places


def _find_columns(
    path: Path, header: Sequence[str], columns: Sequence[Column], headings: Mapping[str, str]
) -> dict[str, int]:
    places = _match(header, columns, headings)
    for column in columns:
        heading = headings.get(column.name, column.name)
        if column.name not in places and (column.required or column.name in headings):
            present = ", ".join(repr(cell.strip()[:40]) for cell in header[:20])
            raise InputError(f"{path} has no column {heading!r}; its headings are {present}.")
        if len(places.get(column.name, ())) > 1:
            raise InputError(f"{path} has more than one column {heading!r}; keep one.")
    return {name: found[0] for name, found in places.items()}


def _read_parquet(
    path: Path, columns: Sequence[Column], headings: Mapping[str, str]
) -> tuple[Cells, np.ndarray, str]:
    dataset = pyarrow.parquet.ParquetDataset(path)
    header = dataset.schema.names
    if not header:
        raise InputError(f"{path} holds no Parquet table; name a CSV or Parquet file.")
    places = _find_columns(path, header, columns, headings)
    table = dataset.read(columns=sorted({header[place] for place in places.values()}))
    cells = {name: table[header[place]].cast(pa.string()) for name, place in places.items()}
    return cells, np.arange(1, len(table) + 1), ""


def _find_header(
    path: Path, columns: Sequence[Column], headings: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    """The line, separator and cells of the opening line that names most of the columns."""
    with path.open(encoding="utf-8-sig") as file:
        opening = list(itertools.islice(file, HEADER_WITHIN_LINES))
    candidates = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(opening, 1)
        for separator in SEPARATORS
        if line.strip()
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    return max(candidates, key=lambda c: (len(_match(c[2], columns, headings)), len(c[2])))


def _read_csv(
    path: Path, columns: Sequence[Column], headings: Mapping[str, str]
) -> tuple[Cells, np.ndarray, str]:
    header_line, separator, header = _find_header(path, columns, headings)
    places = _find_columns(path, header, columns, headings)
    wanted = sorted({str(place) for place in places.values()})
    skipped: list[int] = []
    ragged = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(SEPARATORS + ' "'):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    # Arrow cannot skip a last line that has no line end, so the header is read as a row.
    reading = pyarrow.csv.ReadOptions(
        column_names=[str(place) for place in range(len(header))],
        skip_rows=header_line - 1,
        use_threads=False,  # or rows have no numbers
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=skip_if_blank,
    )
    as_text = pyarrow.csv.ConvertOptions(
        include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
    )
    try:
        table = pyarrow.csv.read_csv(path, reading, parsing, as_text)[1:]
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"{path}, line {row.number}: {row.text[:80]!r} has {row.actual_columns} cells "
            f"where the header has {row.expected_columns}."
        ) from None
    lines = header_line + 1 + np.arange(len(table) + len(skipped))
    lines = np.delete(lines, np.array(skipped, int) - header_line - 1)
    return {name: table[str(place)] for name, place in places.items()}, lines, separator


def _convert(
    path: Path, columns: Sequence[Column], cells: Cells, lines: np.ndarray, separator: str
) -> Table:
    used = np.zeros(len(lines), bool)
    for name in cells:
        cells[name] = pc.utf8_trim(cells[name].fill_null(""), ' \t\xa0"')
        used |= pc.not_equal(cells[name], "").to_numpy()
    table = Table(path, {}, lines[used])
    numbers = [cells[c.name] for c in columns if c.name in cells and c.kind in ("number", "time")]
    decimal_comma = separator == ";" or any(map(_proves_decimal_comma, numbers))
    for column in (column for column in columns if column.name in cells):
        text = cells.pop(column.name).filter(used)
        blank = pc.is_in(text, pa.array([""] if column.kind == "text" else BLANKS))
        if not column.required and pc.all(blank).as_py():
            continue
        if column.kind == "integer" or not column.allow_blank:
            _refuse(table, column, text, blank, "is missing; fill it in or delete the row")
        if column.kind == "text":
            table.columns[column.name] = _share_strings(text)
        elif column.kind == "time" and pc.any(pc.match_substring(text[:1], ":")).as_py():
            table.columns[column.name] = _to_seconds(table, column, text)
        else:
            text = pc.if_else(blank, None, text)
            table.columns[column.name] = _to_numbers(table, column, text, decimal_comma)
    return table


def _proves_decimal_comma(text: pa.ChunkedArray) -> bool:
    with_comma = text.filter(pc.match_substring(text, ","))
    return pc.any(pc.invert(pc.match_substring_regex(with_comma, THOUSANDS))).as_py() is True


def _share_strings(text: pa.ChunkedArray) -> np.ndarray:
    """One Python string for each distinct value, since ids repeat millions of times."""
    distinct = text.unique()
    return np.array(distinct.to_pylist(), object)[pc.index_in(text, distinct).to_numpy()]


def _to_numbers(
    table: Table, column: Column, text: pa.ChunkedArray, decimal_comma: bool
) -> np.ndarray:
    plain = text
    commas = pc.match_substring(text, ",")
    if pc.any(commas).as_py():
        if not decimal_comma:
            _refuse(table, column, text, commas, "may be thousands or a decimal; remove the comma")
        if pc.any(pc.match_substring(text, ".")).as_py():
            _refuse(table, column, text, commas, "has a comma, but the column also uses points")
        plain = pc.replace_substring(text, ",", ".")
    if (
        column.kind == "integer"
        and pc.all(pc.match_substring_regex(plain, r"^-?\d{1,18}$")).as_py()
    ):
        return plain.cast(pa.int64()).to_numpy().copy()
    try:
        values = plain.cast(pa.float64()).to_numpy().copy()
    except pa.ArrowInvalid:
        wrong = pc.invert(pc.match_substring_regex(plain, NUMBER))
        _refuse(table, column, text, wrong, "is not a number")
        raise
    _refuse(table, column, text, pa.array(np.isinf(values)), "is not a finite number")
    if column.kind != "integer":
        return values
    inexact = (values != np.round(values)) | (np.abs(values) > 2**53)
    _refuse(table, column, text, pa.array(inexact), "is not a whole number of at most 15 digits")
    return values.astype(np.int64)


def _to_seconds(table: Table, column: Column, text: pa.ChunkedArray) -> np.ndarray:
    wrong = pc.invert(pc.match_substring_regex(text, ISO_TIME))
    _refuse(table, column, text, wrong, "is neither seconds nor like 2025-03-01T14:05:00.5Z")
    zoned = re.search(r":.*[-+Z]", text[0].as_py())
    try:
        moments = text.cast(pa.timestamp("ns", "UTC" if zoned else None)).cast(pa.int64())
    except pa.ArrowInvalid as error:
        raise InputError(f"{table.path}: {column.name} cannot be read. {error}") from None
    seconds = moments.to_numpy() // 1000 / 1e6
    return seconds if zoned else (seconds - seconds.min() // 86400 * 86400).round(6)


def _refuse(
    table: Table, column: Column, text: pa.ChunkedArray, wrong: pa.Array, cause: str
) -> None:
    """Raises for the first cell that is marked wrong, if there is one."""
    if (row := pc.index(wrong, True).as_py()) >= 0:
        value = f" {text[row].as_py()[:40]!r}" if text[row].as_py() else ""
        raise InputError(f"{table.locate(row)}: {column.name}{value} {cause}.")
