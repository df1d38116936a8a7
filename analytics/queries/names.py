"""Who is who: a track is called "track 7" until the user's CSV gives it a name."""

import re
import unicodedata
from pathlib import Path

import pyarrow as pa

from analytics.errors import InputError
from analytics.importers.tables import Column, read_table
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import select_near

_COLUMNS = (
    Column("person_id", "integer", aliases=("track", "track_id", "id")),
    Column("name", "text", required=False, allow_blank=True),
    Column("role", "text", required=False, allow_blank=True),
    Column("run", "text", required=False, allow_blank=True),
)
_TRACKS = pa.schema(
    {
        "src": pa.int32(),
        "person_id": pa.int64(),
        "who": pa.int64(),  # one for all of a name's tracks, rising in the order of output
        "person": pa.string(),
        "role": pa.string(),
        "named": pa.bool_(),
        "chosen": pa.bool_(),  # by the person filter
    }
)
_TRACK_LABEL = re.compile(r"track -?\d+( \(.*\))?")

Track = tuple[str, int]  # run and person_id


@working_table
def tracks(study: Study) -> pa.Table:
    found = _list_tracks(study)
    names, roles = _read_names(study, set(found.values()))
    for source in study.known_sources:
        for person_id, name in source.info.person_names.items():
            names.setdefault((source.run, person_id), name)
    rows: list[dict] = []
    for (src, _), track in found.items():
        run, person_id = track
        label = f"track {person_id}" + (f" ({run})" if len(study.runs) > 1 else "")
        row: dict = {"src": src, "person_id": person_id, "named": track in names}
        rows.append({**row, "person": names.get(track, label), "role": roles.get(track)})
    # Names come first, by alphabet, then tracks in the order found.
    rows.sort(key=lambda row: (not row["named"], row["person"] if row["named"] else ""))
    chosen = _choose(rows, study)
    numbers: dict[str, int] = {}
    for row in rows:
        row["who"] = numbers.setdefault(row["person"], len(numbers))
        row["chosen"] = row["person"] in chosen
    return pa.Table.from_pylist(rows, _TRACKS)


@working_table
def persons(study: Study) -> str:
    return f"""
        SELECT who, person, max(role) AS role, named, chosen, min(person_id) AS first_id
        FROM {tracks(study)} GROUP BY ALL"""


def _list_tracks(study: Study) -> dict[tuple[int, int], Track]:
    """By `src` and `person_id`. Ids that the user gave are looked for in the whole source."""
    found: dict[tuple[int, int], Track] = {}
    whole = study.filters.names or study.filters.person
    for source in study.known_sources if whole else study.sources:
        rows = source.rows("people") if whole else select_near(study, source, "people")
        ids = study.fetch(f"SELECT DISTINCT person_id FROM {rows} ORDER BY ALL")[0].to_pylist()
        found |= {(source.src, person_id): (source.run, person_id) for person_id in ids}
    return found


def _choose(rows: list[dict], study: Study) -> set[str]:
    """Everyone that the person filter means, by id, name or role."""
    chosen = set() if study.filters.person else {row["person"] for row in rows}
    for wanted in study.filters.person:
        wanted = unicodedata.normalize("NFC", str(wanted))
        meant = {row["person"] for row in rows if wanted in (row["person"], row["role"])} or {
            row["person"] for row in rows if wanted.removeprefix("track ") == str(row["person_id"])
        }
        if not meant:
            raise InputError(
                f"there is no person {wanted!r}: give an id that `query RUN people` lists, "
                "or a name or role from the file given with --names."
            )
        chosen |= meant
    return chosen


def _read_names(study: Study, known: set[Track]) -> tuple[dict[Track, str], dict[Track, str]]:
    """Names and roles. Rows about runs that are not being queried are ignored."""
    given: dict[str, dict[Track, str]] = {"name": {}, "role": {}}
    if study.filters.names is None:
        return {}, {}
    table = read_table(Path(study.filters.names), _COLUMNS)
    if not given.keys() & table.columns.keys():
        raise InputError(f"{table.path} names nobody: fill in a column called name or role.")
    used = 0
    for row in range(len(table)):
        run = table["run"][row] if "run" in table else ""
        if not run and len(study.runs) > 1:
            raise InputError(
                f"{table.locate(row)}: with several runs, a run column must say which."
            )
        track = (run or next(iter(study.runs)), int(table["person_id"][row]))
        if track[0] not in study.runs:
            continue
        used += 1
        if track not in known and not study.filters.source:
            raise InputError(f"{table.locate(row)}: the run {track[0]} has no track {track[1]}.")
        for column in given.keys() & table.columns.keys():
            text = _clean(table[column][row], table.locate(row))
            if text and given[column].setdefault(track, text) != text:
                raise InputError(f"{table.locate(row)}: track {track[1]} has a second {column}.")
    if not used:
        raise InputError(f"{table.path} has no row whose run is {' or '.join(study.runs)}.")
    _refuse_second_roles(table.path, given["name"], given["role"])
    return given["name"], given["role"]


def _clean(text: str, where: str) -> str:
    """One spelling for what looks the same, on one line."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise InputError(f"{where}: {text!r} holds a control character; remove it.")
    if _TRACK_LABEL.fullmatch(text):
        raise InputError(f"{where}: {text!r} is what unnamed tracks are called; leave it empty.")
    return text


def _refuse_second_roles(path: Path, names: dict[Track, str], roles: dict[Track, str]) -> None:
    role_of: dict[str, str] = {}
    for track, role in roles.items():
        if track in names and role_of.setdefault(names[track], role) != role:
            raise InputError(
                f"{path} gives {names[track]!r} two roles, "
                f"{role_of[names[track]]!r} and {role!r}: keep one."
            )
