"""Folders of CSV files, and MOTChallenge text."""

import io
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from analytics.errors import QueryError
from analytics.importers.boxes import MOT_FIRST_PIXEL
from analytics.outputs.export.files import create
from analytics.queries import QUERIES, Study, compute_timeline
from analytics.queries.floor import is_in_zones, list_zone_names
from analytics.queries.formats import write_csv
from analytics.queries.notes import list_notes
from analytics.queries.presence import check_names
from analytics.queries.tracks import persons, select_people

NOTES_FILE = "fformation-notes.txt"
_OF_NOBODY = ("totals", "coverage", "timeline", "zones")
_OF_INDIVIDUALS = ("episodes", "memberships", "pairs", "people", "network")


def write_answers(study: Study, out: Path, every: float | str = "1m") -> list[Path]:
    """One CSV file for each question."""
    return _write_folder(study, out, _OF_NOBODY + _OF_INDIVIDUALS, every)


def write_totals(study: Study, out: Path, every: float | str = "15m") -> list[Path]:
    """Only the answers that hold no id, name or position."""
    study.require_times("an export of totals")
    if study.filters.person:
        raise QueryError("totals for one person or role are about individuals: leave out --person.")
    if stray := [p for p in out.glob("*.csv") if p.stem in _OF_INDIVIDUALS]:
        raise QueryError(f"{stray[0]} is about individuals: give the totals a folder of their own.")
    return _write_folder(study, out, _OF_NOBODY, every)


def write_spreadsheet(path: Path, rows: pa.Table) -> None:
    text = io.StringIO()
    write_csv(rows, text)
    with create(path) as file:
        # Without the byte order mark, Excel takes UTF-8 for its local code page.
        file.write(text.getvalue().encode("utf-8-sig"))


def write_mot(study: Study, out: Path) -> list[Path]:
    """Frames and pixels count from 1. All tracks of one name take the lowest of their ids."""
    source = study.require_one_source("a MOTChallenge file")
    if study.fetch(f'SELECT "left" FROM {source.rows("people")} LIMIT 1')[0].null_count:
        raise QueryError(f"the source {source.info.name!r} has positions only, and no boxes.")
    check_names(study)
    rows = study.db.sql(f"""
        SELECT frame + 1, number, (COLUMNS(['left', 'top']) + {MOT_FIRST_PIXEL})::DECIMAL(12, 2),
               COLUMNS(['width', 'height'])::DECIMAL(12, 2),
               coalesce(confidence, 1)::DECIMAL(6, 3), -1 AS x, -1 AS y, -1 AS z
        FROM {select_people(study, source)} t JOIN {persons(study)} USING (who)
        WHERE t.chosen AND {is_in_zones(study, source)} ORDER BY 1, 2""").to_arrow_reader()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with create(out) as file:
        for batch in rows:
            pyarrow.csv.write_csv(batch, file, options)
    return [out]


def _is_export(path: Path) -> bool:
    """Users call their own tables people.csv too. Every answer begins with these two columns."""
    opening = "run,source,".encode("utf-8-sig")
    with path.open("rb") as file:
        return file.read(len(opening)) == opening


def _write_folder(
    study: Study, out: Path, names: tuple[str, ...], every: float | str
) -> list[Path]:
    if out.is_file():
        raise QueryError(f"{out} is a file: this export needs a folder for --out.")
    unanswerable = {"timeline", "network"} if study.untimed else set()
    if not list_zone_names(study):
        unanswerable.add("zones")
    answers = {
        out / f"{name}.csv": compute_timeline(study, every)
        if name == "timeline"
        else QUERIES[name](study)
        for name in names
        if name not in unanswerable
    }
    if others := [path for path in answers if path.is_file() and not _is_export(path)]:
        raise QueryError(f"{others[0]} is no earlier export to replace: choose another --out.")
    for path, rows in answers.items():
        write_spreadsheet(path, rows)
    # The files travel without the terminal's warnings.
    notes, path = list_notes(study), out / NOTES_FILE
    if not notes:
        path.unlink(missing_ok=True)
        return list(answers)
    with create(path) as file:
        file.write("".join(f"{note}\n" for note in notes).encode())
    return [*answers, path]
