"""People and groups per interval, and periods compared day by day."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from analytics.durations import DAY_S, parse_duration
from analytics.errors import QueryError
from analytics.queries import clock
from analytics.queries.episodes import episodes
from analytics.queries.meetings import activity
from analytics.queries.notes import question
from analytics.queries.presence import sightings
from analytics.queries.study import Study
from analytics.queries.ticks import refuse_unknown_start, stretches
from analytics.store.source_rows import quote

_MEASURES = ("observed", "seen", "in_group", "alone", "unplaced", "grouped", "seated", "standing")
_INTERVALS = pa.schema(
    [("src", pa.int32())]
    + [(name, pa.float64()) for name in ("start", "stop", "epoch_s", *_MEASURES, "episodes")]
)


@question
def compute_timeline(study: Study, every: float | str = 60) -> pa.Table:
    """The mean number of people and of groups in each interval."""
    study.require_times("a timeline")
    zone = study.time_zone
    if study.filters.sum_sources and len(study.sources) > 1:
        zone = zone or ZoneInfo("UTC")  # offsets of different sources mean different moments
    intervals = _integrate(study, parse_duration(every), zone)
    on_clock = zone is not None
    return study.answer(f"""
        SELECT u.run, u.source,
               if(u.source IS NULL, NULL, min(start - if({on_clock}, epoch_s, 0))) AS start_s,
               to_timestamp(min(start + if({on_clock}, 0, epoch_s))) AS start_time,
               stop - start AS duration_s, sum(observed) AS observed_s,
               sum(seen / nullif(observed, 0)) AS people,
               sum(in_group / nullif(observed, 0)) AS people_in_groups,
               sum(alone / nullif(observed, 0)) AS people_alone,
               sum(grouped / nullif(observed, 0)) AS groups,
               sum(seen) / 60 AS person_minutes, sum(in_group) / 60 AS in_group_minutes,
               sum(episodes)::BIGINT AS episodes_started,
               if(sum(seated + standing) > 0, sum(seated / observed) FILTER (observed > 0), NULL)
                   AS people_seated
        FROM {intervals} JOIN work.sources USING (src) JOIN work.units u USING (unit)
        GROUP BY unit, u.run, u.source, start, stop ORDER BY unit, start""")


@question
def compute_comparison(study: Study, periods: Sequence[str] = ()) -> pa.Table:
    """Periods, each written FROM..TO, or else the runs: rates per person-hour and their spread."""
    study.require_times("a comparison")
    if len(periods or study.runs) < 2:
        raise QueryError("a comparison needs two runs, or --period FROM..TO twice.")
    if periods and (study.filters.start is not None or study.filters.end is not None):
        raise QueryError("--period takes the place of --from and --to: leave those out.")
    parts = []
    for place, period in enumerate(periods):
        start, dots, end = (text.strip() for text in period.partition(".."))
        if not dots:
            raise QueryError(f"{period!r} is not a period: write FROM..TO, as in 0..30m.")
        days = _list_days(study.narrow(start=start or None, end=end or None))
        parts.append(f"""
            SELECT {place} AS place, {quote(period)} AS period, *
            FROM {study.store(f"period_{place}", days)}""")
    if not periods:
        order = ", ".join(map(quote, study.runs))
        parts.append(f"""
            SELECT list_position([{order}], run) AS place, run AS period, *
            FROM {study.store("period_0", _list_days(study))}""")
    apart = not study.filters.sum_sources
    return study.answer(f"""
        WITH days AS (
            SELECT place, period, day,
                   if({apart}, run, NULL) AS run, if({apart}, source, NULL) AS source,
                   sum(observed) / 3600 AS hours, sum(seen - unplaced) / 3600 AS person_hours,
                   sum(in_group) / 60 AS minutes, sum(episodes) AS episodes
            FROM ({" UNION ALL ".join(parts)}) GROUP BY ALL
        ), periods AS (
            SELECT place, run, source, period, count(*) AS days, sum(hours) AS observed_hours,
                   sum(days.person_hours) AS person_hours,
                   sum(minutes) / nullif(sum(days.person_hours), 0) AS in_group_minutes_per_hour,
                   stddev(minutes / nullif(days.person_hours, 0)) AS in_group_daily_sd,
                   sum(episodes) / nullif(sum(days.person_hours), 0) AS episodes_per_hour,
                   stddev(episodes / nullif(days.person_hours, 0)) AS episodes_daily_sd
            FROM days GROUP BY ALL
        ), baselines AS (
            -- A camera is compared with itself, unless each period has just one.
            SELECT *, if(count(*) OVER () = count(DISTINCT place) OVER (), NULL, source) AS camera
            FROM periods
        )
        SELECT * EXCLUDE (place, camera),
               in_group_minutes_per_hour - lag(in_group_minutes_per_hour) OVER w AS in_group_change,
               episodes_per_hour - lag(episodes_per_hour) OVER w AS episodes_change
        FROM baselines WINDOW w AS (PARTITION BY camera ORDER BY place, run)
        ORDER BY camera, place, run""")


def _list_days(study: Study) -> pa.Table:
    """Local days; or, without a clock, each source's own spans of 24 hours."""
    dated = study.fetch(f"FROM {stretches(study)} WHERE epoch_s IS NOT NULL LIMIT 1")
    if len(dated) and study.time_zone is None:
        raise QueryError("days depend on the time zone: add one, such as --tz Europe/Paris.")
    days = _integrate(study, DAY_S, study.time_zone if len(dated) else None)
    return study.fetch(f"""
        SELECT *, start AS day FROM {days} JOIN work.sources USING (src) WHERE observed > 0""")


def _integrate(study: Study, every_s: float, zone: ZoneInfo | None) -> str:
    """A working table of the seconds of each measure in each interval of each source."""
    spans = study.store(
        "measured",
        f"""
            WITH spans AS (
                SELECT stretch, 'observed' AS measure, start_s, end_s FROM {stretches(study)}
                UNION ALL SELECT stretch, unnest(['seen', state]), start_s, end_s
                          FROM {activity(study)}
                UNION ALL SELECT stretch, posture, start_s, end_s FROM {sightings(study)}
                          WHERE posture IS NOT NULL
                UNION ALL SELECT stretch, 'grouped', start_s, end_s FROM {episodes(study)}
            )
            SELECT src, measure, epoch_s, if({zone is not None}, epoch_s, 0) AS shift,
                   spans.start_s + shift AS start, spans.end_s + shift AS stop
            FROM spans JOIN {stretches(study)} USING (stretch)""",
    )
    tables = [_INTERVALS.empty_table()]
    for source in study.sources:
        rows = study.fetch(f"FROM {spans} WHERE src = {source.src} ORDER BY start")
        if rows["start"].null_count:
            raise refuse_unknown_start(source)
        if len(rows):
            columns = _sum_intervals(rows, every_s, zone)
            columns["src"] = np.full(len(columns["start"]), source.src)
            arrays = [pa.array(columns[f.name], f.type, from_pandas=True) for f in _INTERVALS]
            tables.append(pa.table(arrays, _INTERVALS))
    return study.store("intervals", pa.concat_tables(tables))


def _sum_intervals(spans: pa.Table, every_s: float, zone: ZoneInfo | None) -> dict[str, np.ndarray]:
    measure, start, stop, epoch_s = (
        spans[name].to_numpy() for name in ("measure", "start", "stop", "epoch_s")
    )
    edges = clock.list_edges(start.min(), stop.max(), every_s, zone)
    columns = {
        name: _spread(start[measure == name], stop[measure == name], edges) for name in _MEASURES
    }
    return {
        **columns,
        "start": edges[:-1],
        "stop": edges[1:],
        "epoch_s": epoch_s[(np.searchsorted(start, edges[:-1], "right") - 1).clip(0)],
        "episodes": np.histogram(start[measure == "grouped"], edges)[0].astype(float),
    }


def _spread(start: np.ndarray, stop: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many seconds of the spans lie in each interval."""
    count = len(edges) - 1
    total = np.zeros(count)
    for times, sign in (start, 1), (stop, -1):
        # A start adds the rest of its interval and all later ones. A stop takes them away again.
        places = (np.searchsorted(edges, times, "right") - 1).clip(0, count - 1)
        earlier = np.r_[0, np.bincount(places, minlength=count).cumsum()[:-1]]
        rest = np.bincount(places, edges[places + 1] - times, count)
        total += sign * (rest + earlier * np.diff(edges))
    # What rounding leaves in an interval that nothing touches is not observation.
    return np.where(total > 1e-5, total, 0)
