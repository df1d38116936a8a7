"""Time together, meetings, distance and mutual head direction for each pair."""

import pyarrow as pa

from analytics.queries.geometry import pair_geometry
from analytics.queries.meetings import meetings
from analytics.queries.notes import question
from analytics.queries.study import Study, working_table
from analytics.queries.tracks import persons


@question
def compute_pairs(study: Study) -> pa.Table:
    """Time together, meetings, mean distance, and time with heads turned toward each other."""
    return study.answer(f"""
        WITH geometry AS (
            SELECT unit, who_a, who_b, sum(distance) / nullif(sum(placed), 0) AS mean_distance_m,
                   if(sum(headed) > 0, sum(facing), NULL) AS facing_s
            FROM {pair_geometry(study)} JOIN work.sources USING (src) GROUP BY ALL
        )
        SELECT run, source, a.person AS person_a, b.person AS person_b, together_s, meetings,
               longest_s, mean_distance_m, facing_s, a.role AS role_a, b.role AS role_b
        FROM {ties(study)} LEFT JOIN geometry USING (unit, who_a, who_b)
        JOIN work.units USING (unit)
        JOIN {persons(study)} a ON a.who = who_a JOIN {persons(study)} b ON b.who = who_b
        WHERE a.chosen OR b.chosen ORDER BY unit, round(together_s, 6) DESC, who_a, who_b""")


@working_table
def ties(study: Study) -> str:
    return f"""
        SELECT unit, who_a, who_b, sum(end_s - start_s) AS together_s, count(*) AS meetings,
               max(end_s - start_s) AS longest_s
        FROM {meetings(study)} JOIN work.sources USING (src) GROUP BY ALL"""
