"""A names file: whom each track shows, for all of its life or for a range of time."""

import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from analytics.annotations.labels import round_range
from analytics.errors import InputError
from analytics.importers.tables import Column, Table, read_table

NAMES_FILE = "names.csv"  # a run's own, which holds unless another is given
PROPOSED_NAME = re.compile(r"(person|extra) \d+'*")  # as `link` calls people
COLUMNS = (
    Column("person_id", "integer", aliases=("track", "track_id", "id")),
    *(Column(name, "text", required=False, allow_blank=True) for name in ("name", "role", "run")),
    Column("from_s", required=False, allow_blank=True, aliases=("start_s", "from", "start")),
    Column("to_s", required=False, allow_blank=True, aliases=("end_s", "to", "end")),
)
_TRACK_LABEL = re.compile(r"track -?\d+( \(.*\))?")

TrackKey = tuple[str, int]  # run and person_id


@dataclass(frozen=True)
class Naming:
    """A row of the file. It holds for the frames with `from_s` <= `time_s` < `to_s`."""

    name: str
    role: str = ""
    from_s: float = -math.inf
    to_s: float = math.inf
    where: str = ""  # its file and line


def read_names(
    path: Path, runs: Collection[str], is_own: bool = False
) -> dict[TrackKey, list[Naming]]:
    """The rows about these runs. Others are ignored, so that one file can serve a whole study.

    A run's own file that is about one run is about that run, whatever its folder is now called.
    """
    table = read_table(path, COLUMNS)
    tells_runs = "run" in table and not (is_own and len(set(table["run"])) == 1)
    if "name" not in table and "role" not in table and not is_own:
        raise InputError(f"{table.path} names nobody: fill in a column called name or role.")
    found: dict[TrackKey, list[Naming]] = {}
    spellings: dict[str, str] = {}
    for row in range(len(table)):
        run = table["run"][row] if tells_runs else ""
        if not run and len(runs) > 1:
            raise InputError(
                f"{table.locate(row)}: with several runs, a run column must say which."
            )
        track = (run or next(iter(runs)), int(table["person_id"][row]))
        if track[0] in runs:
            naming = _read_row(table, row, spellings)
            _refuse_overlap(track[1], naming, found.setdefault(track, []))
            found[track].append(naming)
    if not found:
        raise InputError(f"{table.path} has no row whose run is {' or '.join(runs)}.")
    return found


def _read_row(table: Table, row: int, spellings: dict[str, str]) -> Naming:
    """A name in another letter case takes the spelling of its first row."""
    where = table.locate(row)
    name, role = (clean_name(table[c][row], where) if c in table else "" for c in ("name", "role"))
    name, role = (spellings.setdefault(text.casefold(), text) for text in (name, role))
    from_s, to_s = (
        float(table[column][row]) if column in table and not math.isnan(table[column][row]) else end
        for column, end in (("from_s", -math.inf), ("to_s", math.inf))
    )
    if from_s > to_s:
        raise InputError(f"{where}: from_s {from_s:.10g} is after to_s {to_s:.10g}.")
    return Naming(name, role, *round_range(from_s, to_s), where)


def clean_name(text: str, where: str) -> str:
    """One spelling for what looks the same, on one line."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    text = re.sub(r"^'(?=[=+\-@])", "", text)  # which keeps a spreadsheet from running it
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise InputError(f"{where}: {text!r} holds a control character; remove it.")
    if _TRACK_LABEL.fullmatch(text):
        raise InputError(f"{where}: {text!r} is what unnamed tracks are called; leave it empty.")
    return text


def _refuse_overlap(person_id: int, new: Naming, earlier: list[Naming]) -> None:
    for old in (old for old in earlier if old.from_s < new.to_s and new.from_s < old.to_s):
        for column in "name", "role":
            if len({getattr(old, column), getattr(new, column)} - {""}) > 1:
                raise InputError(
                    f"{new.where}: track {person_id} has a second {column} at the same time; "
                    "from_s and to_s can part them."
                )
