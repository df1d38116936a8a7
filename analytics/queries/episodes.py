"""Each group's life, and who joined and left it."""

import pyarrow as pa

from analytics.queries.floor import is_in_zones, name_zone
from analytics.queries.groups import member_spans, pieces
from analytics.queries.notes import question
from analytics.queries.spans import ROUNDING_S, is_long, join_spans
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import select_near, stretches, ticks
from analytics.queries.tracks import persons, select_people
from analytics.store.source_rows import SourceRows

_SHAPE_SAMPLES = 15  # moments of an episode, besides one for each piece; more change few shapes
# Limits on the length of the members' mean facing vector. For two people, that length is the
# cosine of half the angle between them, so these are 45 and 135 degrees.
_PARALLEL, _OPPOSED = 0.924, 0.383


@question
def compute_episodes(study: Study) -> pa.Table:
    """Each group's start, end, members, size, place and shape."""
    seated = f"""
        SELECT episode, sum(weight * (posture = 'seated')::INT) / sum(weight) AS seated_share
        FROM {poses(study)} WHERE posture IS NOT NULL GROUP BY ALL"""
    return study.answer(f"""
        SELECT run, source, episode, group_id, kind, e.start_s, e.end_s,
               e.end_s - e.start_s AS duration_s, size, max_size, members, shape, x_m, y_m,
               {name_zone(study)} AS zone,
               to_timestamp(epoch_s + e.start_s) AS start_time,
               to_timestamp(epoch_s + e.end_s) AS end_time,
               e.first_frame, e.last_frame, person_ids, calibration_id, seated_share
        FROM {episodes(study)} e LEFT JOIN {shapes(study)} USING (episode)
        LEFT JOIN ({seated}) USING (episode)
        JOIN {stretches(study)} USING (src, stretch) JOIN work.sources USING (src)
        ORDER BY episode""")


@question
def compute_memberships(study: Study) -> pa.Table:
    """Who joined and left which group, and when."""
    return study.answer(f"""
        SELECT run, source, episode, group_id, person, role,
               m.start_s AS joined_s, m.end_s AS left_s, m.end_s - m.start_s AS duration_s,
               to_timestamp(epoch_s + m.start_s) AS joined_time,
               to_timestamp(epoch_s + m.end_s) AS left_time, m.first_frame, m.last_frame,
               person_ids
        FROM {memberships(study)} m JOIN {persons(study)} USING (who)
        JOIN {stretches(study)} USING (src, stretch) JOIN work.sources USING (src)
        WHERE chosen ORDER BY src, m.start_s, episode, who""")


def select_grouped(study: Study, source: SourceRows, rows: str) -> str:
    """SQL for the people whom a picture shows, from stored rows with their ticks.

    To the columns of `select_people` it adds `group_id`, `kind`, `piece` and `episode`, which is
    null for a group that the filters leave out.
    """
    added = "group_id", "kind", "piece", "episode"
    return f"""
        SELECT p.*, {", ".join(f"if(tick <= m.last_tick, m.{n}, NULL) AS {n}" for n in added)}
        FROM (FROM {select_people(study, source, rows)} WHERE {is_in_zones(study, source)}) p
        ASOF LEFT JOIN (FROM {member_episodes(study)} WHERE src = {source.src}) m
        ON p.stored_id = m.stored_id AND tick >= m.first_tick
        WHERE p.chosen OR tick <= m.last_tick AND m.episode IS NOT NULL"""


@working_table
def member_episodes(study: Study) -> str:
    return f"""
        SELECT m.src, stored_id, first_tick, last_tick, m.group_id, m.kind, piece, episode
        FROM {member_spans(study)} m LEFT JOIN {chains(study)} USING (piece)
        LEFT JOIN {episodes(study)} USING (chain)"""


@working_table
def chains(study: Study) -> pa.Table:
    """Gives the same `chain` to the pieces of one episode.

    A piece carries on the episode that just ended with its group id, or else with its members,
    since a group that breaks up and forms again gets a new id. One that a correction split off
    carries on nothing but itself.
    """
    rows = study.fetch(f"""
        SELECT piece, src, stretch, kind, group_id, start_s, end_s, list_sort(list(who)) AS members
        FROM {member_spans(study)} WHERE chosen GROUP BY ALL ORDER BY piece""")
    latest: dict[tuple, tuple[int, float]] = {}  # chain and end, by group id and by members
    ends: list[float] = []
    numbers = []
    split_off = {
        (source.src, group_id)
        for source in study.sources
        if (edits := study.get_edits(source))
        for group_id in edits.split_off
    }
    for _, src, stretch, kind, group_id, start_s, end_s, members in zip(
        *rows.to_pydict().values(), strict=True
    ):
        keys = (stretch, kind, group_id), (stretch, kind, tuple(members))
        follows = keys[:1] if (src, group_id) in split_off else keys
        waiting = [
            chain
            for chain, ended_s in (latest[key] for key in follows if key in latest)
            if ends[chain] == ended_s and start_s - ended_s <= study.bridge_s + ROUNDING_S
        ]
        chain = waiting[0] if waiting else len(ends)
        ends[chain : chain + 1] = [end_s]
        latest |= dict.fromkeys(keys, (chain, end_s))
        numbers.append(chain)
    return pa.table({"piece": rows["piece"], "chain": pa.array(numbers, pa.int64())})


@working_table
def episodes(study: Study) -> str:
    """`size` is the one that lasted longest. Numbers do not depend on the person filter."""
    return f"""
        WITH parts AS (
            SELECT *, end_s - start_s + {ROUNDING_S} AS weight,
                   round(sum(weight) OVER (PARTITION BY chain, size), 7) AS size_weight
            FROM {pieces(study)} JOIN {chains(study)} USING (piece)
        ), whole AS (
            SELECT src, stretch, chain, kind, arg_min(group_id, piece) AS group_id,
                   min(start_s) AS start_s, max(end_s) AS end_s,
                   min(first_frame) AS first_frame, max(last_frame) AS last_frame,
                   first(size ORDER BY size_weight DESC, size) AS size, max(size) AS max_size,
                   sum(x_m * weight) / sum(weight) AS x_m, sum(y_m * weight) / sum(weight) AS y_m
            FROM parts GROUP BY ALL
        ), everyone AS (
            SELECT chain, list_sort(list_distinct(list(person_id))) AS person_ids,
                   [m.person FOR m IN list_sort(list(DISTINCT struct_pack(who, person)))]
                       AS members,
                   bool_or(p.chosen) AS chosen
            FROM {member_spans(study)} JOIN {chains(study)} USING (piece)
            JOIN {persons(study)} p USING (who) GROUP BY chain
        )
        SELECT row_number() OVER (ORDER BY chain) AS episode, *
        FROM whole JOIN everyone USING (chain)
        WHERE {is_long(study, "end_s - start_s")} QUALIFY chosen"""


@working_table
def memberships(study: Study) -> str:
    spans = f"""
        SELECT s.src, s.stretch, episode, e.group_id, who, person_id,
               s.start_s, s.end_s, s.first_frame, s.last_frame
        FROM {member_spans(study)} s JOIN {chains(study)} USING (piece)
        JOIN {episodes(study)} e USING (chain)"""
    return f"""
        SELECT src, stretch, episode, group_id, who, min(start_s) AS start_s, max(end_s) AS end_s,
               min(first_frame) AS first_frame, max(last_frame) AS last_frame,
               list_sort(list_distinct(list(person_id))) AS person_ids
        FROM ({join_spans(study, spans, "episode, who")})
        GROUP BY src, stretch, episode, group_id, who, spell"""


@working_table
def poses(study: Study) -> str:
    """The members' `angle` and `posture` at moments when an episode had its usual size."""
    # Choosing the frames first is quicker than looking every row up by two keys. Parquet knows
    # where no body's angle is missing, and there the heads' are not read.
    facings = ["SELECT *, 0.0::FLOAT AS angle, '' AS posture FROM samples WHERE false"] + [
        f"""SELECT s.*, {angle}, posture
            FROM (FROM (FROM {select_near(study, source, "people")} WHERE body_deg IS {known})
                  SEMI JOIN (SELECT DISTINCT frame FROM samples) USING (frame))
            JOIN (FROM samples WHERE src = {source.src}) s USING (frame, person_id)"""
        for source in study.sources
        for angle, known in (("body_deg", "NOT NULL"), ("head_deg", "NULL"))
    ]
    return f"""
        WITH usual AS (
            SELECT episode, p.members, size, first_tick, last_tick - first_tick + 1 AS length,
                   p.end_s - p.start_s + {ROUNDING_S} AS seconds,
                   ceil({_SHAPE_SAMPLES} * length / sum(length) OVER (PARTITION BY episode))::BIGINT
                       AS count
            FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
            JOIN {episodes(study)} e USING (chain, size)
        ), moments AS (
            SELECT *, first_tick + length * (2 * unnest(range(count)) + 1) // (2 * count) AS tick
            FROM usual
        ), samples AS MATERIALIZED (
            SELECT src, frame, unnest(members) AS person_id, episode, size,
                   seconds / count AS weight
            FROM {ticks(study)} JOIN moments USING (tick)
        )
        FROM ({" UNION ALL ".join(facings)})"""


@working_table
def shapes(study: Study) -> str:
    """The shape that an episode had for longest while it had its usual size."""
    return f"""
        WITH agreements AS (
            SELECT episode, frame, size, weight,
                   sqrt(avg(cos(radians(angle))) ** 2 + avg(sin(radians(angle))) ** 2) AS agreement
            FROM {poses(study)} GROUP BY ALL HAVING count(angle) >= 2
        ), votes AS (
            SELECT episode, round(sum(weight), 7) AS weight,  -- so that a tie stays one
                   CASE WHEN agreement > {_PARALLEL} THEN 'side by side'
                        WHEN size > 2 THEN 'circle'
                        WHEN agreement > {_OPPOSED} THEN 'L' ELSE 'face to face' END AS shape
            FROM agreements GROUP BY ALL
        )
        SELECT episode, first(shape ORDER BY weight DESC, shape) AS shape FROM votes GROUP BY ALL"""
