"""Writes answers as a table for people, CSV for spreadsheets, or JSON for programs."""

import csv
import json
import logging
import math
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, TextIO, TypeAlias

import pyarrow as pa
from rich.cells import cell_len

MOST_TABLE_ROWS = 10_000  # more than a terminal keeps
# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Rows: TypeAlias = pa.Table | pa.RecordBatchReader


def write_csv(rows: Rows, file: TextIO) -> None:
    """Lists are JSON. Text that a spreadsheet would run gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_to_cell, rows.schema.names))
    writer.writerows(map(_to_cell, row) for row in _iterate(rows))


def write_json(rows: Rows, file: TextIO) -> None:
    """An array with one object for each row."""
    file.write("[")
    for number, row in enumerate(_iterate(rows)):
        record = to_plain(dict(zip(rows.schema.names, row, strict=True)))
        file.write(("," if number else "") + "\n" + json.dumps(record, ensure_ascii=False))
    file.write("\n]\n")


def write_table(rows: Rows, file: TextIO) -> None:
    """Aligned columns, with numbers rounded."""
    lines = [[_to_text(name) for name in rows.schema.names]]
    for row in _iterate(rows):
        if len(lines) > MOST_TABLE_ROWS:
            note = f"Only the first {MOST_TABLE_ROWS:,} rows are shown; --format csv gives all."
            logging.getLogger(__name__).warning(note)
            break
        lines.append([_to_text(value) for value in row])
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    numeric = [_is_number(field.type) for field in rows.schema]
    for line in lines:
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, numeric, strict=True)
        file.write("  ".join(g + t if right else t + g for t, g, right in cells).rstrip() + "\n")


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}


def _iterate(rows: Rows) -> Iterator[tuple]:
    for batch in rows.to_reader(10_000) if isinstance(rows, pa.Table) else rows:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def to_plain(value: Any) -> Any:
    """The same value in JSON's types."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case date() | time():
            return value.isoformat()
        case list() | tuple():
            return [to_plain(item) for item in value]
        case dict():
            return {key: to_plain(item) for key, item in value.items()}
    return str(value)


def _to_cell(value: Any) -> Any:
    value = to_plain(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return "'" + value
    return value


def _to_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:.2f}" if abs(value) >= 0.1 or not value else f"{value:.2g}"
        case datetime():
            return value.isoformat(" ", "seconds")
        case list():
            items = [_to_text(item) for item in value]
            if len(items) > 1 and all(item.startswith("track ") for item in items):
                return "tracks " + ", ".join(item.removeprefix("track ") for item in items)
            return ", ".join(items)
    # A terminal would obey control characters.
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
