"""The floor from above: where groups were over all the time, and one moment."""

from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from analytics.errors import QueryError
from analytics.outputs.charts.backdrop import draw_backdrop
from analytics.outputs.charts.floors import HEAT_COLOURS, FloorMap, map_floors
from analytics.outputs.charts.replay import MOST_ROWS, sample_replay
from analytics.outputs.plots.figure import INK, SCREEN_DPI, SOFT, TABLE, Plot, start_plot
from analytics.outputs.render.still import draw_still
from analytics.queries import Study
from analytics.queries.notes import tell_notes


def plot_floor(study: Study, floor_picture: bool = False, video: Path | None = None) -> Plot:
    """Of several calibrations, the one under which most was seen."""
    study.require_times("a map of the floor")
    study.require_one_source("a map of the floor")
    if not (floors := map_floors(study, sample_replay(study, MOST_ROWS))):
        tell_notes(study)
        raise QueryError("nobody was placed on the floor within the filters, so there is no map.")
    floor = floors[0]
    (x0, y0), (x1, y1) = floor.extent
    box = x0, x1, y0, y1
    with start_plot(study, 6.5, 0.7 + 5 * np.clip((y1 - y0) / (x1 - x0), 0.4, 1.2)) as plot:
        axes = plot.subplots()
        if floor_picture:
            axes.imshow(draw_backdrop(study, floor, video), extent=box, alpha=0.6)
        _draw_fixtures(axes, floor)
        opacity = np.clip(7 / np.sqrt(len(floor.walks) or 1), 0.1, 0.55)
        walks = list(floor.walks.reshape(-1, 2, 2))
        axes.add_collection(LineCollection(walks, colors=SOFT, linewidths=0.6, alpha=opacity))
        if floor.heat.any():
            colours = LinearSegmentedColormap.from_list("heat", HEAT_COLOURS / 255)
            # The root keeps brief groups visible beside a spot that is always taken.
            heat = axes.imshow(floor.heat, colours, PowerNorm(0.5, 0), extent=box, zorder=2.5)
            plot.colorbar(heat, label="Group time (s per m²)", shrink=0.8)
        axes.set(xlim=(x0, x1), ylim=(y0, y1), xlabel="x (m)", ylabel="y (m)", aspect="equal")
        if len(floors) > 1:
            axes.set_title(f"Calibration {floor.calibration_id}", size=9)
    return plot


def plot_still(
    study: Study,
    at: float | str | datetime,
    *,
    video: Path | None = None,
    plan_only: bool = False,
    blur: bool = False,
) -> Plot:
    """A frame of the annotated video, pixel for pixel."""
    picture = draw_still(study, at, video=video, plan_only=plan_only, blur=blur)
    height, width = picture.shape[:2]
    plot = Plot((width / SCREEN_DPI, height / SCREEN_DPI))
    plot.save_dpi = SCREEN_DPI
    axes = plot.add_axes((0, 0, 1, 1))
    axes.imshow(picture, interpolation="none")
    axes.set_axis_off()
    tell_notes(study)
    return plot


def _draw_fixtures(axes: Axes, floor: FloorMap) -> None:
    for table in floor.tables:
        axes.fill(*table.T, color=TABLE)
    for name, corners in floor.zones.items():
        axes.fill(*np.transpose(corners), fill=False, edgecolor=SOFT, linestyle="--", lw=0.8)
        x, y = np.clip(max(corners, key=lambda corner: (corner[1], -corner[0])), *floor.extent)
        if np.all(np.min(corners, 0) < floor.extent[1]) & np.all(
            np.max(corners, 0) > floor.extent[0]
        ):
            axes.annotate(name, (x, y), (3, -3), textcoords="offset points", va="top", color=INK)
    if floor.camera:  # shown only where it lies within the map
        x, y = floor.camera
        axes.plot(x, y, "s", color=SOFT, markersize=5)
        axes.annotate("camera", (x, y), (6, -3), textcoords="offset points", color=SOFT)
