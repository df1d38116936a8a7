"""The floor under each calibration: its extent, zones, tables, walks, and where groups were."""

from dataclasses import dataclass

import cv2
import numpy as np

from analytics.outputs.charts.replay import Replay
from analytics.queries import Study
from analytics.queries.floor import Polygon, list_floor_zones
from analytics.queries.presence import sightings
from analytics.queries.stops import chosen_legs

MOST_FLOORS = 12  # each has a picture of its own
MOST_WALKS = 3000  # more only darken the map
# Simplifying paths is slow, so only those in this much person time are drawn.
WALKED_PERSON_S = 8 * 3600
_HEAT_PIXELS = 240  # along the longer side
_MOST_FINE_MAPS = 20  # with more sources the maps get coarser, to keep a page small
_SPREAD_M = 0.35  # about the error of a position
_MARGIN_M = 1.2  # room for the arrows and labels of those at the edge
# RGBA from no group time to the most. The legend in report.css shows the same.
HEAT_COLOURS = np.array(
    [(253, 214, 112, 0), (252, 176, 64, 190), (232, 93, 42, 225), (140, 22, 48, 245)]
)


@dataclass(frozen=True)
class FloorMap:
    """In metres."""

    calibration_id: int | None
    extent: np.ndarray  # the lowest corner and the highest
    camera: list[float] | None
    zones: dict[str, Polygon]
    tables: list[np.ndarray]
    walks: np.ndarray  # rows of x0, y0, x1, y1
    walked_until_s: float | None  # if later walks are left out
    heat: np.ndarray  # seconds of group time per square metre over the extent, highest y first


def map_floors(study: Study, replay: Replay, share: float = 1) -> list[FloorMap]:
    """For the calibrations under which most was seen, the longest first."""
    source, rows = study.sources[0], replay.rows
    ids, counts = np.unique(rows["floor"], return_counts=True)
    walks, walked_until_s = _list_walks(study)
    cameras = {c["id"]: c["camera"]["position"][:2] for c in source.info.calibrations}
    floors, pixels = [], _HEAT_PIXELS * min(_MOST_FINE_MAPS * share, 1) ** 0.5
    for number in ids[np.argsort(-counts)[: max(1, int(MOST_FLOORS * share))]].tolist():
        floor, own = None if number < 0 else number, rows["floor"] == number
        points, in_group = np.c_[rows["x_m"], rows["y_m"]], own & (rows["group"] > 0)
        extent = find_extent(points[own], points[in_group])
        floors.append(
            FloorMap(
                calibration_id=floor,
                extent=extent,
                camera=cameras.get(floor),
                zones=list_floor_zones(study, source, floor),
                tables=source.list_furniture(floor),
                walks=walks[walks[:, 0] == number, 1:][: int(MOST_WALKS * share)],
                walked_until_s=walked_until_s,
                heat=_spread_heat(*_find_centres(replay, in_group), extent, pixels),
            )
        )
    return floors


def find_extent(everyone: np.ndarray, in_groups: np.ndarray) -> np.ndarray:
    """A few wild positions near the horizon must not shrink the rest to a dot."""
    corners = [np.quantile(p, (0.005, 0.995), axis=0) for p in (everyone, in_groups) if len(p)]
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
    early = study if until_s is None else study.narrow(end=until_s)
    rows = early.fetch(f"""
        SELECT coalesce(calibration_id, -1)::DOUBLE, x0, y0, x1, y1
        FROM {chosen_legs(early)} WHERE kind = 'walk' ORDER BY start_s, who""")
    return np.column_stack(rows.columns), until_s


def _find_centres(replay: Replay, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each group at each sampled moment, and the seconds that this stands for."""
    moment, group, x, y = (replay.rows[name][chosen] for name in ("moment", "group", "x_m", "y_m"))
    keys, own, sizes = np.unique(
        np.c_[moment, group], axis=0, return_inverse=True, return_counts=True
    )
    centres = np.column_stack([np.bincount(own.ravel(), axis) / sizes for axis in (x, y)])
    return centres, replay.durations_s[keys[:, 0]]


def _spread_heat(
    centres: np.ndarray, seconds: np.ndarray, extent: np.ndarray, pixels: float
) -> np.ndarray:
    size_m = extent[1] - extent[0]
    pixel_m = size_m.max() / pixels
    bins = np.ceil(size_m / pixel_m).astype(int).tolist()
    heat = np.histogramdd(centres, bins, extent.T.tolist(), weights=seconds)[0].T[::-1]
    spread = max(_SPREAD_M / pixel_m, pixels / 80)  # a spot stays visible on a large floor
    return cv2.GaussianBlur(heat / pixel_m**2, (0, 0), spread, borderType=cv2.BORDER_CONSTANT)
