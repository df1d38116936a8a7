"""The frames that the filters keep, and how long each one lasts.

A frame lasts until the next one. The last before an outage lasts as long as the one before it.
A stretch is an unbroken series of kept frames under one calibration. Ticks number the kept frames
and skip a number between stretches, so that consecutive ticks always mean unbroken observation.
"""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pyarrow as pa

from analytics.errors import QueryError
from analytics.queries import clock
from analytics.queries.study import Study, working_table
from analytics.store.source_rows import TIME, SourceRows, reading_run

# Frames this far outside a time range are read too, to learn how long those at its edges last.
_MARGIN_S = 120
_TICKS_AT_ONCE = 500_000  # about 100 MB while they are worked out
_MOST_SHIFTS = 16  # trying more on each row is slower than looking it up
_BEYOND_TICKS = 2**62  # one more still fits an integer
# Work on every row reads about so many frames at a time, so that its memory does not grow.
BATCH_FRAMES = 20_000
_TICKS = pa.schema(
    {
        "src": pa.int32(),
        "stretch": pa.int64(),
        "tick": pa.int64(),
        "frame": pa.int64(),
        "start_s": pa.float64(),
        "end_s": pa.float64(),
        "clock_s": pa.float64(),
        "calibration_id": pa.int32(),
        "head_count": pa.int32(),
    }
)


@working_table
def ticks(study: Study) -> Iterator[pa.Table]:
    """Without times, a frame's number stands in for its time; `Study.answer` hides those."""
    _refuse_unknown_calibration(study)
    yield _TICKS.empty_table()
    stretch = tick = 0
    for source in study.sources:
        for frames, own in _read_frames(study, source):
            kept, continues, end_s = (c[own] for c in _judge_frames(study, source, frames))
            breaks = np.cumsum(~continues[kept])
            if len(breaks):
                columns = {
                    "src": np.full(len(breaks), source.src),
                    "stretch": stretch + breaks,
                    "tick": tick + breaks + np.arange(1, len(breaks) + 1),
                    "end_s": end_s[kept],
                }
                stretch, tick = columns["stretch"][-1], columns["tick"][-1]
                rows = frames[own].filter(kept)
                yield pa.table(
                    [columns[n] if n in columns else rows[n] for n in _TICKS.names], _TICKS
                )


@working_table
def stretches(study: Study) -> str:
    """`epoch_s` plus a time in the stretch is that time on the clock."""
    return f"""
        SELECT src, stretch, min(start_s) AS start_s, max(end_s) AS end_s,
               min(frame) AS first_frame, max(frame) AS last_frame, count(*) AS frames,
               min(tick) AS first_tick, max(tick) AS last_tick,
               any_value(calibration_id) AS calibration_id,
               min(clock_s) - min(start_s) AS epoch_s
        FROM {ticks(study)} GROUP BY ALL"""


def add_ticks(study: Study, spans: pa.Table) -> pa.Table:
    """Adds `first_tick` and `last_tick` to spans of `src`, `from_s` and `to_s`.

    Spans without a kept frame stay, with a range that overlaps no other.
    """
    src, from_s, to_s = (spans[name].to_numpy() for name in ("src", "from_s", "to_s"))
    first, last = np.full(len(spans), -1), np.full(len(spans), _BEYOND_TICKS)
    for source in study.sources:
        own = (src == source.src) & (np.isfinite(from_s) | np.isfinite(to_s))
        if own.any():
            kept = study.fetch(f"SELECT start_s, tick FROM {ticks(study)} WHERE src = {source.src}")
            start, stop = np.searchsorted(kept["start_s"].to_numpy(), [from_s[own], to_s[own]])
            numbers, is_empty = np.r_[kept["tick"].to_numpy(), -1], start >= stop
            first[own] = np.where(is_empty, _BEYOND_TICKS, numbers[start])
            last[own] = np.where(is_empty, -1, numbers[stop - 1])
    return spans.append_column("first_tick", [first]).append_column("last_tick", [last])


def list_batches(study: Study, source: SourceRows) -> list[tuple[tuple[int, int], float]]:
    """The first and last frames of each batch, and its end. They are cut at whole seconds."""
    own = f"{ticks(study)} WHERE src = {source.src}"
    [(step_s,)] = study.db.sql(f"SELECT avg(end_s - start_s) FROM {own}").fetchall()
    batches = study.db.sql(f"""
        SELECT min(frame), max(frame), max(end_s) FROM {own}
        GROUP BY floor(start_s / {int((step_s or 0) * BATCH_FRAMES) + 1}) ORDER BY 1""")
    return [((first, last), end_s) for first, last, end_s in batches.fetchall()]


def _find_kept(study: Study, source: SourceRows) -> tuple[int, int]:
    """The first and last kept frames."""
    return study.db.sql(f"""
        SELECT coalesce(min(first_frame), 0), coalesce(max(last_frame), -1)
        FROM {stretches(study)} WHERE src = {source.src}""").fetchall()[0]


def is_near(study: Study, source: SourceRows) -> str:
    """An SQL condition that skips most files quickly: from the first kept frame to the last."""
    return "frame BETWEEN {} AND {}".format(*_find_kept(study, source))


def select_near(study: Study, source: SourceRows, table: str) -> str:
    """A subquery of a source's stored rows, without most of those that the filters leave out."""
    if not study.filters.limits_time and study.filters.calibration is None:
        return source.rows(table)
    first, last = _find_kept(study, source)
    rows = source.within(table, first, last).rows(table)
    return f"(FROM {rows} WHERE frame BETWEEN {first} AND {last})"


def select_rows(
    study: Study, source: SourceRows, table: str, frames: tuple[int, int] | None = None
) -> str:
    """A subquery of a source's stored rows in the kept frames, with the columns of their ticks.

    With `frames`, a first and a last, it costs no more in a long run than in a short one.
    """
    frames = frames or _find_kept(study, source)
    near, rows = (
        "frame BETWEEN {} AND {}".format(*frames),
        source.within(table, *frames).rows(table),
    )
    return f"""(
        FROM (FROM {rows} WHERE {near})
        JOIN (FROM {ticks(study)} WHERE src = {source.src} AND {near}) USING (frame))"""


def select_ticked(study: Study, source: SourceRows, table: str) -> str:
    """As `select_rows`, but of the ticks' columns only `tick` and `calibration_id` are sure.

    In stretches that have every frame, a tick is its frame plus a constant. That saves looking up
    each row, which is half of the work on a long recording.
    """
    own = study.fetch(f"""
        SELECT first_frame, last_frame, first_tick - first_frame AS shift, calibration_id,
               frames = last_frame - first_frame + 1 AS is_whole
        FROM {stretches(study)} WHERE src = {source.src} ORDER BY stretch""").to_pylist()
    if not 0 < len(own) <= _MOST_SHIFTS or not all(stretch["is_whole"] for stretch in own):
        return select_rows(study, source, table)

    def look_up(column: str) -> str:
        cases = " ".join(
            f"WHEN frame BETWEEN {s['first_frame']} AND {s['last_frame']} THEN {s[column]}"
            for s in own
            if s[column] is not None
        )
        return f"CASE WHEN false THEN 0 {cases} END"

    return f"""(
        SELECT *, frame + {look_up("shift")} AS tick, {look_up("calibration_id")} AS calibration_id
        FROM {select_near(study, source, table)} WHERE tick IS NOT NULL)"""


def refuse_unknown_start(source: SourceRows) -> QueryError:
    return QueryError(
        f"the source {source.info.name!r} has no clock times, since its start is unknown: "
        "use offsets, without a time zone, or leave it out with --source."
    )


def _refuse_unknown_calibration(study: Study) -> None:
    wanted = study.filters.calibration
    if wanted is not None and not any(
        source.fetch(f"FROM {source.rows('frames')} WHERE calibration_id = {int(wanted)} LIMIT 1")
        for source in study.known_sources
    ):
        raise QueryError(f"there is no calibration {wanted}: `query RUN coverage` lists them.")


def _read_frames(study: Study, source: SourceRows) -> Iterator[tuple[pa.Table, slice]]:
    """Batches of frames, each with its own part. The frames around that are there as neighbours."""
    start_s, end_s = (m if isinstance(m, float | int) else None for m in _parse_range(study))
    near = source.during(
        "frames",
        -np.inf if start_s is None else start_s - _MARGIN_S,
        np.inf if end_s is None else end_s + _MARGIN_S,
    )
    sql = f"""
        SELECT frame, {TIME} AS start_s, epoch_us(timestamp) / 1e6 AS clock_s,
               coalesce(after_gap, false) AS after_gap, calibration_id,
               coalesce(n_people, 0) AS head_count, {_limit_range(study, source, 0)} AS in_range
        FROM {near.rows("frames")} WHERE {_limit_range(study, source, _MARGIN_S)}"""
    frames, start = None, 0
    with study.db.cursor() as reading, reading_run(source):
        for batches in _gather_batches(reading.sql(sql).to_arrow_reader(_TICKS_AT_ONCE)):
            earlier: list[pa.RecordBatch] = []
            if frames:
                yield frames, slice(start, len(frames) - 1)
                earlier, start = frames[-2:].to_batches(), min(len(frames) - 1, 1)
            frames = pa.Table.from_batches([*earlier, *batches])
    if frames:
        yield frames, slice(start, len(frames))


def _gather_batches(reader: pa.RecordBatchReader) -> Iterator[list[pa.RecordBatch]]:
    """DuckDB ends a batch with each file, and storing many small ones is slow."""
    batches, count = [], 0
    for batch in reader:
        batches.append(batch)
        if (count := count + len(batch)) >= _TICKS_AT_ONCE:
            yield batches
            batches, count = [], 0
    if batches:
        yield batches


def _judge_frames(study: Study, source: SourceRows, frames: pa.Table) -> list[np.ndarray]:
    """Whether each is kept, whether it carries on a stretch, and its end."""
    after_gap = frames["after_gap"].to_numpy().copy()
    calibration = frames["calibration_id"].fill_null(-1).to_numpy()
    kept = frames["in_range"].fill_null(False).to_numpy() & _recur(study, frames["clock_s"])
    if study.filters.calibration is not None:
        kept &= calibration == study.filters.calibration
    for last_whole, next_whole in source.lost:  # or one frame would last through the whole loss
        start, stop = np.searchsorted(frames["frame"].to_numpy(), [last_whole + 1, next_whole])
        kept[start:stop] = False
        after_gap[start : stop + 1] = True
    if edits := study.get_edits(source):
        for start, stop in np.searchsorted(frames["start_s"].to_numpy(), edits.dropped):
            kept[start:stop] = False
    continues = np.r_[False, kept[:-1] & (np.diff(calibration) == 0)] & ~after_gap
    return [kept, continues, _compute_ends(frames["start_s"].to_numpy(), after_gap)]


def _compute_ends(start_s: np.ndarray, after_gap: np.ndarray) -> np.ndarray:
    next_s = np.r_[start_s[1:], np.inf]
    previous_step_s = np.where(after_gap, 0, np.diff(start_s, prepend=start_s[0]))
    is_last = np.r_[after_gap[1:], True]
    return np.where(is_last, np.minimum(start_s + previous_step_s, next_s), next_s)


def _parse_range(study: Study) -> list[float | datetime | None]:
    given = study.filters.start, study.filters.end
    return [
        None if value is None else clock.parse_moment(value, study.time_zone) for value in given
    ]


def _limit_range(study: Study, source: SourceRows, margin_s: float) -> str:
    """An SQL condition on stored rows."""
    filters, (start, end) = study.filters, _parse_range(study)
    conditions, values = ["true"], []
    for moment, operator, margin in (start, ">=", -margin_s), (end, "<", margin_s):
        if isinstance(moment, datetime):
            values.append(moment.timestamp())
            conditions.append(f"timestamp {operator} to_timestamp({values[-1] + margin!r})")
        elif moment is not None:
            values.append(moment)
            conditions.append(f"time_s {operator} '{moment + margin!r}'::DOUBLE")
    if start is not None and type(start) is type(end) and values[0] >= values[1]:
        raise QueryError(f"the time range from {filters.start} to {filters.end} is empty.")
    on_clock = isinstance(start, datetime) or isinstance(end, datetime)
    if on_clock or filters.hours or filters.weekdays:
        first = study.fetch(f"SELECT timestamp FROM {source.rows('frames')} LIMIT 1")
        if first[0].null_count:
            raise refuse_unknown_start(source)
    return " AND ".join(conditions)


def _recur(study: Study, clock_s: pa.ChunkedArray) -> np.ndarray:
    """Which clock times lie in the chosen hours and weekdays."""
    hours, weekdays = study.filters.hours, study.filters.weekdays
    if hours is None and weekdays is None:
        return np.ones(len(clock_s), bool)
    if study.time_zone is None:
        raise QueryError("hours and weekdays need a time zone: add one, such as --tz Europe/Paris.")
    minutes = clock.parse_hours("0-24" if hours is None else hours)
    days = clock.parse_weekdays("mon-sun" if weekdays is None else weekdays)
    local_s = clock.to_local(clock_s.fill_null(0).to_numpy(), study.time_zone)
    in_week = np.outer(days, minutes).ravel()
    return in_week[(local_s // 60).astype(int) % len(in_week)] & clock_s.is_valid().to_numpy()
