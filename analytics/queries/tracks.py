"""Who is who: from stored tracks, through corrections and names, to people.

A track is called "track 7" until the user's file gives it a name.
"""

import math
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from analytics.annotations.labels import Span, cover
from analytics.annotations.names import NAMES_FILE, PROPOSED_NAME, Naming, TrackKey, read_names
from analytics.errors import InputError
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import add_ticks, select_near, select_rows, stretches
from analytics.store.info import IDS_PER_SOURCE, NEW_IDS
from analytics.store.source_rows import SourceRows

_TRACKS = pa.schema(
    {
        "src": pa.int32(),
        "stored_id": pa.int64(),
        "from_s": pa.float64(),
        "to_s": pa.float64(),
        "person_id": pa.int64(),  # as corrected
        "who": pa.int64(),  # one for all of a name's tracks, rising in the order of output
        "person": pa.string(),
        "role": pa.string(),
        "named": pa.bool_(),
        "chosen": pa.bool_(),  # by the person filter
    }
)

Namings = Mapping[TrackKey, list[Naming]]


@working_table
def tracks(study: Study) -> pa.Table:
    """A row for each part of a stored track that shows one person. Dropped parts have none."""
    # Ids that the user gave are looked for in the whole of every source.
    whole = bool(study.names_files or study.filters.person)
    sources = study.known_sources if whole else study.sources
    spans = {source: _list_spans(study, source, whole) for source in sources}
    namings = _read_namings(study, spans)
    rows = [
        row
        for source in sources
        for span in _keep_relevant(study, source, spans[source], namings)
        for row in _name_parts(study, source, span, namings)
    ]
    _refuse_second_roles(study, rows)
    # Names come first, by alphabet, then tracks by id.
    rows.sort(key=lambda r: (not r["named"], r["named"] and r["person"], r["src"], r["person_id"]))
    chosen = _choose(rows, study)
    numbers: dict[str, int] = {}
    for row in rows:
        row["who"] = numbers.setdefault(row["person"], len(numbers))
        row["chosen"] = row["person"] in chosen
    return add_ticks(study, pa.Table.from_pylist(rows, _TRACKS))


@working_table
def persons(study: Study) -> str:
    """`number` is a person's lowest id. Of two names on one track, the second gets a new one."""
    return f"""
        WITH listed AS (
            SELECT who, person, max(role) AS role, named, chosen, min(person_id) AS first_id
            FROM {tracks(study)} GROUP BY ALL
        )
        SELECT * EXCLUDE (first_id),
               if(who = min(who) OVER (PARTITION BY first_id), first_id,
                  max(first_id) OVER () + 1 + who) AS number
        FROM listed"""


def select_people(study: Study, source: SourceRows, rows: str | None = None) -> str:
    """A subquery of people's rows in the kept frames and posture, with the columns of `tracks`.

    Their `group_id` is left out, since only `member_spans` knows it after corrections.
    """
    return f"""(
        SELECT r.* EXCLUDE (person_id, group_id), t.* EXCLUDE (src, first_tick, last_tick)
        FROM {rows or select_rows(study, source, "people")} r
        JOIN (FROM {tracks(study)} WHERE src = {source.src}) t
        ON t.stored_id = r.person_id AND r.tick BETWEEN t.first_tick AND t.last_tick
        WHERE {is_in_posture(study)})"""


def is_in_posture(study: Study) -> str:
    """An SQL condition on `posture`."""
    return f"posture = '{study.filters.posture}'" if study.filters.posture else "true"


def _list_spans(study: Study, source: SourceRows, whole: bool) -> list[Span]:
    edits = study.get_edits(source)
    if edits and edits.tracks.changed:
        spans = (span for i in source.find_lifetimes("people") for span in edits.tracks.of(i))
        return [span for span in spans if span.label is not None]
    if whole:
        return [cover(i, *life, i) for i, life in source.find_lifetimes("people").items()]
    ids = study.fetch(f"SELECT DISTINCT person_id FROM {select_near(study, source, 'people')}")
    return [Span(i, -math.inf, math.inf, i) for i in ids[0].to_pylist()]


def _keep_relevant(
    study: Study, source: SourceRows, spans: list[Span], namings: Namings
) -> list[Span]:
    """A minute of a long run need not go through all its nameless tracks."""
    if study.filters.person or not study.filters.limits_time:
        return spans
    [(start_s, end_s)] = study.db.sql(f"""
        SELECT coalesce(min(start_s), 'inf'), coalesce(max(end_s), '-inf')
        FROM {stretches(study)} WHERE src = {source.src}""").fetchall()
    return [
        span
        for span in spans
        if (span.from_s <= end_s and start_s <= span.to_s) or (source.run, span.label) in namings
    ]


def _read_namings(study: Study, spans: Mapping[SourceRows, list[Span]]) -> Namings:
    if study.filters.names:
        namings = read_names(Path(study.filters.names), study.runs)
        _refuse_unknown_tracks(study, spans, namings)
    else:  # a run's own names outlast the tracks that are pruned, masked or no longer split off
        namings = _read_own_names(study)
    for source in spans:
        edits = study.get_edits(source)
        # A name given before its track was joined to a nameless one still holds.
        for joined, into in edits.joined.items() if edits else ():
            if (source.run, joined) in namings:
                namings.setdefault((source.run, into), namings[source.run, joined])
    return namings


def _read_own_names(study: Study) -> dict[TrackKey, list[Naming]]:
    """One run's "person 1" is not another's."""

    def keep_apart(naming: Naming, run: str) -> Naming:
        is_ambiguous = len(study.runs) > 1 and PROPOSED_NAME.fullmatch(naming.name)
        return replace(naming, name=f"{naming.name} ({run})") if is_ambiguous else naming

    return {
        track: [keep_apart(naming, run) for naming in namings]
        for run, path in study.names_files.items()
        for track, namings in read_names(path, [run], is_own=True).items()
    }


def _refuse_unknown_tracks(
    study: Study, spans: Mapping[SourceRows, list[Span]], namings: Namings
) -> None:
    known = {(source.run, span.label) for source in spans for span in spans[source]}
    known |= {(source.run, i) for source in spans for i in source.find_lifetimes("people")}
    for run, person_id in sorted(namings.keys() - known):
        is_corrected = person_id % IDS_PER_SOURCE > NEW_IDS and not study.filters.corrections
        if not study.filters.source and not is_corrected:
            where = namings[run, person_id][0].where
            raise InputError(f"{where}: the run {run} has no track {person_id}.")


def _name_parts(study: Study, source: SourceRows, span: Span, namings: Namings) -> Iterator[dict]:
    assert span.label is not None
    given = namings.get((source.run, span.label), [])
    cuts = {t for n in given for t in (n.from_s, n.to_s) if span.from_s < t < span.to_s}
    label = f"track {span.label}" + (f" ({source.run})" if len(study.runs) > 1 else "")
    for from_s, to_s in pairwise([span.from_s, *sorted(cuts), span.to_s]):
        holding = [naming for naming in given if naming.from_s <= from_s < naming.to_s]
        name = max((naming.name for naming in holding), default="")
        name = name or source.info.person_names.get(span.label, "")
        yield {
            **{"src": source.src, "stored_id": span.stored_id, "from_s": from_s, "to_s": to_s},
            **{"person_id": span.label, "person": name or label, "named": bool(name)},
            "role": max((naming.role for naming in holding), default="") or None,
        }


def _choose(rows: list[dict], study: Study) -> set[str]:
    """Everyone that the person filter means, by id, name or role."""
    chosen = set() if study.filters.person else {row["person"] for row in rows}
    for wanted in study.filters.person:
        wanted = unicodedata.normalize("NFC", str(wanted))
        meant = {
            row["person"]
            for row in rows
            if wanted.casefold() in map(str.casefold, filter(None, (row["person"], row["role"])))
        } or {
            row["person"] for row in rows if wanted.removeprefix("track ") == str(row["person_id"])
        }
        if not meant:
            raise InputError(
                f"there is no person {wanted!r}: give an id that `query RUN people` lists, "
                "or a name or role from the names file (--names)."
            )
        chosen |= meant
    return chosen


def _refuse_second_roles(study: Study, rows: list[dict]) -> None:
    role_of: dict[str, str] = {}
    for row in rows:
        name, role = row["person"], row["role"]
        if row["named"] and role and role_of.setdefault(name, role) != role:
            raise InputError(
                f"{study.filters.names or NAMES_FILE} gives {name!r} two roles, "
                f"{role_of[name]!r} and {role!r}: keep one."
            )
