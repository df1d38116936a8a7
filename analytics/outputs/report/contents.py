"""Gathers what the report says about each source."""

from dataclasses import fields
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from analytics import queries
from analytics.outputs.export.files import create
from analytics.outputs.report.floors import describe_floors
from analytics.outputs.report.network import lay_out_network
from analytics.outputs.report.page import format_members, render_page
from analytics.outputs.report.replay import sample_replay
from analytics.queries import Study
from analytics.queries.episodes import chains, episodes
from analytics.queries.filters import Filters
from analytics.queries.floor import list_zone_names
from analytics.queries.groups import pieces
from analytics.queries.pairs import ties
from analytics.queries.tracks import persons
from analytics.store.guard import refuse_inside_run

# These limits, shared among the sources, keep the file under 15 MB however long the run is.
MOST_EPISODES = 12_000
MOST_REPLAY_ROWS = 400_000
MOST_STRETCHES = 5_000
MOST_INTERVALS = 400
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 86_400)
_DURATION_EDGES_S = (0, 5, 10, 30, 60, 120, 300, 600, 1800, np.inf)
_LARGEST_SIZE = 8  # larger groups are counted with these


def write_report(
    study: Study, out: Path, title: str | None = None, note: str | None = None
) -> None:
    """A section for each source. With `sum_sources`, their sum comes first."""
    study.require_times("a report")
    refuse_inside_run(out)
    page = render_page(
        "report.html",
        title=title or ", ".join(study.runs),
        note=note,
        filters=_list_filters(study.filters),
        kind=study.filters.kind,
        several_runs=len(study.runs) > 1,
        summed=queries.compute_totals(study).to_pylist() if study.filters.sum_sources else [],
        sections=[_describe_source(part, 1 / len(study.sources)) for part in study.split()],
        version=version("fformation"),
    )
    with create(out) as file:
        file.write(page.encode())


def _describe_source(study: Study, share: float) -> dict:
    source = study.sources[0]
    section = {"run": source.run, "name": source.info.name, "info": source.info}
    coverage = queries.compute_coverage(study).to_pylist()
    if not coverage:
        return section
    totals = queries.compute_totals(study).to_pylist()[0]
    found = queries.compute_episodes(study).sort_by([("duration_s", "descending")])
    shown = found[: int(MOST_EPISODES * share)].sort_by("episode").to_pylist()
    stretches = sorted(coverage, key=lambda row: -row["duration_s"])[: int(MOST_STRETCHES * share)]
    replay = sample_replay(study, int(MOST_REPLAY_ROWS * share))
    changes = _list_size_changes(study, int(MOST_EPISODES * share))
    zone = study.time_zone or ZoneInfo("UTC")
    charts = {
        "start": coverage[0]["start_s"],
        "end": coverage[-1]["end_s"],
        "timeZone": zone.key,
        "stretches": [_pack_stretch(row) for row in sorted(stretches, key=lambda r: r["start_s"])],
        "episodes": [_pack_episode(row, changes.get(row["episode"], [])) for row in shown],
        "occupancy": _list_occupancy(study, coverage[-1]["end_s"] - coverage[0]["start_s"]),
        "sizes": _sum_sizes(study),
        "durations": np.histogram(found["duration_s"], _DURATION_EDGES_S)[0].tolist(),
        "network": lay_out_network(study),
        "floors": describe_floors(study, replay, share),
        "replay": replay.pack(),
    }
    return section | {
        "totals": totals,
        "coverage": coverage,
        "longest": found[:8].to_pylist(),
        "hidden_episodes": len(found) - len(shown),
        "pairs": _list_pairs(study),
        "zones": queries.compute_zones(study).to_pylist() if list_zone_names(study) else [],
        "calibrations": [
            calibration
            for calibration in source.info.calibrations
            if calibration["id"] in {row["calibration_id"] for row in coverage}
        ],
        "charts": charts,
    }


def _list_filters(filters: Filters) -> list[str]:
    """Those that were set, in words. Of a file only its name is given away."""
    words = {"start": "from", "end": "to", "tz": "time zone", "config": "zones from"}
    listed = []
    for field in fields(filters):
        value = getattr(filters, field.name)
        if value != field.default and field.name != "sum_sources":
            value = Path(value).name if field.name in ("names", "config") else value
            text = ", ".join(value) if isinstance(value, tuple) else value
            listed.append(f"{words.get(field.name, field.name.replace('_', ' '))} {text}")
    return listed


def _pack_stretch(row: dict) -> dict:
    clock: datetime | None = row["start_time"]
    return {
        "start": row["start_s"],
        "end": row["end_s"],
        "floor": row["calibration_id"],
        "epoch": clock and clock.timestamp() - row["start_s"],
    }


def _list_size_changes(study: Study, most: int) -> dict[int, list]:
    """For each episode, the times at which it had another size than its usual one."""
    rows = study.fetch(f"""
        SELECT episode, list([round(start_s, 2), round(end_s, 2), size]) FROM (
            SELECT episode, p.start_s, p.end_s, p.size
            FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
            JOIN {episodes(study)} e USING (chain)
            WHERE p.size != e.size ORDER BY p.end_s - p.start_s DESC LIMIT {most}
        ) GROUP BY ALL""")
    return dict(zip(*rows.to_pydict().values(), strict=True))


def _pack_episode(row: dict, changes: list) -> list:
    shape = "walking" if row["kind"] == "walking" else row["shape"]
    times = round(row["start_s"], 2), round(row["end_s"], 2)
    return [
        row["episode"],
        *times,
        row["size"],
        format_members(row["members"]),
        shape,
        row["zone"],
        changes,
    ]


def _list_occupancy(study: Study, span_s: float) -> dict:
    fine_enough = [step for step in _STEPS_S if span_s / step <= MOST_INTERVALS]
    step_s = fine_enough[0] if fine_enough else 7 * 86_400
    rows = queries.compute_timeline(study, step_s).to_pylist()
    return {
        "step": step_s,
        "rows": [
            [
                row["start_s"],
                row["duration_s"],
                round(row["people"], 2),
                round(row["people_in_groups"], 2),
            ]
            for row in rows
            if row["people"] is not None
        ],
    }


def _sum_sizes(study: Study) -> list[float]:
    """Seconds of group time at each size from two."""
    rows = study.fetch(f"""
        SELECT least(p.size, {_LARGEST_SIZE}) AS size, sum(p.end_s - p.start_s) AS seconds
        FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
        SEMI JOIN {episodes(study)} USING (chain) GROUP BY ALL""")
    return np.bincount(rows["size"].to_numpy(), rows["seconds"], _LARGEST_SIZE + 1)[2:].tolist()


def _list_pairs(study: Study) -> list[dict]:
    return study.fetch(f"""
        SELECT a.person AS a, b.person AS b, together_s, meetings FROM {ties(study)}
        JOIN {persons(study)} a ON a.who = who_a JOIN {persons(study)} b ON b.who = who_b
        WHERE a.chosen OR b.chosen ORDER BY together_s DESC, who_a, who_b LIMIT 10""").to_pylist()
