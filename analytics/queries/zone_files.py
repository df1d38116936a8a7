"""Zones from a settings file, which count only if they lie on the run's own floor."""

from pathlib import Path

import numpy as np

from analytics.errors import QueryError
from analytics.importers.ground_points import read_ground_points
from analytics.settings import load_settings
from analytics.store.info import SourceInfo
from trackers.camera import Calibration
from trackers.camera.settings import CameraSettings

# Two fits of one floor differ by less at their points, and zones are seldom drawn more finely.
SAME_FLOOR_M = 0.3


def read_zones(path: Path, source: SourceInfo, calibration_id: int | None) -> dict[str, list]:
    """Those under `[sources.NAME]` for this source, or else those for all."""
    settings = load_settings(path)
    camera = settings.camera
    if own := settings.sources.get(source.name):
        camera = settings.of_source(source.name).camera
        if own.ground_points:
            points = read_ground_points(own.ground_points)
            camera = camera.model_copy(update={"ground_points": points})
    stored = [c for c in source.calibrations if c["id"] == calibration_id]
    if camera.zones and camera.ground_points and stored:
        calibration = Calibration.model_validate(stored[0])
        if not _is_same_floor(camera, calibration, source):
            raise QueryError(
                f"the zones of {path} are drawn on the floor of its ground points, but "
                f"{source.name!r} was measured on another. Measure it on that floor with "
                f"`fformation regroup RUN --config {path} --out NEW`, which needs no video."
            )
    return {name: list(polygon) for name, polygon in camera.zones.items()}


def _is_same_floor(given: CameraSettings, calibration: Calibration, source: SourceInfo) -> bool:
    """Whether the run's camera puts the given points where the file says they are."""
    used = source.settings.get("camera", {}).get("ground_points") or []
    if calibration.method == "ground_points" and np.array_equal(used, given.ground_points):
        return True
    points, size = np.array(given.ground_points), calibration.camera.picture_size
    pixels = points[:, :2] * np.divide(size, given.picture_size or size)
    misses_m = np.linalg.norm(calibration.camera.to_floor(pixels) - points[:, 2:], axis=1)
    return bool(np.median(misses_m) < SAME_FLOOR_M)
