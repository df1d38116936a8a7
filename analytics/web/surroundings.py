"""What is drawn around a moment: the floor, and the timeline of people and episodes."""

from dataclasses import replace

import numpy as np

from analytics.errors import QueryError
from analytics.outputs.charts.floors import find_extent
from analytics.queries.episodes import chains, episodes
from analytics.queries.groups import member_spans, pieces
from analytics.queries.presence import person_spans
from analytics.queries.ticks import stretches
from analytics.queries.tracks import persons
from analytics.web.workspace import Workspace

LONGEST_TIMELINE_FRAMES = 100_000  # an hour of video: more takes seconds, and shows only noise
_SAMPLED_PARTS = 4  # of a long run, from which its floor's extent is taken
_MOST_SAMPLES = 5000  # of positions; more hardly move the extent
_EMPTY_FLOOR = np.array([(-3.0, 0.0), (3.0, 6.0)])


def describe_floor(workspace: Workspace, source: str, calibration_id: int | None) -> dict:
    """As the report's `drawPlan` takes it."""
    reel = workspace.get_reel(source)
    info, floors = reel.source.info, reel.blocks["floor"]
    own = floors == (-1 if calibration_id is None else calibration_id)
    # Zones are drawn on the first floor.
    zones = info.zones if calibration_id in (*floors[floors >= 0][:1], None) else {}
    places = np.zeros((0, 2))
    if own.any():
        first, last = reel.blocks["first"][own][0], reel.blocks["last"][own][-1]
        parts = reel.source.within("people", first, last).files["people"]
        chosen = parts[:: len(parts) // _SAMPLED_PARTS + 1]
        sampled = replace(reel.source, files=reel.source.files | {"people": chosen})
        rows = sampled.fetch(f"""
            FROM (SELECT x_m, y_m FROM {sampled.rows("people")}
                  WHERE frame BETWEEN {first} AND {last} AND isfinite(x_m + y_m))
            USING SAMPLE reservoir({_MOST_SAMPLES} ROWS) REPEATABLE (0)""")
        places = np.column_stack(rows.columns)
    corners = np.reshape([corner for zone in zones.values() for corner in zone], (-1, 2))
    extent = find_extent(places, corners) if len(places) + len(corners) else _EMPTY_FLOOR
    cameras = {c["id"]: c["camera"]["position"][:2] for c in info.calibrations}
    return {
        # Whole half metres, so that the plan of a growing run holds still.
        "extent": (np.r_[np.floor(2 * extent[0]), np.ceil(2 * extent[1])] / 2).tolist(),
        "camera": cameras.get(calibration_id),
        "zones": list(zones.items()),
        "tables": [table.tolist() for table in reel.source.list_furniture(calibration_id)],
        "places": places[:: len(places) // 600 + 1].round(2).tolist(),
    }


def describe_timeline(workspace: Workspace, source: str, from_s: float, to_s: float) -> dict:
    """Spans are [start, end], and those in a group go on with its size, kind and id."""
    reel = workspace.get_reel(source)
    blocks = reel.find_block(from_s), reel.find_block(to_s)
    if reel.blocks["first"][blocks[1]] - reel.blocks["last"][blocks[0]] > LONGEST_TIMELINE_FRAMES:
        raise QueryError("that is too long a time to draw: zoom in.")
    spans = "[start_s, end_s, size, (kind = 'walking')::INT, group_id]::DOUBLE[]"
    with workspace.excerpt(source, from_s, to_s) as study:
        observed = study.fetch(f"""
            SELECT start_s AS start, end_s AS end, epoch_s AS epoch
            FROM {stretches(study)} ORDER BY 1""")
        groups = study.fetch(f"""
            SELECT e.start_s, e.end_s, e.members, parts FROM {episodes(study)} e JOIN (
                SELECT chain, list({spans} ORDER BY start_s) AS parts
                FROM {pieces(study)} JOIN {chains(study)} USING (piece) GROUP BY chain
            ) USING (chain) ORDER BY episode""")
        people = study.fetch(f"""
            SELECT person, ids, start_s, end_s, seen, coalesce(parts, []) AS parts FROM (
                SELECT who, list(DISTINCT person_id) AS ids, min(start_s) AS start_s,
                       max(end_s) AS end_s, list([start_s, end_s] ORDER BY start_s) AS seen
                FROM {person_spans(study)} GROUP BY who
            ) LEFT JOIN (
                SELECT who, list({spans}) AS parts FROM {member_spans(study)} GROUP BY who
            ) USING (who) JOIN {persons(study)} USING (who) ORDER BY start_s, who""")
    return {
        **{"start": from_s, "end": to_s, "stretches": observed.to_pylist()},
        **{"episodes": groups.to_pylist(), "people": people.to_pylist()},
    }


def describe_overview(workspace: Workspace, source: str) -> dict:
    """The whole of a source. `frame_s` is its usual time from one frame to the next."""
    reel = workspace.get_reel(source)
    blocks, (start_s, end_s) = reel.blocks, reel.span_s
    steps = blocks["last"] - blocks["first"]
    steps_s = (blocks["last_s"] - blocks["first_s"])[steps > 0] / steps[steps > 0]
    frame_s = float(np.median(steps_s)) if len(steps_s) else 1.0
    return {
        **{"start": start_s, "end": end_s, "is_empty": not len(reel), "is_timed": reel.is_timed},
        **{"frame_s": frame_s, "longest_s": 0.9 * LONGEST_TIMELINE_FRAMES * frame_s},
        "people": reel.count_people(),
    }
