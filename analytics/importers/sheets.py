"""Where a table stands in a text file: its separator, its header and its rows, as text."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.errors import InputError

SPACES = " "  # any run of white space
SEPARATORS = ",", ";", "\t", SPACES
OPENING_LINES = 200  # PeTrack and BORIS put dozens of lines above the header
BATCH_ROWS = 20_000  # only so many rows are Python objects at a time
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_END = "\x03"  # follows the last line, and is swallowed only by a quote that never closes


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    header: list[str]  # empty while the columns have no names
    above: list[list[str]]  # titles and an exporter's details, a line each
    first_line: int  # of the rows, from 1
    width: int
    has_header: bool = True  # in the file; without one, cells past the named ones do not matter

    def read(self, places: Sequence[int], needed: int) -> tuple[list[pa.ChunkedArray], np.ndarray]:
        """The columns at `places`, and each row's line. A row may stop after `needed` cells."""
        rows = self._list_rows(needed)
        chunks: list[list[pa.Array]] = [[] for _ in places]
        lines = [np.zeros(0, int)]
        while batch := list(itertools.islice(rows, BATCH_ROWS)):
            lines.append(np.array([line for line, _ in batch]))
            for place, column in zip(places, chunks, strict=True):
                column.append(pa.array([cells[place] for _, cells in batch], pa.string()))
        return [pa.chunked_array(column, pa.string()) for column in chunks], np.concatenate(lines)

    def _list_rows(self, needed: int) -> Iterator[tuple[int, list[str]]]:
        lines = itertools.islice(_read_lines(self.path), self.first_line - 1, None)
        start = self.first_line
        for lines_read, cells in _split(itertools.chain(lines, ["\n", _END]), self.separator):
            line, start = start, self.first_line + lines_read
            if cells and cells[-1].endswith(_END):
                if cells != [_END]:
                    raise InputError(f"{self.path}, line {line}: a quotation mark is not closed.")
            elif len(cells) == self.width and cells[0][:1] != "#":
                yield line, cells
            elif "".join(cells).strip() and not self._is_comment(cells):
                is_long = self.has_header and "".join(cells[self.width :]).strip()
                if is_long or len(cells) < needed:
                    raise InputError(
                        f"{self.path}, line {line}: {self.separator.join(cells)[:80]!r} has "
                        f"{len(cells)} cells where the table has {self.width}."
                    )
                yield line, cells + [""] * (self.width - len(cells))

    def _is_comment(self, cells: list[str]) -> bool:
        """Under a header, a whole row that starts with # holds a name or a spreadsheet's error."""
        is_whole = self.has_header and len(cells) == self.width and self.separator != SPACES
        return cells[0].startswith("#") and not is_whole


def find_header(path: Path, count_known: Callable[[list[str]], int]) -> Sheet | None:
    """The opening line that names most columns. None if the file is empty, or starts as numbers."""
    opening, candidates = _read_opening(path), []
    for separator in SEPARATORS:
        rows = _split_each(opening, separator)
        for index, line in enumerate(opening):
            cells = _split_header(line, separator)
            below = next((row for row in rows[index + 1 :] if row and row[0][:1] != "#"), cells)
            # The words of a title are no header.
            if any(cells) and (separator != SPACES or len(cells) == len(below)):
                rank = count_known(cells), separator != SPACES, not _is_data(cells), len(cells)
                sheet = Sheet(path, separator, cells, rows[:index], index + 2, len(cells))
                candidates.append((rank, sheet))
    if not candidates:
        return None
    (known, *_), best = max(candidates, key=lambda candidate: candidate[0])
    numbers = None if known else find_numbers(path)
    if numbers and numbers.width:
        header = next((row for row in reversed(numbers.above) if any(row)), [])
        if len(header) != numbers.width or sum(map(bool, header)) < 2:
            return None
        return Sheet(path, numbers.separator, header, [], numbers.first_line, len(header))
    return best


def find_numbers(path: Path) -> Sheet:
    """The rows of numbers, whatever stands above them. The width is 0 if there are none."""
    opening = _read_opening(path)
    separator = max(
        SEPARATORS, key=lambda mark: sum(map(_count_numbers, _split_each(opening, mark)))
    )
    rows = _split_each(opening, separator)
    filled = {i: sum(map(bool, row)) for i, row in enumerate(rows) if _is_data(row)}
    if not filled:
        return Sheet(path, separator, [], rows, len(rows) + 1, 0, has_header=False)
    usual = statistics.median_high(filled.values())
    first = next(index for index, count in filled.items() if count > usual / 2)
    width = max(place for i in filled if i >= first for place, cell in enumerate(rows[i]) if cell)
    return Sheet(path, separator, [], rows[:first], first + 1, width + 1, has_header=False)


def _read_lines(path: Path) -> Iterator[str]:
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'.") from None


def _read_opening(path: Path) -> list[str]:
    return list(itertools.islice(_read_lines(path), OPENING_LINES))


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the number of lines read so far."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"a cell is too long, or has an open quote ({error}).") from None


def _split_each(lines: list[str], separator: str) -> list[list[str]]:
    return [[cell.strip() for cell in next(_split([line], separator))[1]] for line in lines]


def _split_header(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = re.sub(r"\s+(?=[(\[])", "", line.lstrip("#% "))  # "x (m)" is one heading
    return _split_each([line], separator)[0]


def _count_numbers(cells: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _is_data(cells: list[str]) -> bool:
    is_pandas_header = cells == [str(place) for place in range(len(cells))]
    return _count_numbers(cells) > 1 and cells[0][:1] != "#" and not is_pandas_header
