"""Who was in which group when: the stored groups as spans, and as corrections change them."""

import pyarrow as pa

from analytics.annotations.labels import AS_STORED
from analytics.queries.filters import parse_sizes
from analytics.queries.floor import is_marked, mark_zones
from analytics.queries.presence import check_names, stored_person_spans
from analytics.queries.readings import GROUP_KEYS, find_other_spans
from analytics.queries.spans import OVERLAP, OVERLAPS, add_times, find_spans
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import add_ticks, stretches
from analytics.queries.tracks import tracks
from analytics.store.source_rows import quote

_LABELS = pa.schema(
    {
        "src": pa.int32(),
        "stored_id": pa.int64(),
        **dict.fromkeys(["from_s", "to_s"], pa.float64()),
        "label": pa.int64(),
        **dict.fromkeys(["x_m", "y_m"], pa.float64()),
    }
)


@working_table
def stored_group_spans(study: Study) -> str | pa.Table:
    if study.filters.reading != "found" and (other := find_other_spans(study)) is not None:
        return other
    columns = "group_id, group_id AS stored_group_id, kind, members, x_m, y_m"
    return find_spans(
        study,
        "groups",
        GROUP_KEYS,
        lambda source: f"{columns}, {mark_zones(study, source)} AS zones",
        means=["x_m", "y_m"],
    )


@working_table
def group_spans(study: Study) -> str:
    """Spans over which a group has the same `members`: stored ids that each show one person.

    `has_posture` says whether any of them passes the posture filter.
    """
    names, posture = study.names_files, study.filters.posture
    edits = [study.get_edits(source) for source in study.sources]
    if not (names or posture or any(each and each.changes_groups for each in edits)):
        return f"SELECT *, true AS has_posture FROM {stored_group_spans(study)}"
    stays = _cut(_list_stays(study), tracks(study))
    if posture:
        stays = _cut(stays, stored_person_spans(study), f"posture = '{posture}' AS has_posture")
    else:
        stays = f"SELECT *, true AS has_posture FROM ({stays})"
    return add_times(study, _gather(study, study.store("stays", stays)))


@working_table
def pieces(study: Study) -> str:
    """The group spans, numbered. `chosen` ones pass the group filters."""
    filters = study.filters
    smallest, largest = parse_sizes("2+" if filters.size is None else filters.size)
    return f"""
        SELECT row_number() OVER (ORDER BY first_tick, group_id) AS piece, *, len(members) AS size,
               {is_marked(study, "zones")} AND size BETWEEN {smallest} AND {largest}
                   AND {quote(filters.kind)} IN (kind, 'all') AND has_posture AS chosen
        FROM {group_spans(study)}"""


@working_table
def member_spans(study: Study) -> str:
    """One row for each member of each piece."""
    check_names(study)
    return f"""
        SELECT p.* EXCLUDE (members), t.person_id, t.who
        FROM (SELECT *, unnest(members) AS stored_id FROM {pieces(study)}) p
        JOIN {tracks(study)} t USING (src, stored_id)
        WHERE p.first_tick BETWEEN t.first_tick AND t.last_tick"""


@working_table
def track_labels(study: Study) -> pa.Table:
    """The spans of those stored tracks that were corrected. A dropped one has no `label`."""
    return _list_labels(study, "tracks")


def _cut(stays: str, spans: str, added: str = "") -> str:
    """SQL for the parts that stays share with other spans of the same stored track."""
    return f"""
        SELECT a.* EXCLUDE (first_tick, last_tick), {OVERLAP}, {added}
        FROM ({stays}) a JOIN {spans} b USING (src, stored_id) WHERE {OVERLAPS}"""


def _list_stays(study: Study) -> str:
    """SQL for the spans that each stored track spends in a group, once episodes are corrected."""
    groups, members = (
        study.store(f"labels_of_{name}", add_ticks(study, _list_labels(study, name)))
        for name in ("groups", "members")
    )
    edits = [(s.src, each) for s in study.sources if (each := study.get_edits(s))]
    walking = "".join(f" OR src = {n} AND label IN {sorted(e.walking)}" for n, e in edits)
    return f"""
        WITH renamed AS (
            SELECT a.src, unnest(members) AS stored_id, stored_group_id, kind, a.x_m, a.y_m, zones,
                   if(b.src IS NULL OR label = stored_group_id, group_id, label) AS group_id,
                   {OVERLAP}
            FROM {stored_group_spans(study)} a LEFT JOIN {groups} b
            ON a.src = b.src AND stored_group_id = b.stored_id AND {OVERLAPS}
        ), stays AS (
            SELECT a.* EXCLUDE (first_tick, last_tick), {OVERLAP}
            FROM renamed a LEFT JOIN {members} b
            ON a.src = b.src AND a.stored_id = b.stored_id AND {OVERLAPS}
            WHERE b.src IS NULL OR label = {AS_STORED}
            UNION ALL BY NAME
            SELECT src, stored_id, label AS group_id, calibration_id, x_m, y_m, {OVERLAP},
                   if(false {walking}, 'walking', 'formation') AS kind
            FROM {members} a JOIN {stretches(study)} b USING (src)
            WHERE label != {AS_STORED} AND {OVERLAPS}
        )
        FROM stays WHERE group_id IS NOT NULL"""


def _list_labels(study: Study, name: str) -> pa.Table:
    rows = [
        (source.src, *span)
        for source in study.sources
        if (edits := study.get_edits(source))
        for span in getattr(edits, name)
    ]
    columns = zip(*rows, strict=True) if rows else [()] * len(_LABELS)
    arrays = [pa.array(c, f.type, from_pandas=True) for c, f in zip(columns, _LABELS, strict=True)]
    return pa.table(arrays, _LABELS)


def _gather(study: Study, stays: str) -> str:
    """SQL that cuts each group wherever a stay begins or ends, and lists each part's members.

    A stored group keeps its kind and centre. One that is new lies amid its members.
    """
    zones = "".join(f"WHEN src = {s.src} THEN {mark_zones(study, s)} " for s in study.sources)
    stored = "FILTER (zones IS NOT NULL)"
    return f"""
        WITH edges AS MATERIALIZED (
            SELECT *, row_number() OVER (ORDER BY src, group_id, tick) AS part,
                   lead(tick) OVER (ORDER BY src, group_id, tick) - 1 AS last_tick
            FROM (SELECT DISTINCT src, group_id, unnest([first_tick, last_tick + 1]) AS tick
                  FROM {stays})
        ), spread AS (
            SELECT s.* EXCLUDE (first_tick, last_tick), unnest(range(a.part, z.part)) AS part
            FROM {stays} s
            JOIN edges a ON a.src = s.src AND a.group_id = s.group_id AND a.tick = s.first_tick
            JOIN edges z ON z.src = s.src AND z.group_id = s.group_id AND z.tick = s.last_tick + 1
        ), parts AS (
            SELECT part, list_sort(list(stored_id)) AS members, bit_or(zones) AS stored_zones,
                   min(stored_group_id) AS stored_group_id, min(calibration_id) AS calibration_id,
                   bool_or(has_posture) AS has_posture,
                   coalesce(min(kind) {stored}, min(kind)) AS kind,
                   coalesce(min(x_m) {stored}, avg(x_m)) AS x_m,
                   coalesce(min(y_m) {stored}, avg(y_m)) AS y_m
            FROM spread GROUP BY part HAVING count(*) > 1
        )
        SELECT group_id, stored_group_id, kind, members, x_m, y_m, tick AS first_tick, last_tick,
               coalesce(stored_zones, CASE WHEN false THEN 0 {zones} END) AS zones, has_posture
        FROM parts JOIN edges USING (part)"""
