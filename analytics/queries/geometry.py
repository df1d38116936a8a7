"""Distances and head directions within pairs, over every frame.

In SQL this would join the largest table to itself. Here, the span that two people share is two
slices of rows sorted by person, and the parts of the table are measured side by side.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from analytics.cores import count_cores
from analytics.queries.meetings import pair_spans
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import ticks
from analytics.store.source_rows import find_frames

# A head is turned toward someone within this angle of where it points.
FACING_WITHIN_DEG = 40
_MOST_THREADS = 4  # each holds a part in memory
_PAIR_ROWS_AT_ONCE = 40_000  # which fit the processor's cache
_READ = ["frame", "person_id", "x_m", "y_m", "head_deg"]
_SUMS = ("placed", "distance", "headed", "facing")

Columns = dict[str, np.ndarray]


@working_table
def pair_geometry(study: Study) -> pa.Table:
    """For each pair span, `_SUMS` over its frames, each weighted by how long the frame lasts."""
    spans = study.fetch(f"""
        SELECT src, who_a, who_b, id_a, id_b, first_frame, last_frame FROM {pair_spans(study)}""")
    columns = _to_columns(spans)
    sums = np.zeros((len(_SUMS), len(spans)))
    for source in study.sources:
        own = np.flatnonzero(columns["src"] == source.src)
        # The tiny term gives a lone frame, which has no duration, a mean distance.
        steps = study.fetch(f"""
            SELECT frame, (end_s - start_s + 1e-12)::FLOAT AS step_s
            FROM {ticks(study)} WHERE src = {source.src}""")
        measure = partial(_measure_part, _take(columns, own), _to_columns(steps))
        parts = [*source.files["people"], source.unsealed["people"].select(_READ)]
        with ThreadPoolExecutor(min(count_cores(), _MOST_THREADS)) as pool:
            for near, measured in pool.map(measure, parts):
                sums[:, own[near]] += measured
    return pa.table({**columns, **dict(zip(_SUMS, sums, strict=True))})


def _measure_part(
    spans: Columns, steps: Columns, part: Path | pa.Table
) -> tuple[np.ndarray, np.ndarray]:
    """Which spans reach into a part, and their sums there."""
    first, last = _find_frames(part)
    near = np.flatnonzero((spans["first_frame"] <= last) & (spans["last_frame"] >= first))
    if not len(near):
        return near, np.zeros((len(_SUMS), 0))
    if isinstance(part, Path):
        with pq.ParquetFile(part) as file:
            part = file.read(_READ, use_threads=False)
    rows = _to_columns(part)
    starts = np.flatnonzero(np.r_[True, np.diff(rows["frame"]) != 0])
    # Frames that the filters leave out get any step: they are in no span.
    places = np.searchsorted(steps["frame"], rows["frame"][starts])
    step_s = np.repeat(steps["step_s"].take(places, mode="clip"), np.diff(starts, append=len(part)))
    return near, _measure({**rows, "step_s": step_s}, _take(spans, near))


def _find_frames(part: Path | pa.Table) -> tuple[float, float]:
    """The first and the last, without reading a file's rows."""
    if isinstance(part, Path):
        return find_frames(part)
    return (part["frame"][0].as_py(), part["frame"][-1].as_py()) if len(part) else (np.inf, -np.inf)


def _to_columns(table: pa.Table) -> Columns:
    return {name: table[name].to_numpy() for name in table.column_names}


def _take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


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
    x, y = ((rows[n] - np.fmin.reduce(rows[n])).astype(np.float32)[order] for n in ("x_m", "y_m"))
    people = [x, y, np.cos(head), np.sin(head), rows["step_s"][order]]
    sums = np.zeros((len(_SUMS), len(lengths)))
    filled = np.flatnonzero(lengths)
    # A few spans at a time: a large group has many more pairs than rows.
    rounds = np.cumsum(lengths[filled]) // _PAIR_ROWS_AT_ONCE
    for some in np.split(filled, np.flatnonzero(np.diff(rounds)) + 1):
        edges = np.cumsum(lengths[some]) - lengths[some]
        within = np.arange(lengths[some].sum()) - np.repeat(edges, lengths[some])
        at_a, at_b = (within + np.repeat(s[some], lengths[some]) for s in (starts_a, starts_b))
        a, b = [c.take(at_a) for c in people], [c.take(at_b) for c in people[:4]]
        sums[:, some] = [np.add.reduceat(values, edges) for values in _compare(a, b)]
    return sums


def _compare(a: list[np.ndarray], b: list[np.ndarray]) -> list[np.ndarray]:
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
