"""For a fused run: where its cameras are, what each covers, and the blind spots between them."""

import numpy as np
from scipy.spatial import Delaunay

from analytics.outputs.render.frames import sample_positions
from analytics.queries import Study
from analytics.store.floor_info import FloorCamera
from trackers.fusion.coverage import find_covered

MOST_CELLS_ACROSS = 60  # more would only make the page larger
SMALLEST_CELL_M = 0.5  # a body's width
MAP_PX, MARGIN_PX = 520, 34  # half the page, with room for the cameras' names
SHADES = "#f2b8b0", "#dcebf1", "#a9cfdd", "#6fb0c7"  # by the number of cameras, from none


def describe_cameras(study: Study) -> dict | None:
    """Of the floor in use: the outline round everywhere that people were."""
    floor, positions = study.sources[0].info.floor, sample_positions(study)
    if floor is None or not len(positions):
        return None
    # A few wild positions near the horizon are no part of the floor.
    low, high = np.percentile(positions, [0.2, 99.8], axis=0)
    positions = positions.clip(low, high)
    cell_m = max(float((high - low).max()) / MOST_CELLS_ACROSS, SMALLEST_CELL_M)
    x, y = np.meshgrid(*(np.arange(a, b + cell_m, cell_m) for a, b in zip(low, high, strict=True)))
    cells = np.column_stack([x.ravel(), y.ravel()])
    corners = cell_m / 2 * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    visited = np.unique(np.round((positions - low) / cell_m), axis=0) * cell_m + low
    cells = cells[Delaunay((visited[:, None] + corners).reshape(-1, 2)).find_simplex(cells) >= 0]

    placed = [camera for camera in floor.cameras if camera.views]
    covered = np.array([_find_covered(camera, cells) for camera in placed])
    counts = covered.sum(0)
    models = [camera.views[max(camera.views)].view.camera for camera in placed]
    extent = np.vstack([low - cell_m, high + cell_m, *(m.position[:2] for m in models if m)])
    origin, span_m = extent.min(0), np.ptp(extent, axis=0)
    zoom = (MAP_PX - 2 * MARGIN_PX) / span_m.max()

    def to_page(points: np.ndarray) -> list:
        page = (points - origin) * (1, -1) + (0, span_m[1])
        return (page * zoom + MARGIN_PX).round(1).tolist()

    return {
        "size": (span_m * zoom + 2 * MARGIN_PX).round().tolist(),
        "cell_px": round(cell_m * zoom, 2),
        "metre_px": round(zoom, 2),
        "cells": [
            (*corner, SHADES[min(count, len(SHADES) - 1)])
            for corner, count in zip(to_page(cells + corners[2]), counts.tolist(), strict=True)
        ],
        "shades": SHADES,
        "area_m2": len(cells) * cell_m**2,
        "blind_m2": float((counts == 0).sum() * cell_m**2),
        "cameras": [
            {
                "name": camera.name,
                "place": model and model.position,
                "at": model and to_page(np.array(model.position[:2])),
                "turn_deg": model and -np.degrees(np.arctan2(model.axes[2][1], model.axes[2][0])),
                "covers": own.mean(),
                "alone": (own & (counts == 1)).mean(),
                "miss_m": camera.views[max(camera.views)].miss_m,
            }
            for camera, model, own in zip(placed, models, covered, strict=True)
        ],
    }


def _find_covered(camera: FloorCamera, cells: np.ndarray) -> np.ndarray:
    record = {(x, y): (seen_s, due_s) for x, y, seen_s, due_s in camera.record}
    return find_covered(camera.views[max(camera.views)].view.camera, record, cells)
