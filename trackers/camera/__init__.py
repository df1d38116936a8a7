"""From boxes in a picture to metres on the floor (docs/calibration.md)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trackers.camera.calibration import Calibration
    from trackers.camera.lens import Lens
    from trackers.camera.located import Located
    from trackers.camera.locator import FloorLocator, LocatorState
    from trackers.camera.masks import outside_masks
    from trackers.camera.model import Camera
    from trackers.camera.settings import CameraSettings
    from trackers.camera.stature import measure_person_height
    from trackers.camera.tables import TableTop
    from trackers.camera.watch import CameraWatch

__all__ = [
    "Calibration",
    "Camera",
    "CameraSettings",
    "CameraWatch",
    "FloorLocator",
    "Lens",
    "Located",
    "LocatorState",
    "TableTop",
    "measure_person_height",
    "outside_masks",
]
_HOMES = {
    "Calibration": "calibration",
    "Lens": "lens",
    "Located": "located",
    "FloorLocator": "locator",
    "LocatorState": "locator",
    "outside_masks": "masks",
    "Camera": "model",
    "CameraSettings": "settings",
    "measure_person_height": "stature",
    "TableTop": "tables",
    "CameraWatch": "watch",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that reading a stored camera needs neither SciPy nor OpenCV."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
