"""The groups under a stricter or a looser reading of who is together, from labels in `people`."""

import pyarrow as pa

from analytics.queries.floor import mark_zones
from analytics.queries.spans import gather_spans, merge_spans
from analytics.queries.study import Study
from analytics.queries.ticks import list_batches, select_rows
from analytics.store.source_rows import SourceRows

GROUP_KEYS = ["group_id", "stored_group_id", "kind", "members", "zones"]


def has_readings(study: Study) -> bool:
    """Rows from before these labels were kept come first, so the first one tells."""
    if study.filters.kind == "walking":
        return False
    firsts = (
        study.fetch(f"SELECT loose_group FROM {s.rows('people')} WHERE x_m IS NOT NULL LIMIT 1")
        for s in study.sources
    )
    return not any(first[0].null_count for first in firsts)


def find_other_spans(study: Study) -> pa.Table | None:
    """As `stored_group_spans`. Members are listed a batch at a time, as that takes much memory."""
    tables = [
        study.fetch(merge_spans(study, _select(study, source, frames), GROUP_KEYS, ["x_m", "y_m"]))
        for source in study.sources
        for frames, _ in list_batches(study, source)
    ]
    return pa.concat_tables(tables) if tables else None


def _select(study: Study, source: SourceRows, frames: tuple[int, int]) -> str:
    """Walking groups stay as found. A formation takes its members' stored id, if that is free.

    Listing members is slow, so it is done only in the frames where someone's label changes. A
    group may cross a zone's edge in any frame.
    """
    people, groups = (select_rows(study, source, table, frames) for table in ("people", "groups"))
    label, moves = f"{study.filters.reading}_group", "tick" if study.filters.zone else "0"
    labelled = f"""
        SELECT tick, bit_xor(hash(person_id, {label}, group_id, {moves})) AS labels
        FROM {people} GROUP BY tick"""
    return f"""
        WITH unchanged AS (
            SELECT first_tick AS tick, last_tick FROM ({gather_spans(study, labelled, ["labels"])})
        ), formations AS (
            SELECT tick, last_tick, calibration_id, list_sort(list(person_id)) AS members,
                   min(person_id) AS lowest, min(group_id) AS stored_group_id,
                   avg(x_m) AS x_m, avg(y_m) AS y_m
            FROM {people} JOIN unchanged USING (tick) WHERE {label} IS NOT NULL
            GROUP BY tick, last_tick, calibration_id, {label} HAVING count(*) > 1
        ), both_kinds AS (
            SELECT * EXCLUDE (lowest), 'formation' AS kind,
                   coalesce(if(lowest = min(lowest) OVER (PARTITION BY tick, stored_group_id),
                               stored_group_id, NULL), -{2**61} + lowest) AS group_id
            FROM formations
            UNION ALL BY NAME
            SELECT tick, tick AS last_tick, calibration_id, members, x_m, y_m, kind, group_id,
                   group_id AS stored_group_id
            FROM {groups} WHERE kind = 'walking'
        )
        SELECT *, tick AS first_tick, {mark_zones(study, source)} AS zones FROM both_kinds"""
