"""A camera model with where it came from and how far to trust it, in words for the user."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from trackers.camera.bodies import HEAD_M
from trackers.camera.estimate import CameraFit, Knowns
from trackers.camera.ground import POINTS_FOR_DISTORTION, fit_ground_points
from trackers.camera.lens import Lens
from trackers.camera.model import Camera
from trackers.camera.settings import CameraSettings

ROUGH = 0.15  # a distance error that changes who counts as near
STEEPEST_DEG = 75  # from further above, people's heights do not show
WIDEST_DEG = 145  # beyond this, one number no longer describes the distortion
MOST_SCATTER = 0.15  # of box sizes about the fit; a flat floor gives a third of it
CALIBRATE_ADVICE = "mark floor points with `fformation calibrate`"


class Calibration(BaseModel, frozen=True):
    id: int
    method: Literal["ground_points", "mounting", "people"]
    summary: str
    distance_error: float | None  # the typical error of a short distance, as a share
    camera: Camera
    # If so, its x and y are no longer the user's, and zones drawn before do not apply.
    after_move: bool = False
    head_m: float = HEAD_M  # how large heads look to the network through this camera


def calibrate_from_settings(
    settings: CameraSettings, picture_size: tuple[int, int]
) -> Calibration | None:
    """The first calibration, if the settings say enough for one."""
    lens = settings.intrinsics.to_lens(picture_size) if settings.intrinsics else None
    if settings.field_of_view_deg:
        lens = Lens.from_field_of_view(picture_size, settings.field_of_view_deg)
    if settings.ground_points:
        return _from_ground_points(np.array(settings.ground_points), picture_size, lens)
    if lens is None or settings.height_m is None or settings.tilt_deg is None:
        return None
    camera = Camera.from_mounting(lens, settings.height_m, settings.tilt_deg)
    summary = (
        f"Metres come from the mounting in the settings: {_describe(camera)}. They are as exact "
        "as those figures. The origin is on the floor below it, with x to the right and y ahead."
    )
    return Calibration(id=1, method="mounting", summary=summary, distance_error=None, camera=camera)


def _from_ground_points(
    points: np.ndarray, picture_size: tuple[int, int], lens: Lens | None
) -> Calibration:
    fit = fit_ground_points(points, picture_size, lens)
    summary = f"Metres come from {len(points)} ground points: {_describe(fit.camera)}. "
    if fit.distance_error is None:
        summary += (
            f"So few points fit almost anything; give {POINTS_FOR_DISTORTION} or more to have them "
            "checked and the lens's distortion corrected."
        )
    else:
        summary += (
            f"The points miss the fit by {np.median(fit.misses_m):.2f} m typically, and by "
            f"{fit.misses_m.max():.2f} m at most (point {fit.misses_m.argmax() + 1})."
        )
    return Calibration(
        id=1,
        method="ground_points",
        summary=summary,
        distance_error=fit.distance_error,
        camera=fit.camera,
    )


def calibrate_from_estimate(
    calibration_id: int, estimate: CameraFit, knowns: Knowns, after_move: bool
) -> Calibration:
    low, high = estimate.field_of_view_range_deg
    field_of_view = f"The field of view is estimated (probably {low:.0f} to {high:.0f} degrees)."
    if knowns.lens or knowns.field_of_view_deg:
        field_of_view = "The field of view is from the settings."
    elif high > 1.8 * low:
        field_of_view = (
            f"Little here tells the field of view, so it is mostly assumed (it could be {low:.0f} "
            f"to {high:.0f} degrees); set camera.field_of_view_deg if you know it."
        )
    origin = "as before the move" if after_move else "camera.person_height_m"
    sentences = [
        f"The camera calibrated itself from {estimate.people} tracked "
        f"{'person' if estimate.people == 1 else 'people'}: {_describe(estimate.camera)}.",
        f"It assumes a person height of {knowns.person_height_m:.2f} m ({origin}).",
        field_of_view,
        f"Distances are typically off by about {estimate.distance_error:.0%}.",
    ]
    if estimate.distance_error > ROUGH:
        sentences.append(f"That is rough; for better, {CALIBRATE_ADVICE}.")
    if after_move:
        sentences.append(
            "The scale is kept, but the origin is now on the floor below the moved camera, so "
            "earlier positions, ground points and zones do not match the new ones."
        )
    return Calibration(
        id=calibration_id,
        method="people",
        summary=" ".join(sentences),
        distance_error=estimate.distance_error,
        camera=estimate.camera,
        after_move=after_move,
        head_m=estimate.head_m,
    )


def find_problem(estimate: CameraFit, knowns: Knowns) -> str | None:
    """Why this estimate must not be used and what to do about it, or None."""
    camera = estimate.camera
    lens_advice = "give the lens as camera.intrinsics"
    if not knowns.lens and not knowns.field_of_view_deg:  # noqa: SIM102
        if camera.lens.field_of_view_deg > WIDEST_DEG:
            return _refuse("the lens looks like a fisheye", f"{lens_advice} and {CALIBRATE_ADVICE}")
    if camera.tilt_deg > STEEPEST_DEG and knowns.height_m is None:
        return _refuse(
            "it looks nearly straight down, where people's heights do not show",
            f"{CALIBRATE_ADVICE}, or set camera.height_m, tilt_deg and field_of_view_deg "
            f"(for a fisheye, {lens_advice})",
        )
    if estimate.scatter > MOST_SCATTER:
        return _refuse(
            "people's sizes do not fit one flat floor seen through an ordinary fixed lens",
            f"{CALIBRATE_ADVICE} (for a fisheye, also {lens_advice})",
        )
    return None


def _refuse(reason: str, advice: str) -> str:
    return (
        f"The camera cannot calibrate itself, because {reason}. Positions in metres are left "
        f"empty, and no groups can be found without them. To get them, {advice}."
    )


def _describe(camera: Camera) -> str:
    tilt = camera.tilt_deg
    return (
        f"it is {camera.height_m:.1f} m above the floor, tilted {abs(tilt):.0f} degrees "
        f"{'down' if tilt >= 0 else 'up'}, with a field of view of "
        f"{camera.lens.field_of_view_deg:.0f} degrees"
    )
