"""How tall a calibration makes people, which shows whether its lengths are metres."""

import numpy as np

from trackers.boxes import Tracks
from trackers.camera.bodies import compute_sightlines
from trackers.camera.calibration import Calibration
from trackers.camera.evidence import BOX, ID, Evidence
from trackers.camera.heads import HeadCues
from trackers.camera.model import Camera
from trackers.camera.placement import STEEPEST_TO_MEASURE
from trackers.camera.walkers import BodyCues
from trackers.errors import CalibrationError

ADULT_M = 1.75
POSSIBLE_M = (0.85, 2.7)  # from a nursery to tall people badly measured; feet would give 5.7
# Enough to judge by, as one false box is not: a few people, or one in many places.
ENOUGH_PEOPLE, ENOUGH_SAMPLES = 3, 12
METRES_PER_UNIT = {"feet": 0.3048, "decimetres": 0.1, "inches": 0.0254, "centimetres": 0.01}


def measure_person_height(
    camera: Camera, boxes: np.ndarray, cues: np.ndarray | None = None
) -> float:
    """How tall the people in these boxes typically are, in the camera's units. NaN for nobody.

    For someone seated or partly hidden, it is the height of an adult whose head is there.
    """
    evidence, rows, ones = Evidence(camera.picture_size), np.arange(len(boxes)), np.ones(len(boxes))
    evidence.add(Tracks(0.0, rows, boxes, ones, ones > 0, rows, ones, cues=cues))
    return _measure(camera, evidence.samples)


def check_units(calibration: Calibration, evidence: Evidence, is_final: bool = False) -> bool:
    """Whether enough people have possible heights. Raises CalibrationError if enough have not."""
    is_crowd = len(np.unique(evidence.samples[:, ID])) >= ENOUGH_PEOPLE
    if not evidence.total or not (is_crowd or is_final or evidence.total >= ENOUGH_SAMPLES):
        return False
    return check_height(calibration, _measure(calibration.camera, evidence.samples), is_crowd)


def check_height(calibration: Calibration, height_m: float, is_crowd: bool = True) -> bool:
    """Whether people can be that tall. Raises CalibrationError if the units must be wrong."""
    if POSSIBLE_M[0] < height_m < POSSIBLE_M[1]:
        return True
    # One small figure may be on a screen.
    if not (height_m >= POSSIBLE_M[1] or (is_crowd and height_m <= POSSIBLE_M[0])):
        return False
    given, check = "The ground points", "x_m and y_m are"
    if calibration.method == "mounting":
        given, check = (
            "The camera's height, tilt and field of view",
            "they are right, with height_m",
        )
    units = [u for u, m in METRES_PER_UNIT.items() if abs(height_m * m / ADULT_M - 1) < 0.3]
    hint = f" They may be in {units[0]}: multiply by {METRES_PER_UNIT[units[0]]}." if units else ""
    raise CalibrationError(
        f"{given} would make the people in view {height_m:.1f} m tall; check that {check} in "
        f"metres.{hint or ' If those are figures on a screen, mask it.'}"
    )


def _measure(camera: Camera, samples: np.ndarray) -> float:
    whole = BodyCues(samples, ADULT_M).whole
    sight = compute_sightlines(camera, whole[:, BOX])
    shows_height = sight.foot_dip < STEEPEST_TO_MEASURE
    if shows_height.any():
        return float(np.median(sight.measure_builds(camera.height_m)[shows_height, 0]))
    above_m = HeadCues(samples, np.zeros(0), ADULT_M).measure_camera_heights(camera)
    return ADULT_M * camera.height_m / max(np.median(above_m), 0.1) if len(above_m) else np.nan
