"""The floor under each calibration: its extent, zones, walks, and where groups form."""

import base64

import cv2
import numpy as np

from analytics.outputs.report.replay import Replay
from analytics.queries import Study, compute_paths
from analytics.queries.episodes import chains, episodes
from analytics.queries.floor import find_zone_calibration, list_zones
from analytics.queries.groups import pieces
from analytics.queries.presence import sightings
from analytics.queries.ticks import stretches

MOST_FLOORS = 12
MOST_WALKS = 3000
# Simplifying paths is slow, so only those in this much person time are drawn.
WALKED_PERSON_S = 8 * 3600
_HEAT_PIXELS = 240  # along the longer side
_SPREAD_M = 0.35
_MARGIN_M = 1.2
# RGBA from no group time to the most. The legend in report.css shows the same.
_HEAT = np.array([(253, 214, 112, 0), (252, 176, 64, 190), (232, 93, 42, 225), (140, 22, 48, 245)])


def describe_floors(study: Study, replay: Replay, share: float) -> list[dict]:
    """For the calibrations under which most was seen."""
    source = study.sources[0]
    ids, counts = np.unique(replay.rows["floor"], return_counts=True)
    walks, walked_until_s = _list_walks(study)
    cameras = {c["id"]: c["camera"]["position"][:2] for c in source.info.calibrations}
    floors = []
    for number in sorted(ids[np.argsort(-counts)[: max(1, int(MOST_FLOORS * share))]].tolist()):
        floor = None if number < 0 else number
        zones = list_zones(study, source) if find_zone_calibration(study, source) == floor else {}
        own = replay.rows["floor"] == number
        points = np.c_[replay.rows["x_m"][own], replay.rows["y_m"][own]]
        extent = _find_extent(points, replay.rows["group"][own] > 0)
        lines = walks[walks[:, 0] == number, 1:][: int(MOST_WALKS * share)]
        floors.append(
            {"id": floor, "extent": extent.ravel().tolist(), "camera": cameras.get(floor)}
            | {"zones": list(zones.items()), "walks": lines.round(2).tolist()}
            | {"walkedUntil": walked_until_s, **_paint_heat(study, number, extent)}
        )
    return floors


def _find_extent(points: np.ndarray, in_group: np.ndarray) -> np.ndarray:
    """Two corners. A few wild positions near the horizon must not shrink the rest to a dot."""
    corners = [np.quantile(p, (0.005, 0.995), axis=0) for p in (points, points[in_group]) if len(p)]
    return np.array([np.min(corners, (0, 1)) - _MARGIN_M, np.max(corners, (0, 1)) + _MARGIN_M])


def _list_walks(study: Study) -> tuple[np.ndarray, float | None]:
    """Rows of floor, x0, y0, x1, y1, and the time at which they end, if before the run does."""
    until = study.fetch(f"""
        WITH changes AS (
            SELECT unnest([start_s, end_s]) AS time_s, unnest([1, -1]) AS step
            FROM {sightings(study)}
        ), loads AS (
            SELECT time_s, sum(sum(step)) OVER w AS people,
                   lead(time_s) OVER w - time_s AS lasting_s
            FROM changes GROUP BY time_s WINDOW w AS (ORDER BY time_s)
        )
        SELECT time_s + lasting_s - (sum(people * lasting_s) OVER w - {WALKED_PERSON_S}) / people
        FROM loads WINDOW w AS (ORDER BY time_s)
        QUALIFY sum(people * lasting_s) OVER w > {WALKED_PERSON_S} ORDER BY time_s LIMIT 1""")
    until_s = until[0][0].as_py() if len(until) else None
    paths = compute_paths(study if until_s is None else study.narrow(end=until_s))
    rows = study.fetch(f"""
        SELECT coalesce(calibration_id, -1)::DOUBLE, x_m, y_m, end_x_m, end_y_m
        FROM {study.store("paths", paths)} WHERE kind = 'walk' ORDER BY start_s""")
    return np.column_stack(rows.columns), until_s


def _paint_heat(study: Study, floor: int, extent: np.ndarray) -> dict:
    """A PNG of group time over the extent, and its peak in seconds per square metre."""
    rows = study.fetch(f"""
        SELECT p.x_m, p.y_m, p.end_s - p.start_s AS seconds
        FROM {pieces(study)} p JOIN {chains(study)} USING (piece)
        SEMI JOIN {episodes(study)} USING (chain) JOIN {stretches(study)} s ON s.stretch = p.stretch
        WHERE coalesce(calibration_id, -1) = {floor} AND isfinite(p.x_m + p.y_m)""")
    size_m = extent[1] - extent[0]
    pixel_m = size_m.max() / _HEAT_PIXELS
    x, y, seconds = (column.to_numpy() for column in rows.columns)
    bins = np.ceil(size_m / pixel_m).astype(int)
    heat = np.histogram2d(x, y, bins.tolist(), extent.T.tolist(), weights=seconds)[0].T[::-1]
    if not heat.any():
        return {"heat": None, "peak": 0}
    spread = max(_SPREAD_M / pixel_m, 3)
    heat = cv2.GaussianBlur(heat / pixel_m**2, (0, 0), spread, borderType=cv2.BORDER_CONSTANT)
    # The root keeps brief groups visible beside a spot that is always taken.
    level = np.sqrt(heat / heat.max()) * (len(_HEAT) - 1)
    bgra = np.dstack([np.interp(level, range(len(_HEAT)), _HEAT[:, c]) for c in (2, 1, 0, 3)])
    png = cv2.imencode(".png", bgra.astype(np.uint8))[1].tobytes()
    return {"heat": "data:image/png;base64," + base64.b64encode(png).decode(), "peak": heat.max()}
