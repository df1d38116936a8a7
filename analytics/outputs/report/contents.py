"""Gathers what the report says about each source."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from analytics import queries
from analytics.outputs.export.files import create, refuse_inputs
from analytics.outputs.methods import describe_methods, list_filters
from analytics.outputs.report.cameras import describe_cameras
from analytics.outputs.report.charts import gather_charts
from analytics.outputs.report.page import render_page
from analytics.queries import Study
from analytics.queries.episodes import chains, episodes
from analytics.queries.floor import list_zone_names
from analytics.queries.groups import member_spans
from analytics.queries.notes import list_notes, tell_notes
from analytics.queries.pairs import ties
from analytics.queries.ranges import add_ranges
from analytics.queries.readings import has_readings
from analytics.queries.ticks import stretches
from analytics.queries.tracks import persons
from analytics.store.guard import refuse_inside_run

TABLE_ROWS = 8  # which fit beside a chart


def write_report(
    study: Study,
    out: Path,
    title: str | None = None,
    note: str | None = None,
    *,
    periods: Sequence[str] = (),
    floor_picture: bool = False,
    video: Path | None = None,
) -> None:
    """A section for each source, after their sum and the comparison, if there are any."""
    study.require_times("a report")
    refuse_inside_run(out)
    tell_notes(study)
    share = 1 / max(len(study.sources), 1)
    refuse_inputs(study, out)
    page = render_page(
        "report.html",
        title=title or ", ".join(study.runs),
        note=note,
        warnings=list_notes(study),
        filters=list_filters(study.filters),
        kind=study.filters.kind,
        several_runs=len(study.runs) > 1,
        floor_picture=floor_picture,
        comparison=_compare(study, periods),
        summed=_sum_up(study) if study.filters.sum_sources else [],
        sections=[_describe_source(part, share, floor_picture, video) for part in study.split()],
        version=version("fformation"),
    )
    with create(out) as file:
        file.write(page.encode())


def _sum_up(study: Study) -> list[dict]:
    if has_readings(study):
        return add_ranges(study, "totals", queries.compute_totals).to_pylist()
    return queries.compute_totals(study).to_pylist()


def _compare(study: Study, periods: Sequence[str]) -> list[dict]:
    """The periods, or else the runs. Days are those of the report's own time zone."""
    dated = study.fetch(f"SELECT DISTINCT epoch_s IS NULL FROM {stretches(study)}")
    # Runs with and without a clock have no days in common.
    if not periods and (len(study.runs) < 2 or len(dated) != 1):
        return []
    study = study.narrow(tz=study.filters.tz or "UTC") if not periods else study
    compare = partial(queries.compute_comparison, periods=periods)
    rows = add_ranges(study, "compare", compare) if has_readings(study) else compare(study)
    return rows.to_pylist()


def _describe_source(study: Study, share: float, floor_picture: bool, video: Path | None) -> dict:
    source = study.sources[0]
    section = {"run": source.run, "name": source.info.name, "info": source.info}
    coverage = queries.compute_coverage(study).to_pylist()
    if not coverage:
        return section
    found = queries.compute_episodes(study).sort_by([("duration_s", "descending")])
    people = queries.compute_people(study).sort_by([("alone_s", "descending")])
    charts = gather_charts(study, coverage, found, share, floor_picture, video)
    used = {row["calibration_id"] for row in coverage}
    return section | {
        "totals": _sum_up(study)[0],
        "coverage": coverage,
        "longest": found[:TABLE_ROWS].to_pylist(),
        "largest": _list_largest(study),
        "most_alone": [row for row in people[:TABLE_ROWS].to_pylist() if row["alone_s"]],
        "hidden_episodes": len(found) - len(charts["episodes"]),
        "pairs": _list_pairs(study),
        "zones": queries.compute_zones(study).to_pylist() if list_zone_names(study) else [],
        "calibrations": [c for c in source.info.calibrations if c["id"] in used],
        "cameras": describe_cameras(study) if source.info.floor else None,
        "methods": describe_methods(study),
        "charts": charts,
    }


def _list_largest(study: Study) -> list[dict]:
    """Episodes at their largest: the time at that size in all, and its longest part's members."""
    return study.fetch(f"""
        WITH parts AS (
            SELECT episode, piece, m.size, m.start_s, m.end_s - m.start_s AS duration_s,
                   to_timestamp(epoch_s + m.start_s) AS start_time,
                   list(person ORDER BY who) AS members
            FROM {member_spans(study)} m JOIN {chains(study)} USING (piece)
            JOIN {episodes(study)} e USING (chain) JOIN {persons(study)} USING (who)
            JOIN {stretches(study)} s ON s.stretch = m.stretch
            WHERE m.size = max_size GROUP BY ALL
        )
        SELECT *, sum(duration_s) OVER (PARTITION BY episode) AS total_s FROM parts
        QUALIFY row_number() OVER (PARTITION BY episode ORDER BY duration_s DESC, piece) = 1
        ORDER BY size DESC, total_s DESC, episode LIMIT {TABLE_ROWS}""").to_pylist()


def _list_pairs(study: Study) -> list[dict]:
    return study.fetch(f"""
        SELECT a.person AS a, b.person AS b, together_s, meetings FROM {ties(study)}
        JOIN {persons(study)} a ON a.who = who_a JOIN {persons(study)} b ON b.who = who_b
        WHERE a.chosen OR b.chosen ORDER BY together_s DESC, who_a, who_b
        LIMIT {TABLE_ROWS}""").to_pylist()
