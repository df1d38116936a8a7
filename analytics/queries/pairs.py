"""Time together, meetings, distance and mutual head direction for each pair."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from analytics.queries.company import meetings, pair_spans
from analytics.queries.names import persons
from analytics.queries.study import Source, Study, working_table
from analytics.queries.ticks import select_near, ticks

# A head is turned toward someone within this angle of where it points.
FACING_WITHIN_DEG = 40
_BATCH_ROWS = 250_000
_SUMS = ("placed", "distance", "headed", "facing")

Columns = dict[str, np.ndarray]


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


@working_table
def pair_geometry(study: Study) -> pa.Table:
    """For each pair span, sums over its frames, each weighted by how long the frame lasts.

    In SQL this joins the largest table to itself. Here each span is two slices of sorted rows.
    """
    spans = study.fetch(f"""
        SELECT src, who_a, who_b, id_a, id_b, first_frame, last_frame FROM {pair_spans(study)}""")
    columns = {name: spans[name].to_numpy() for name in spans.column_names}
    sums = np.zeros((len(_SUMS), len(spans)))
    for source in study.sources:
        own = columns["src"] == source.src
        if not own.any():
            continue
        for rows in _read_batches(study, source):
            during = (columns["first_frame"] <= rows["frame"][-1]) & (
                columns["last_frame"] >= rows["frame"][0]
            )
            near = np.flatnonzero(own & during)
            sums[:, near] += _measure(rows, {name: c[near] for name, c in columns.items()})
    return pa.table({**columns, **dict(zip(_SUMS, sums, strict=True))})


def _read_batches(study: Study, source: Source) -> Iterator[Columns]:
    """The rows of people in groups, in batches of whole frames."""
    steps = study.fetch(f"""
        SELECT frame, (end_s - start_s + 1e-12)::FLOAT AS step_s
        FROM {ticks(study)} WHERE src = {source.src}""")
    frames, steps_s = steps["frame"].to_numpy(), steps["step_s"].to_numpy()
    batches = study.db.sql(f"""
        SELECT frame, person_id, x_m, y_m, head_deg FROM {select_near(study, source, "people")}
        WHERE group_id IS NOT NULL""").to_arrow_reader(_BATCH_ROWS)

    def to_columns(table: pa.Table) -> Columns:
        rows = {name: table[name].to_numpy() for name in table.column_names}
        starts = np.flatnonzero(np.r_[True, np.diff(rows["frame"]) != 0])
        # Frames that the filters leave out get any step: they are in no span.
        step_s = steps_s.take(np.searchsorted(frames, rows["frame"][starts]), mode="clip")
        return {**rows, "step_s": np.repeat(step_s, np.diff(starts, append=len(table)))}

    held = batches.schema.empty_table()
    for batch in batches:
        held = pa.concat_tables([held, pa.table(batch)])
        frame = held["frame"].to_numpy()
        if len(frame) and (whole := int(np.searchsorted(frame, frame[-1]))):
            yield to_columns(held[:whole])
            held = held[whole:]
    if len(held):
        yield to_columns(held)


def _measure(rows: Columns, spans: Columns) -> np.ndarray:
    """The `_SUMS` of each span over those of its frames that are in `rows`."""
    first, last = rows["frame"][[0, -1]]
    lowest = rows["person_id"].min()
    ids = rows["person_id"] - lowest
    # Small integers are sorted several times faster.
    order = np.argsort(ids.astype(np.min_scalar_type(ids.max())), kind="stable")
    keys = (ids * (last - first + 1) + rows["frame"] - first)[order]

    def locate(person_ids: np.ndarray, frames: np.ndarray) -> np.ndarray:
        offsets = (frames - first).clip(0, last - first + 1)
        return np.searchsorted(keys, (person_ids - lowest) * (last - first + 1) + offsets)

    starts_a, starts_b = (locate(spans[name], spans["first_frame"]) for name in ("id_a", "id_b"))
    lengths = np.minimum(
        locate(spans["id_a"], spans["last_frame"] + 1) - starts_a,
        locate(spans["id_b"], spans["last_frame"] + 1) - starts_b,
    )
    head = np.radians(rows["head_deg"][order])
    # Single precision is twice as fast, and loses nothing near the origin of the floor.
    x, y = ((rows[n] - np.nan_to_num(rows[n][0])).astype(np.float32)[order] for n in ("x_m", "y_m"))
    people = np.stack([x, y, np.cos(head), np.sin(head), rows["step_s"][order]])
    sums = np.zeros((len(_SUMS), len(lengths)))
    filled = np.flatnonzero(lengths)
    # A few spans at a time: a large group has many more pairs than rows.
    rounds = np.cumsum(lengths[filled]) // 30_000
    for some in np.split(filled, np.flatnonzero(np.diff(rounds)) + 1):
        edges = np.cumsum(lengths[some]) - lengths[some]
        within = np.arange(lengths[some].sum()) - np.repeat(edges, lengths[some])
        a = people.take(within + np.repeat(starts_a[some], lengths[some]), axis=1)
        b = people[:4].take(within + np.repeat(starts_b[some], lengths[some]), axis=1)
        sums[:, some] = [np.add.reduceat(values, edges) for values in _compare(a, b)]
    return sums


def _compare(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """The terms of `_SUMS`, for pairs of rows (x, y, cos, sin). `a` also has the frame's step."""
    dx, dy, step_s = b[0] - a[0], b[1] - a[1], a[4]
    distance = np.sqrt(dx * dx + dy * dy)
    toward = np.minimum(dx * a[2] + dy * a[3], -dx * b[2] - dy * b[3])
    facing = toward > distance * np.float32(np.cos(np.radians(FACING_WITHIN_DEG)))
    return [
        step_s * ~np.isnan(distance),
        step_s * np.fmax(distance, 0),
        step_s * ~np.isnan(toward),
        step_s * facing,
    ]
