"""From boxes in a picture to metres on the floor (docs/calibration.md)."""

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
