"""The data that the page's scripts draw."""

import base64
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pyarrow as pa

from analytics.outputs.charts.floors import HEAT_COLOURS, FloorMap, map_floors
from analytics.outputs.charts.network import lay_out_network
from analytics.outputs.charts.occupancy import measure_occupancy
from analytics.outputs.charts.replay import MOST_ROWS, sample_replay
from analytics.outputs.wording import format_members
from analytics.queries import Study
from analytics.queries.episodes import chains, episodes
from analytics.queries.groups import pieces

# These limits, shared among the sources, keep the file under 15 MB however long the run is.
MOST_EPISODES = 12_000
MOST_REPLAY_ROWS = MOST_ROWS
MOST_STRETCHES = 5_000
_DURATION_EDGES_S = (0, 5, 10, 30, 60, 120, 300, 600, 1800, np.inf)  # as labelled in bars.js
_LARGEST_SIZE = 8  # larger groups are counted with these


def gather_charts(
    study: Study,
    coverage: list[dict],
    longest_first: pa.Table,
    share: float,
    floor_picture: bool,
    video: Path | None,
) -> dict:
    """Of one source, which may fill this `share` of the file. `longest_first` are its episodes."""
    shown = longest_first[: int(MOST_EPISODES * share)].sort_by("episode").to_pylist()
    stretches = sorted(coverage, key=lambda row: -row["duration_s"])[: int(MOST_STRETCHES * share)]
    replay = sample_replay(study, int(MOST_REPLAY_ROWS * share))
    changes = _list_size_changes(study, int(MOST_EPISODES * share))
    start_s, end_s = coverage[0]["start_s"], coverage[-1]["end_s"]
    floors = map_floors(study, replay, share)
    return {
        "start": start_s,
        "end": end_s,
        "timeZone": (study.time_zone or ZoneInfo("UTC")).key,
        "stretches": [_pack_stretch(row) for row in sorted(stretches, key=lambda r: r["start_s"])],
        "episodes": [_pack_episode(row, changes.get(row["episode"], [])) for row in shown],
        "occupancy": _pack_occupancy(*measure_occupancy(study, end_s - start_s)),
        "sizes": _sum_sizes(study),
        "durations": np.histogram(longest_first["duration_s"], _DURATION_EDGES_S)[0].tolist(),
        "network": lay_out_network(study),
        "floors": [
            _pack_floor(floor) | {"picture": floor_picture and _pack_backdrop(study, floor, video)}
            for floor in floors
        ],
        "replay": replay.pack(),
    }


def _pack_floor(floor: FloorMap) -> dict:
    peak = floor.heat.max()
    # The root keeps brief groups visible beside a spot that is always taken.
    level = np.sqrt(floor.heat / (peak or 1)) * (len(HEAT_COLOURS) - 1)
    bgra = [np.interp(level, range(len(HEAT_COLOURS)), HEAT_COLOURS[:, c]) for c in (2, 1, 0, 3)]
    return {
        "id": floor.calibration_id,
        "extent": floor.extent.ravel().tolist(),
        "camera": floor.camera,
        "zones": list(floor.zones.items()),
        "tables": [table.round(2).tolist() for table in floor.tables],
        "walks": floor.walks.round(2).tolist(),
        "walkedUntil": floor.walked_until_s,
        "heat": _to_address(np.dstack(bgra).astype(np.uint8), "png") if peak else None,
        "peak": peak,
    }


def _pack_backdrop(study: Study, floor: FloorMap, video: Path | None) -> str:
    from analytics.outputs.charts.backdrop import draw_backdrop  # slow to import

    return _to_address(draw_backdrop(study, floor, video)[..., ::-1], "jpeg")


def _to_address(picture: np.ndarray, kind: str) -> str:
    coded = cv2.imencode(f".{kind}", picture)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(coded).decode()}"


def _pack_occupancy(step_s: int, timeline: pa.Table) -> dict:
    rows = [
        [row["start_s"], row["duration_s"], *np.round([row["people"], row["people_in_groups"]], 2)]
        for row in timeline.to_pylist()
        if row["people"] is not None
    ]
    return {"step": step_s, "rows": rows}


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


def _sum_sizes(study: Study) -> list[float]:
    """Seconds of group time at each size from two."""
    rows = study.fetch(f"""
        SELECT least(p.size, {_LARGEST_SIZE}) AS size, sum(p.end_s - p.start_s) AS seconds
        FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
        SEMI JOIN {episodes(study)} USING (chain) GROUP BY ALL""")
    return np.bincount(rows["size"].to_numpy(), rows["seconds"], _LARGEST_SIZE + 1)[2:].tolist()
