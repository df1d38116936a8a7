"""Each person's path as stops and straight walks (docs/supporting-methods.md)."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from analytics.queries.floor import is_in_zones, name_zone
from analytics.queries.notes import floor_notes, question
from analytics.queries.presence import check_names
from analytics.queries.spans import ROUNDING_S, is_long
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import list_batches, select_rows, stretches
from analytics.queries.tracks import persons, select_people
from analytics.store.source_rows import SourceRows
from fformation.legs import find_legs

# Positions are averaged over this long, since finer ones only cost time.
_SAMPLE_S = 0.25
# A path carries on over a gap this short even without --bridge.
_BLINK_S = 1.0
_FROM_FIRST_SAMPLE = ("stretch", "who", "person_id", "first_frame", "start_s")
_LEGS = pa.schema(
    {
        "src": pa.int32(),
        **dict.fromkeys(["stretch", "who", "person_id", "first_frame", "last_frame"], pa.int64()),
        "kind": pa.string(),
        **dict.fromkeys(["start_s", "end_s", "x0", "y0", "x1", "y1"], pa.float64()),
    }
)

Samples = dict[str, np.ndarray]  # columns


@question
def compute_stops(study: Study) -> pa.Table:
    """Who stood where, and for how long."""
    return study.answer(f"""
        SELECT run, source, person, role, start_s, end_s, duration_s, x_m, y_m,
               {name_zone(study)} AS zone, start_time, end_time,
               first_frame, last_frame, person_id, calibration_id
        FROM {chosen_legs(study)} WHERE kind = 'stop' AND {is_long(study, "duration_s")}
        ORDER BY src, start_s, who""")


@question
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
def legs(study: Study) -> Iterator[pa.Table]:
    study.require_times("finding stops")
    check_names(study)
    yield _LEGS.empty_table()
    with study.sparing_memory():
        floor_notes(study)  # now, since they read every tick too
        for source in study.sources:
            for paths in _read_paths(study, source):
                rows = [row for path in paths for row in _list_legs(source, path)]
                yield pa.Table.from_pylist(rows, _LEGS)


def _list_legs(source: SourceRows, path: Samples) -> list[dict]:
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
    return rows


def _read_paths(study: Study, source: SourceRows) -> Iterator[list[Samples]]:
    """The unbroken paths that end in each batch of frames."""
    longest_gap_s = max(_BLINK_S, study.bridge_s) + ROUNDING_S
    going: dict[tuple[int, int], list[Samples]] = {}  # by `who` and stretch
    for frames, end_s in list_batches(study, source):
        ended = []
        for part in _cut_at_gaps(_read_samples(study, source, frames), longest_gap_s):
            key = part["who"][0], part["stretch"][0]
            if key in going and part["start_s"][0] - going[key][-1]["end_s"][-1] > longest_gap_s:
                ended.append(going.pop(key))
            going.setdefault(key, []).append(part)
        over = [key for key in going if end_s - going[key][-1]["end_s"][-1] > longest_gap_s]
        yield [_join(parts) for parts in ended + [going.pop(key) for key in over]]
    yield [_join(parts) for parts in going.values()]


def _read_samples(study: Study, source: SourceRows, frames: tuple[int, int]) -> Samples:
    rows = select_rows(study, source, "people", frames)
    samples = study.fetch(f"""
        SELECT stretch, who, arg_min(person_id, frame) AS person_id,
               min(frame) AS first_frame, max(frame) AS last_frame, avg(start_s) AS time_s,
               min(start_s) AS start_s, max(end_s) AS end_s, avg(x_m) AS x_m, avg(y_m) AS y_m
        FROM {select_people(study, source, rows)} WHERE chosen AND isfinite(x_m + y_m)
        GROUP BY stretch, who, floor(start_s / {_SAMPLE_S}) ORDER BY who, stretch, start_s""")
    return {name: samples[name].to_numpy() for name in samples.column_names}


def _cut_at_gaps(samples: Samples, longest_gap_s: float) -> Iterator[Samples]:
    is_other = (np.diff(samples["who"]) != 0) | (np.diff(samples["stretch"]) != 0)
    is_late = samples["start_s"][1:] - samples["end_s"][:-1] > longest_gap_s
    for rows in np.split(np.arange(len(samples["who"])), np.flatnonzero(is_other | is_late) + 1):
        if len(rows):
            yield {name: column[rows] for name, column in samples.items()}


def _join(parts: list[Samples]) -> Samples:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
