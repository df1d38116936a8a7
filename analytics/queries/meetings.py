"""Who was with whom: pairs' meetings, and each person's time in company and alone."""

from analytics.queries.groups import member_spans
from analytics.queries.presence import sightings
from analytics.queries.spans import join_spans
from analytics.queries.study import Study, working_table
from analytics.queries.tracks import tracks


@working_table
def pair_spans(study: Study) -> str:
    """Spans that two people share in a chosen piece. Those of one meeting have the same `spell`."""
    spans = f"""
        SELECT a.src, a.stretch, a.start_s, a.end_s, a.first_frame, a.last_frame,
               a.who AS who_a, b.who AS who_b, a.stored_id AS id_a, b.stored_id AS id_b
        FROM {member_spans(study)} a JOIN {member_spans(study)} b
        ON a.piece = b.piece AND a.who < b.who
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
            SELECT src, stretch, who, start_s, end_s, 'other'
            FROM {member_spans(study)} WHERE NOT chosen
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
