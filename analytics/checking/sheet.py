"""A blind check on paper: a folder of stills, and a CSV file in which to answer."""

import re
from collections.abc import Callable
from pathlib import Path

import cv2
import pyarrow as pa

from analytics.annotations.checks import BlindCheck, CheckMoment
from analytics.checking.blind import Answer, draw_stills
from analytics.errors import InputError
from analytics.importers.tables import Column, read_table
from analytics.outputs.export.files import create
from analytics.outputs.export.tables import write_spreadsheet
from analytics.queries import Study

SHEET_NAME = "answers.csv"
NO_GROUPS = "none", "no", "nobody", "alone", "0", "-"
UNCLEAR = "skip", "unclear"
_COLUMNS = (
    Column("moment", "integer"),
    Column("frame", "integer", required=False),
    Column("groups", "text", allow_blank=True),
)


def write_sheet(
    study: Study,
    check: BlindCheck,
    out: Path,
    video: Path | None = None,
    on_progress: Callable[[float, float], None] = lambda done, total: None,
) -> Path:
    """Writes the stills, and the file for answers unless it is there. Returns that file."""
    sheet, rows = out / SHEET_NAME, []
    if sheet.exists():
        _read_rows(sheet, check)  # another sample's stills stay with its answers
    stills = draw_stills(study, check.moments, video)
    for number, (moment, still) in enumerate(zip(check.moments, stills, strict=True), 1):
        name = f"moment-{number:03d}.jpg"
        with create(out / name) as file:
            file.write(cv2.imencode(".jpg", still[..., ::-1])[1].tobytes())
        row = {"moment": number, "still": name, "frame": moment.frame}
        rows.append(row | {"people": " ".join(moment.people), "groups": _spell(moment)})
        on_progress(number, len(check.moments))
    if not sheet.exists():
        write_spreadsheet(sheet, pa.Table.from_pylist(rows))
    return sheet


def read_answers(path: Path, check: BlindCheck) -> dict[int, Answer]:
    """By the moment's number. A moment whose cell is empty has no answer yet."""
    texts = _read_rows(path, check)
    return {n: parse_answer(text, check.moments[n - 1]) for n, text in texts.items() if text}


def parse_answer(text: str, moment: CheckMoment) -> Answer:
    """Reads "A B C; D E", and likewise "abc/de", "A+B+C, D+E" or "A, B, C; D, E"."""
    if (text := text.strip().lower()) in UNCLEAR:
        return None
    if text in NO_GROUPS and not (text.isalpha() and set(text.upper()) <= moment.people.keys()):
        return []
    # Up to Z, letters need nothing between them.
    letter = r"[^\s,+&-]" if all(len(name) == 1 for name in moment.people) else r"[^\s,+&-]+"
    groups = []
    for part in re.split(r"[;/|\n]", re.sub(r"\band\b", " ", text)):
        for between in r"[,\s]", ",":
            pieces = [
                re.findall(letter, piece) for piece in re.split(between, part) if piece.strip()
            ]
            if pieces and all(len(piece) > 1 for piece in pieces):
                groups += pieces
                break
        else:
            groups.append(re.findall(letter, part))
    return groups


def _spell(moment: CheckMoment) -> str:
    if moment.groups is None:
        return UNCLEAR[0] if moment.skipped else ""
    return "; ".join(" ".join(group) for group in moment.groups) or NO_GROUPS[0]


def _read_rows(path: Path, check: BlindCheck) -> dict[int, str]:
    table, texts = read_table(path, _COLUMNS), {}
    for row, number in enumerate(table["moment"].tolist()):
        is_known = 1 <= number <= len(check.moments)
        if not is_known or (
            "frame" in table and table["frame"][row] != check.moments[number - 1].frame
        ):
            raise InputError(
                f"{table.locate(row)} is not a moment of this run's check, but of another sample: "
                "keep each sample in a folder of its own (--out)."
            )
        if number in texts:
            raise InputError(f"{table.locate(row)}: moment {number} has a second row; keep one.")
        texts[number] = table["groups"][row]
    return texts
