"""Each person's path as stops and straight walks (docs/supporting-methods.md)."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from analytics.queries.company import checked_tracks
from analytics.queries.floor import is_in_zones, is_inside, list_zones
from analytics.queries.names import persons
from analytics.queries.spans import ROUNDING_S, is_long
from analytics.queries.study import Source, Study, quote, working_table
from analytics.queries.ticks import select_rows, stretches
from fformation.legs import find_legs

# Positions are averaged over this long, since finer ones only cost time.
_SAMPLE_S = 0.25
# A path carries on over a gap this short even without --bridge.
_BLINK_S = 1.0
_BATCH_ROWS = 100_000
_FROM_FIRST_SAMPLE = ("stretch", "who", "person_id", "first_frame", "start_s")
_LEGS = pa.schema(
    {
        "src": pa.int32(),
        **dict.fromkeys(["stretch", "who", "person_id", "first_frame", "last_frame"], pa.int64()),
        "kind": pa.string(),
        **dict.fromkeys(["start_s", "end_s", "x0", "y0", "x1", "y1"], pa.float64()),
    }
)


def compute_stops(study: Study) -> pa.Table:
    """Who stood where, and for how long."""
    zone = "".join(
        f"WHEN src = {source.src} AND {is_inside(study, source, polygon)} THEN {quote(name)} "
        for source in study.sources
        for name, polygon in list_zones(study, source).items()
    )
    return study.answer(f"""
        SELECT run, source, person, role, start_s, end_s, duration_s, x_m, y_m,
               CASE WHEN false THEN '' {zone} END AS zone, start_time, end_time,
               first_frame, last_frame, person_id, calibration_id
        FROM {chosen_legs(study)} WHERE kind = 'stop' AND {is_long(study, "duration_s")}
        ORDER BY src, start_s, who""")


def compute_paths(study: Study) -> pa.Table:
    """Simplified paths: a row for each stop and each straight walk."""
    return study.answer(f"""
        SELECT run, source, person, role, kind, start_s, end_s, duration_s,
               x0 AS x_m, y0 AS y_m, x1 AS end_x_m, y1 AS end_y_m,
               sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) AS length_m,
               length_m / nullif(duration_s, 0) AS speed_m_s,
               start_time, first_frame, last_frame, person_id, calibration_id
        FROM {chosen_legs(study)} WHERE kind = 'walk' OR {is_long(study, "duration_s")}
        ORDER BY src, who, start_s""")


@working_table
def chosen_legs(study: Study) -> str:
    """A leg is in the zone that its middle, `x_m` and `y_m`, is in."""
    inside = "".join(f" OR src = {s.src} AND {is_in_zones(study, s)}" for s in study.sources)
    return f"""
        FROM (
            SELECT l.*, run, source, person, role, calibration_id,
                   l.end_s - l.start_s AS duration_s, (x0 + x1) / 2 AS x_m, (y0 + y1) / 2 AS y_m,
                   to_timestamp(epoch_s + l.start_s) AS start_time,
                   to_timestamp(epoch_s + l.end_s) AS end_time
            FROM {legs(study)} l JOIN {persons(study)} USING (who)
            JOIN {stretches(study)} USING (src, stretch) JOIN work.sources USING (src)
        ) WHERE false {inside}"""


@working_table
def legs(study: Study) -> pa.Table:
    study.require_times("finding stops")
    tables = [_LEGS.empty_table()]
    for source in study.sources:
        tables += [_list_legs(source, path) for path in _read_paths(study, source)]
    return pa.concat_tables(tables)


def _list_legs(source: Source, path: dict[str, np.ndarray]) -> pa.Table:
    found = find_legs(path["time_s"], np.column_stack([path["x_m"], path["y_m"]]))
    rows = []
    for leg, following in zip_longest(found, found[1:]):
        # A walk lasts until the next leg begins, so that is where it leads.
        end = following.start if following and leg.kind == "walk" else leg.end
        rows.append(
            {"src": source.src, "kind": leg.kind}
            | {name: path[name][leg.first] for name in _FROM_FIRST_SAMPLE}
            | {name: path[name][leg.last] for name in ("last_frame", "end_s")}
            | dict(zip(("x0", "y0", "x1", "y1"), (*leg.start, *end), strict=True))
        )
    return pa.Table.from_pylist(rows, _LEGS)


def _read_paths(study: Study, source: Source) -> Iterator[dict[str, np.ndarray]]:
    """The samples of one unbroken path at a time, so that a long run need not fit in memory."""
    longest_gap_s = max(_BLINK_S, study.bridge_s) + ROUNDING_S
    samples = study.db.sql(f"""
        WITH samples AS (
            SELECT stretch, who, arg_min(person_id, frame) AS person_id,
                   min(frame) AS first_frame, max(frame) AS last_frame, avg(start_s) AS time_s,
                   min(start_s) AS start_s, max(end_s) AS end_s, avg(x_m) AS x_m, avg(y_m) AS y_m
            FROM {select_rows(study, source, "people")}
            JOIN {checked_tracks(study)} USING (src, person_id)
            WHERE chosen AND isfinite(x_m + y_m)
            GROUP BY stretch, who, floor(start_s / {_SAMPLE_S})
        )
        SELECT *, coalesce(start_s - lag(end_s) OVER w > {longest_gap_s!r}, true) AS opens
        FROM samples WINDOW w AS (PARTITION BY who, stretch ORDER BY start_s)
        ORDER BY who, stretch, start_s""")
    parts: list[pa.RecordBatch] = []
    for batch in samples.to_arrow_reader(_BATCH_ROWS):
        done = 0
        for row in np.flatnonzero(batch["opens"]).tolist():
            parts.append(batch[done:row])
            if any(parts):
                yield _to_columns(parts)
            parts, done = [], row
        parts.append(batch[done:])
    if any(parts):
        yield _to_columns(parts)


def _to_columns(parts: list[pa.RecordBatch]) -> dict[str, np.ndarray]:
    table = pa.Table.from_batches(parts)
    return {name: table[name].to_numpy() for name in table.column_names}
