"""Time seen, in groups and alone: per person, per stretch of observation, and in all."""

import pyarrow as pa

from analytics.queries.episodes import episodes
from analytics.queries.meetings import activity, sum_time
from analytics.queries.notes import question
from analytics.queries.pairs import ties
from analytics.queries.presence import sightings, sum_posture
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import stretches
from analytics.queries.tracks import persons


@question
def compute_people(study: Study) -> pa.Table:
    """Time seen, in groups and alone, and the number of partners, for each track or name."""
    return study.answer(f"""
        WITH times AS (
            SELECT unit, who, sum(duration_s) AS seen_s, {sum_time("in_group")} AS in_group_s,
                   {sum_time("alone")} AS alone_s, {sum_time("other_group")} AS other_group_s,
                   {sum_time("unplaced")} AS unplaced_s,
                   min(start_s) AS start_s, max(end_s) AS end_s
            FROM {activity(study)} JOIN work.sources USING (src) GROUP BY ALL
        ), partners AS (
            SELECT unit, who, count(*) AS partners
            FROM (SELECT unit, unnest([who_a, who_b]) AS who FROM {ties(study)}) GROUP BY ALL
        ), ids AS (
            SELECT unit, who, list(person_id ORDER BY src, person_id) AS person_ids,
                   sum(seated_s) AS seated_s, sum(standing_s) AS standing_s
            FROM {track_times(study)} GROUP BY ALL
        )
        SELECT run, source, person, role, seen_s, in_group_s, alone_s, other_group_s, unplaced_s,
               coalesce(partners, 0) AS partners,
               if(source IS NULL, NULL, start_s) AS start_s,
               if(source IS NULL, NULL, end_s) AS end_s, person_ids, seated_s, standing_s
        FROM times LEFT JOIN partners USING (unit, who) JOIN ids USING (unit, who)
        JOIN {persons(study)} USING (who) JOIN work.units USING (unit) ORDER BY unit, who""")


@question
def compute_totals(study: Study) -> pa.Table:
    """Figures about nobody in particular, led by those that broken tracks do not distort."""
    return sum_totals(study)


def sum_totals(study: Study) -> pa.Table:
    return study.answer(f"""
        WITH observed AS (
            SELECT unit, sum(end_s - start_s) / 60 AS observed_minutes
            FROM {stretches(study)} JOIN work.sources USING (src) GROUP BY ALL
        ), times AS (
            SELECT unit, sum(duration_s) AS seen, {sum_time("in_group")} AS in_group,
                   {sum_time("alone")} AS alone, {sum_time("other_group")} AS other,
                   {sum_time("unplaced")} AS unplaced
            FROM {activity(study)} JOIN work.sources USING (src) GROUP BY ALL
        ), grouped AS (
            SELECT unit, count(*) AS episodes, sum(end_s - start_s) AS total,
                   median(end_s - start_s) AS median_episode_s
            FROM {episodes(study)} JOIN work.sources USING (src) GROUP BY ALL
        ), tracked AS (
            SELECT unit, count(*) AS tracks, median(seen_s) AS median_track_s,
                   count(DISTINCT who) FILTER (named) AS named_people,
                   count(*) FILTER (NOT named) AS unnamed_tracks,
                   sum(seated_s) / 60 AS seated_minutes, sum(standing_s) / 60 AS standing_minutes
            FROM {track_times(study)} GROUP BY ALL
        )
        SELECT run, source, observed_minutes, coalesce(seen, 0) / 60 AS person_minutes,
               coalesce(in_group, 0) / 60 AS in_group_minutes,
               coalesce(alone, 0) / 60 AS alone_minutes,
               coalesce(other, 0) / 60 AS other_group_minutes,
               coalesce(unplaced, 0) / 60 AS unplaced_minutes,
               in_group / nullif(in_group + alone + other, 0) AS in_group_share,
               coalesce(total, 0) / 60 AS group_minutes,
               coalesce(episodes, 0) AS episodes, median_episode_s,
               coalesce(tracks, 0) AS tracks, median_track_s,
               coalesce(named_people, 0) AS named_people,
               coalesce(unnamed_tracks, 0) AS unnamed_tracks, seated_minutes, standing_minutes
        FROM observed LEFT JOIN times USING (unit) LEFT JOIN grouped USING (unit)
        LEFT JOIN tracked USING (unit) JOIN work.units USING (unit) ORDER BY unit""")


@question
def compute_coverage(study: Study) -> pa.Table:
    """Each unbroken stretch over which a source was really observed."""
    return study.answer(f"""
        WITH times AS (
            SELECT stretch, sum(duration_s) AS seen, {sum_time("in_group")} AS in_group
            FROM {activity(study)} GROUP BY ALL
        )
        SELECT run, source, start_s, end_s, end_s - start_s AS duration_s,
               start_s - lag(end_s) OVER (PARTITION BY src ORDER BY stretch) AS gap_before_s,
               frames, frames / nullif(duration_s, 0) AS frames_per_s, calibration_id,
               coalesce(seen, 0) / 60 AS person_minutes,
               coalesce(in_group, 0) / 60 AS in_group_minutes,
               to_timestamp(epoch_s + start_s) AS start_time,
               to_timestamp(epoch_s + end_s) AS end_time, first_frame, last_frame
        FROM {stretches(study)} LEFT JOIN times USING (stretch) JOIN work.sources USING (src)
        ORDER BY stretch""")


@working_table
def track_times(study: Study) -> str:
    return f"""
        SELECT unit, src, who, person_id, named, sum(end_s - start_s) AS seen_s,
               {sum_posture("seated")} AS seated_s, {sum_posture("standing")} AS standing_s
        FROM {sightings(study)} JOIN work.sources USING (src) GROUP BY ALL"""
