"""What `run` will make of some ground points. The pages have no opinion of their own."""

from collections.abc import Callable

import numpy as np

from trackers.camera import Camera, CameraSettings
from trackers.camera.calibration import calibrate_from_settings
from trackers.camera.ground import POINTS_FOR_DISTORTION
from trackers.camera.stature import check_height
from trackers.errors import CalibrationError

_LENS_SAMPLES = 600  # a fifth of a degree apart, between which a line is exact enough


def judge_points(
    settings: CameraSettings,
    size: tuple[int, int],
    measure_people: Callable[[Camera], float] = lambda camera: np.nan,
) -> dict:
    """For a picture of `size`. The answer's pixels are those of the settings."""
    try:
        calibration = calibrate_from_settings(settings.scale_to(size), size)
        assert calibration
        check_height(calibration, height_m := measure_people(calibration.camera))
    except CalibrationError as error:
        return {"level": "bad", "message": str(error)}
    people = f" It makes the people here {height_m:.2f} m tall." if np.isfinite(height_m) else ""
    return {
        "level": "good" if len(settings.ground_points) >= POINTS_FOR_DISTORTION else "pending",
        "message": calibration.summary + people,
        "camera": describe_camera(calibration.camera, settings.picture_size or size),
    }


def describe_camera(camera: Camera, size: tuple[int, int]) -> dict:
    """For drawing on a picture of `size`: any lens, as the radius at each angle off its axis."""
    lens, angles = camera.lens, np.linspace(0, np.radians(120), _LENS_SAMPLES)
    across = np.c_[np.sin(angles), 0 * angles, np.cos(angles)]
    right, left = (lens.to_pixels(across * (side, 1, 1))[:, 0] for side in (1, -1))
    radii = (right - left) / 2 / lens.focal_px[0]
    is_seen = np.logical_and.accumulate(np.diff(radii, prepend=-1) > 0)
    zoom = np.divide(size, lens.picture_size)
    return {
        **{"position": camera.position, "axes": camera.axes, "skew": lens.skew},
        **{"focal": (zoom * lens.focal_px).tolist(), "centre": (zoom * lens.centre_px).tolist()},
        **{"angles": angles[is_seen].tolist(), "radii": radii[is_seen].tolist()},
    }
