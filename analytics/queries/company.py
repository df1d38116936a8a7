"""The spans that every query is built on: who was seen, and who was with whom."""

from analytics.errors import QueryError
from analytics.queries.filters import parse_sizes
from analytics.queries.floor import is_marked, mark_zones
from analytics.queries.names import tracks
from analytics.queries.sources import quote
from analytics.queries.spans import find_spans, join_spans
from analytics.queries.study import Study, working_table


@working_table
def person_spans(study: Study) -> str:
    """Spans over which a track is there, in the same zones, and `placed` on the floor or not."""
    return find_spans(
        study,
        "people",
        ["person_id", "placed", "zones"],
        lambda s: f"person_id, x_m IS NOT NULL AS placed, {mark_zones(study, s)} AS zones",
    )


@working_table
def group_spans(study: Study) -> str:
    return find_spans(
        study,
        "groups",
        ["group_id", "kind", "members", "zones"],
        lambda s: f"group_id, kind, members, x_m, y_m, {mark_zones(study, s)} AS zones",
        means=["x_m", "y_m"],
    )


@working_table
def sightings(study: Study) -> str:
    """The spans of tracks within the zone and person filters."""
    return f"""
        FROM {person_spans(study)} JOIN {checked_tracks(study)} USING (src, person_id)
        WHERE chosen AND {is_marked(study, "zones")}"""


def checked_tracks(study: Study) -> str:
    """The `tracks` table, once it is known that no name is in two places of one source at once."""
    return _checked_tracks(study) if study.filters.names else tracks(study)


@working_table
def _checked_tracks(study: Study) -> str:
    clashes = study.fetch(f"""
        SELECT person, lag(person_id) OVER w AS other, person_id, first_frame, source
        FROM {person_spans(study)} JOIN {tracks(study)} USING (src, person_id)
        JOIN work.sources USING (src)
        WINDOW w AS (PARTITION BY src, who ORDER BY first_tick, person_id)
        QUALIFY first_tick <= lag(last_tick) OVER w
        ORDER BY first_tick LIMIT 1""")
    for clash in clashes.to_pylist():
        raise QueryError(
            "{person!r} would be in two places at once: tracks {other} and {person_id} are both in "
            "frame {first_frame} of {source!r}. Rename one, or use the role column for what "
            "several people share.".format(**clash)
        )
    return f"FROM {tracks(study)}"


@working_table
def pieces(study: Study) -> str:
    """Spans over which a group has the same members. `chosen` ones pass the group filters."""
    filters = study.filters
    smallest, largest = parse_sizes("2+" if filters.size is None else filters.size)
    return f"""
        SELECT row_number() OVER (ORDER BY first_tick, group_id) AS piece, *, len(members) AS size,
               {is_marked(study, "zones")} AND size BETWEEN {smallest} AND {largest}
                   AND {quote(filters.kind)} IN (kind, 'all') AS chosen
        FROM {group_spans(study)}"""


@working_table
def seats(study: Study) -> str:
    """One row for each member of each piece."""
    return f"""
        SELECT p.* EXCLUDE (members), t.who
        FROM (SELECT *, unnest(members) AS person_id FROM {pieces(study)}) p
        JOIN {checked_tracks(study)} t USING (src, person_id)"""


@working_table
def pair_spans(study: Study) -> str:
    """Spans that two people share in a chosen piece. Those of one meeting have the same `spell`."""
    spans = f"""
        SELECT a.src, a.stretch, a.start_s, a.end_s, a.first_frame, a.last_frame,
               a.who AS who_a, b.who AS who_b, a.person_id AS id_a, b.person_id AS id_b
        FROM {seats(study)} a JOIN {seats(study)} b ON a.piece = b.piece AND a.who < b.who
        WHERE a.chosen"""
    return join_spans(study, spans, "who_a, who_b")


@working_table
def meetings(study: Study) -> str:
    """A meeting goes on while the two stay together, even if their group splits or merges."""
    return f"""
        SELECT src, stretch, who_a, who_b, spell, min(start_s) AS start_s, max(end_s) AS end_s
        FROM {pair_spans(study)} GROUP BY ALL"""


@working_table
def activity(study: Study) -> str:
    """The time that each chosen person was seen, cut into spans of one `state`.

    in_group: in a meeting. other_group: in a group that the filters leave out.
    unplaced: without a floor position, so that nothing is known of their company.
    """
    return f"""
        WITH spans AS (
            SELECT src, stretch, who, start_s, end_s, if(placed, 'placed', 'unplaced') AS what
            FROM {sightings(study)}
            UNION ALL
            SELECT src, stretch, unnest([who_a, who_b]), start_s, end_s, 'meeting'
            FROM {meetings(study)}
            UNION ALL
            SELECT src, stretch, who, start_s, end_s, 'other' FROM {seats(study)} WHERE NOT chosen
        ), changes AS (
            SELECT src, stretch, who, what,
                   unnest([start_s, end_s]) AS time_s, unnest([1, -1]) AS step
            FROM spans WHERE who IN (SELECT who FROM {tracks(study)} WHERE chosen)
        ), counts AS (
            SELECT src, stretch, who, time_s AS start_s, lead(time_s) OVER w AS end_s,
                   sum(sum(if(what = 'placed', step, 0))) OVER w > 0 AS placed,
                   sum(sum(if(what = 'unplaced', step, 0))) OVER w > 0 AS unplaced,
                   sum(sum(if(what = 'meeting', step, 0))) OVER w > 0 AS meeting,
                   sum(sum(if(what = 'other', step, 0))) OVER w > 0 AS other
            FROM changes GROUP BY src, stretch, who, time_s
            WINDOW w AS (PARTITION BY stretch, who ORDER BY time_s)
        )
        SELECT src, stretch, who, start_s, end_s, end_s - start_s AS duration_s,
               CASE WHEN meeting THEN 'in_group' WHEN other THEN 'other_group'
                    WHEN placed THEN 'alone' ELSE 'unplaced' END AS state
        FROM counts WHERE placed OR unplaced"""


def sum_time(state: str) -> str:
    """SQL that adds up `activity` in one state."""
    return f"coalesce(sum(duration_s) FILTER (state = '{state}'), 0)"
