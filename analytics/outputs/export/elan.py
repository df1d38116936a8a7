"""ELAN's annotation format (EAF 3.0): a tier for each person, an annotation for each membership."""

import json
import mimetypes
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

from analytics.importers.marks import FILTERS_PROPERTY, KEPT_FILTERS
from analytics.outputs.export.files import add, write_xml
from analytics.queries import Study
from analytics.queries.episodes import memberships
from analytics.queries.people import track_times
from analytics.queries.tracks import persons

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"

Annotation = tuple[int, int, str]  # from and to in milliseconds, and text


def write_elan(study: Study, out: Path) -> list[Path]:
    """Times are `time_s`, so a source of one file is linked and plays in step."""
    study.require_times("an ELAN file")
    files = study.require_one_source("an ELAN file").info.files if study.sources else []
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element(
        "ANNOTATION_DOCUMENT", AUTHOR="fformation", DATE=date, FORMAT="3.0", VERSION="3.0"
    )
    root.set(_SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    header = add(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if len(files) == 1:
        kind = mimetypes.guess_type(files[0])[0] or "video/*"
        add(
            header, "MEDIA_DESCRIPTOR", MEDIA_URL=Path(files[0]).absolute().as_uri(), MIME_TYPE=kind
        )
    tiers = _list_tiers(study)
    # So that what the filters left out is not taken for deleted when the file comes back.
    kept = {
        name: value for name in KEPT_FILTERS if (value := getattr(study.filters, name)) is not None
    }
    add(header, "PROPERTY", NAME=FILTERS_PROPERTY).text = json.dumps(kept, default=str)
    last_id = add(header, "PROPERTY", NAME="lastUsedAnnotationId")
    # Each annotation has time slots of its own, so that dragging one moves no other.
    slots, times, number = add(root, "TIME_ORDER"), [], 0
    for person, annotations in tiers.items():
        tier = add(root, "TIER", LINGUISTIC_TYPE_REF="group", PARTICIPANT=person, TIER_ID=person)
        for start, end, text in annotations:
            number += 1
            times += [(start, f"ts{2 * number - 1}"), (end, f"ts{2 * number}")]
            ends = {"TIME_SLOT_REF1": times[-2][1], "TIME_SLOT_REF2": times[-1][1]}
            aligned = add(
                add(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{number}", **ends
            )
            add(aligned, "ANNOTATION_VALUE").text = text
    for time, slot in sorted(times):
        add(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=time)
    last_id.text = str(number)
    add(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="group", TIME_ALIGNABLE="true")
    return write_xml(study, out, root)


def _list_tiers(study: Study) -> dict[str, list[Annotation]]:
    people = study.fetch(f"""
        SELECT person FROM {persons(study)}
        WHERE who IN (SELECT who FROM {track_times(study)}) ORDER BY who""")
    tiers: dict[str, list[Annotation]] = {person: [] for person in people[0].to_pylist()}
    rows = study.fetch(f"""
        SELECT me.person, round(m.start_s * 1000)::BIGINT, round(m.end_s * 1000)::BIGINT,
               concat('episode ', m.episode, ' with ' || array_to_string(
                   [o.person FOR o IN list_sort(list(DISTINCT {{'who': p.who, person: p.person}})
                    FILTER (p.who IS NOT NULL))], ', '))
        FROM {memberships(study)} m JOIN {persons(study)} me USING (who)
        LEFT JOIN {memberships(study)} n
            ON n.episode = m.episode AND n.who != m.who
            AND n.start_s < m.end_s AND m.start_s < n.end_s
        LEFT JOIN {persons(study)} p ON p.who = n.who
        WHERE me.chosen GROUP BY me.person, m.episode, m.start_s, m.end_s ORDER BY m.start_s""")
    for person, *annotation in zip(*(c.to_pylist() for c in rows.columns), strict=True):
        tiers.setdefault(person, []).append(tuple(annotation))
    return {person: _remove_overlaps(annotations) for person, annotations in tiers.items()}


def _remove_overlaps(annotations: list[Annotation]) -> list[Annotation]:
    """A tier allows none. A bridged membership gives way to one that starts within it."""
    waiting, begun, result = annotations[::-1], [], []
    for start, end in pairwise(sorted({time for a in annotations for time in a[:2]})):
        while waiting and waiting[-1][0] <= start:
            begun.append(waiting.pop())
        while begun and begun[-1][1] <= start:
            begun.pop()
        if begun:
            result.append((start, end, begun[-1][2]))
    return result
