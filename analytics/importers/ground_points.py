"""Reads the file that `--ground-points` names."""

from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.importers.tables import Column, read_table
from analytics.importers.units import METRES
from trackers.camera.settings import MAX_GROUND_POINTS, GroundPoint

COLUMNS = [
    Column("u_px", aliases=("u",)),
    Column("v_px", aliases=("v",)),
    Column("x_m", aliases=("x",), unit="m"),
    Column("y_m", aliases=("y",), unit="m"),
]


def read_ground_points(path: Path) -> list[GroundPoint]:
    """Rows of (u_px, v_px, x_m, y_m), as `CameraSettings.ground_points` takes them."""
    table = read_table(path, COLUMNS)
    if not 4 <= len(table) <= MAX_GROUND_POINTS:
        raise InputError(
            f"{path} has {len(table)} ground points; give at least 4 (6 are better) and at most "
            f"{MAX_GROUND_POINTS}."
        )
    rows = np.column_stack([table[c.name] * METRES[table.units.get(c.name, "m")] for c in COLUMNS])
    return [(u, v, x, y) for u, v, x, y in rows.tolist()]
