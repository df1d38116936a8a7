"""corrections.csv, line by line, so that a bad line spoils no other and is kept as it was typed."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from analytics.annotations.correction import Correction
from analytics.durations import parse_duration
from analytics.errors import CorrectionError, UserError
from analytics.store.files import write_atomically

FILE_NAME = "corrections.csv"
COLUMNS = (
    *("number", "action", "tracks", "group_id", "from_s", "to_s"),
    *("kind", "source", "note", "made"),
)
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe leads.
_FORMULA = re.compile(r"'*[=+\-@]")


@dataclass(frozen=True)
class Line:
    """A line of the file. One with a `problem` is left out of every answer."""

    place: int  # from 1
    text: str
    number: int
    correction: Correction | None  # None where it cannot be read
    problem: str | None = None
    new_id: int | None = None  # of the track or the group that it made


@dataclass(frozen=True)
class CorrectionsFile:
    """Keeps the user's separator, order of columns, and any further columns."""

    path: Path
    opening: Sequence[str] = ()  # lines above the header
    header: Sequence[str] = COLUMNS
    separator: str = ","
    lines: Sequence[Line] = ()

    @classmethod
    def read(cls, path: Path) -> "CorrectionsFile":
        try:
            texts = path.read_text(encoding="utf-8-sig").split("\n") if path.exists() else []
        except UnicodeDecodeError:
            raise CorrectionError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from None
        for place, text in enumerate(texts):
            for separator in ",;\t":
                header = _split(text, separator)
                if "action" in map(_simplify, header):
                    header += [name for name in COLUMNS if name not in map(_simplify, header)]
                    file = cls(path, texts[:place], header, separator)
                    return replace(file, lines=file._parse(texts[place + 1 :], place + 2))
        if any(text.strip() for text in texts):
            raise CorrectionError(f"{path} has no header: begin it with {','.join(COLUMNS)}")
        return cls(path)

    def to_line(self, correction: Correction, place: int) -> Line:
        assert correction.number
        values = {name: getattr(correction, name) for name in COLUMNS}
        values["tracks"] = " ".join(map(str, correction.tracks))
        for name in "source", "note":
            values[name] = "'" * bool(_FORMULA.match(values[name])) + values[name]
        text = self._join([values.get(_simplify(name)) for name in self.header])
        return Line(place, text, correction.number, correction)

    def write(self, lines: Sequence[Line]) -> None:
        texts = [*self.opening, self._join(self.header), *map(self._add_number, lines)]
        with write_atomically(self.path) as file:
            # Without the byte order mark, Excel takes UTF-8 for its local code page.
            file.write("".join(f"{text}\n" for text in texts).encode("utf-8-sig"))

    def _parse(self, texts: list[str], first_place: int) -> list[Line]:
        """Lines without a number get the next ones."""
        rows = [
            (place, text, self._name_cells(text))
            for place, text in enumerate(texts, first_place)
            if text.strip(self.separator + ' "')
        ]
        given = [_read_number(cells) for *_, cells in rows]
        last, taken, lines = max(given, default=0), set(), []
        for (place, text, cells), number in zip(rows, given, strict=True):
            if not number or number in taken:  # as when a line was copied
                number = last = last + 1
            taken.add(number)
            try:
                lines.append(
                    Line(place, text, number, _to_correction(cells, number, self.separator))
                )
            except UserError as error:
                lines.append(Line(place, text, number, None, str(error)))
        return lines

    def _name_cells(self, text: str) -> dict[str, str]:
        cells = [cell.strip() for cell in _split(text, self.separator)]
        named = dict(zip(map(_simplify, self.header), cells, strict=False))
        return named | {"": "".join(cells[len(self.header) :])}

    def _add_number(self, line: Line) -> str:
        """Numbers are written down before any line is removed, as ids are made from them."""
        if line.correction is None or _read_number(self._name_cells(line.text)) == line.number:
            return line.text
        cells = _split(line.text, self.separator)
        cells += [""] * (len(self.header) - len(cells))
        cells[list(map(_simplify, self.header)).index("number")] = str(line.number)
        return self._join(cells)

    def _join(self, cells: Sequence[object]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator="").writerow(cells)
        return text.getvalue()


def _split(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [text]


def _simplify(word: str) -> str:
    return re.sub(r"[\s-]+", "_", word.strip().lower())


def _read_number(cells: dict[str, str]) -> int:
    return int(cells["number"]) if re.fullmatch(r"[0-9]{1,8}", cells.get("number", "")) else 0


def _to_correction(cells: dict[str, str], number: int, separator: str) -> Correction:
    if cells[""]:
        raise CorrectionError("it has more cells than the header: put spaces between tracks.")
    text = {name: cells.get(name, "") for name in COLUMNS}
    text = {name: "" if cell == "NA" else cell for name, cell in text.items()}  # R's blank
    for name in "source", "note":
        text[name] = text[name].removeprefix("'") if _FORMULA.match(text[name]) else text[name]
    group_ids = _read_ids(text["group_id"])
    if len(group_ids) > 1:
        raise CorrectionError("it names several groups: give each a line.")
    from_s, to_s = (_read_time(text[name], separator) for name in ("from_s", "to_s"))
    return Correction(
        action=_simplify(text["action"]),
        tracks=_read_ids(text["tracks"]),
        group_id=group_ids[0] if group_ids else None,
        from_s=from_s,
        to_s=to_s,
        kind=text["kind"].lower(),
        source=text["source"],
        note=text["note"],
        number=number,
        made=text["made"],
    )


def _read_time(text: str, separator: str) -> float | None:
    """Spreadsheets that part cells with semicolons write a decimal comma."""
    if separator != ";" and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise CorrectionError(f"{text} may be thousands or a decimal: write it without a comma.")
    return parse_duration(text.replace(",", ".")) if text else None


def _read_ids(text: str) -> list[int]:
    # pandas writes a column of ids with blanks in it as 7.0.
    found = [re.fullmatch(r"(-?[0-9]{1,18})(\.0)?", w) for w in re.findall(r"[^\s,;\[\]]+", text)]
    if not all(found):
        raise CorrectionError(f"{text!r:.60} is not a list of ids, such as 3 5.")
    return [int(match[1]) for match in found if match]
