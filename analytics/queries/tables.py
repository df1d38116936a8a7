"""The stored tables as users' SQL sees them: within the chosen times, and corrected."""

import pyarrow as pa

from analytics.queries.groups import group_spans, track_labels
from analytics.queries.study import Study
from analytics.queries.ticks import is_near, ticks
from analytics.store.schema import ALL_SCHEMAS
from analytics.store.source_rows import TIME, SourceRows, quote

_IS_LABELLED = f"l.stored_id = r.person_id AND {TIME} >= l.from_s AND {TIME} < l.to_s"


def select_table(study: Study, table: str) -> str:
    """SQL for a table of the chosen sources. Several runs add a `run` column."""
    nothing = study.store(f"no_{table}", ALL_SCHEMAS[table].empty_table())
    parts = [f"SELECT *, '' AS run FROM {nothing}"]
    for source in (source for source in study.sources if table in source.files):
        parts.append(f"SELECT *, {quote(source.run)} AS run FROM {_select(study, source, table)}")
    columns = "*" if len(study.runs) > 1 else "* EXCLUDE (run)"
    return f"SELECT {columns} FROM ({' UNION ALL BY NAME '.join(parts)})"


def _select(study: Study, source: SourceRows, table: str) -> str:
    edits, rows = study.get_edits(source), source.stored(table)
    if study.filters.limits_time or study.filters.calibration is not None or edits:
        kept = f"SELECT frame FROM {ticks(study)} WHERE src = {source.src}"
        rows = f"(FROM {rows} WHERE {is_near(study, source)} AND frame IN ({kept}))"
    if not edits:
        return rows
    if table == "sightings":
        return f"(SELECT * EXCLUDE (stored_id) FROM ({_relabel(study, source, rows)}))"
    correct = {"people": _correct_people, "groups": _correct_groups, "frames": _correct_frames}
    return f"({correct[table](study, source, rows)})" if table in correct else rows


def _correct_people(study: Study, source: SourceRows, rows: str) -> str:
    members = f"""
        SELECT unnest(members) AS stored_id, group_id, first_frame, last_frame
        FROM {group_spans(study)} WHERE src = {source.src}"""
    return f"""
        SELECT r.* EXCLUDE (stored_id)
               REPLACE (if(r.frame <= m.last_frame, m.group_id, NULL) AS group_id)
        FROM ({_relabel(study, source, rows)}) r ASOF LEFT JOIN ({members}) m
        ON r.stored_id = m.stored_id AND r.frame >= m.first_frame
        ORDER BY frame, person_id"""


def _correct_groups(study: Study, source: SourceRows, rows: str) -> str:
    """A group that a person made has no confidence."""
    spans = f"""
        WITH members AS (
            SELECT first_tick, group_id, start_s AS time_s, NULL::BIGINT AS frame,
                   unnest(members) AS person_id
            FROM {group_spans(study)} WHERE src = {source.src}
        ), relabelled AS (
            SELECT first_tick, group_id, list_sort(list(person_id)) AS members
            FROM ({_relabel(study, source, "members")}) GROUP BY ALL
        )
        SELECT group_id, stored_group_id, kind, x_m, y_m, relabelled.members,
               unnest(range(first_tick, last_tick + 1)) AS tick
        FROM {group_spans(study)} JOIN relabelled USING (first_tick, group_id)"""
    return f"""
        SELECT f.source, t.frame, f.time_s, f.timestamp, s.group_id, s.kind,
               len(s.members)::INT AS size, s.members, coalesce(g.x_m, s.x_m) AS x_m,
               coalesce(g.y_m, s.y_m) AS y_m, g.confidence
        FROM ({spans}) s JOIN {ticks(study)} t USING (tick)
        JOIN {source.stored("frames")} f ON f.frame = t.frame
        LEFT JOIN {rows} g ON g.frame = t.frame AND g.group_id = s.stored_group_id
        ORDER BY t.frame, s.group_id"""


def _correct_frames(study: Study, source: SourceRows, rows: str) -> str:
    """Dropped time is a gap."""
    edits = study.get_edits(source)
    assert edits
    dropped = f"""
        SELECT frame, count(*) AS dropped FROM {source.stored("people")} r
        JOIN (FROM {_select_labels(study, source)} WHERE label IS NULL) l ON {_IS_LABELLED}
        GROUP BY frame"""
    ends = study.store(
        f"dropped_{source.src}",
        pa.table({"until_s": pa.array([to_s for _, to_s in edits.dropped], pa.float64())}),
    )
    return f"""
        SELECT * EXCLUDE (dropped, until_s) REPLACE (
            (n_people - coalesce(dropped, 0))::INT AS n_people,
            after_gap OR coalesce(lag({TIME}) OVER (ORDER BY frame) < until_s, false) AS after_gap)
        FROM {rows} LEFT JOIN ({dropped}) USING (frame) ASOF LEFT JOIN {ends} ON {TIME} >= until_s
        ORDER BY frame"""


def _relabel(study: Study, source: SourceRows, rows: str) -> str:
    """SQL for rows of people with their corrected ids, and without those that were dropped."""
    return f"""
        SELECT r.* REPLACE (coalesce(label, r.person_id) AS person_id), r.person_id AS stored_id
        FROM {rows} r LEFT JOIN {_select_labels(study, source)} l ON {_IS_LABELLED}
        WHERE l.stored_id IS NULL OR label IS NOT NULL"""


def _select_labels(study: Study, source: SourceRows) -> str:
    return f"(FROM {track_labels(study)} WHERE src = {source.src})"
