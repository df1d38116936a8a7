"""The whole camera from points on the floor whose positions the user knows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from trackers.camera.lens import Lens
from trackers.camera.model import Camera
from trackers.errors import CalibrationError

CLICK_NOISE = 0.001  # of the picture's diagonal
WORST_MISS = 0.02  # of the diagonal: a point further from the fit than this is a mistake
LEAST_BREADTH = 0.02  # of their length: points any thinner are on a line
POINTS_FOR_DISTORTION = 6  # four fit exactly, and the fifth is too few to check by
MOST_SUSPECTS = 12  # each takes another fit
# The fit can swallow a mistyped position by bending the lens, so each point is also left out. It is
# a mistake if the cost (misses and the lens's oddness together) then falls by an amount and by a
# factor, and the others put it far from where it is said to be. Lower values refuse right points
# that were clicked roughly; these were chosen on 330 layouts (benchmarks/typos.py scores others).
RELIEF, RELIEF_FACTOR = 30, 3
SMALLEST_TYPO_M = 0.35
ALIKE = 3  # points whose removal helps within this factor of the best cannot be told apart
# How far real lenses stray in: log focal length, log pixel aspect, skew, the centre's x and y (as
# shares of the width), and bend. Together they let the camera match any view of a plane.
LENS_SPREAD = np.array([0.6, 0.02, 0.005, 0.03, 0.03, 0.1])


@dataclass(frozen=True)
class GroundFit:
    camera: Camera
    misses_px: np.ndarray
    misses_m: np.ndarray
    distance_error: float | None  # None where too few points are left over to tell


class _ScoredFit(NamedTuple):
    camera: Camera
    misses_px: np.ndarray
    cost: float  # the sum of squares, in `CLICK_NOISE` and `LENS_SPREAD`


def fit_ground_points(
    points: np.ndarray, picture_size: tuple[int, int], lens: Lens | None = None
) -> GroundFit:
    """Fits rows of (u_px, v_px, x_m, y_m), and the lens too unless it is given."""
    _check_layout(points, picture_size)
    camera, misses, _ = whole = _fit(points, picture_size, lens)
    _check_agreement(points, whole, lens)
    if not 0.2 <= camera.height_m <= 200:
        raise CalibrationError(
            f"The ground points put the camera {camera.height_m:.3g} m above the floor; "
            "check that x_m and y_m are in metres."
        )
    misses_m = np.linalg.norm(camera.to_floor(points[:, :2]) - points[:, 2:], axis=1)
    error = None
    if len(points) >= POINTS_FOR_DISTORTION:
        gaps = np.linalg.norm(points[:, None, 2:] - points[:, 2:], axis=2)
        nearest = np.where(gaps > 0, gaps, np.inf).min(1)
        # A fit flatters its own points, the more so the fewer there are.
        error = float(np.median(misses_m / nearest) * np.sqrt(len(points) / (len(points) - 4.5)))
    return GroundFit(camera, misses, misses_m, error)


def _check_layout(points: np.ndarray, picture_size: tuple[int, int]) -> None:
    if len(points) < 4:
        raise CalibrationError(
            f"At least 4 ground points are needed (6 are better), not {len(points)}."
        )
    outside = (np.abs(points[:, :2] / picture_size - 0.5) > 0.55).any(1)
    if outside.any():
        row = int(outside.argmax())
        raise CalibrationError(
            f"Ground point {row + 1} is at pixel ({points[row, 0]:g}, {points[row, 1]:g}), outside "
            f"the {picture_size[0]}x{picture_size[1]} picture; was it made for another resolution?"
        )
    for place, columns in ("on the floor", points[:, 2:]), ("in the picture", points[:, :2]):
        distinct = np.unique(columns, axis=0)
        if len(distinct) < 4:
            raise CalibrationError(
                f"The ground points are only {len(distinct)} different places {place}."
            )
        if any(_is_line(np.delete(distinct, row, axis=0)) for row in range(len(distinct))):
            raise CalibrationError(
                f"The ground points, or all but one of them, lie on one line {place} (collinear); "
                "spread them out, like the corners of a rectangle."
            )


def _is_line(points: np.ndarray) -> bool:
    length, breadth = np.linalg.svd(points - points.mean(0), compute_uv=False)
    return bool(breadth <= LEAST_BREADTH * length)


def _fit(points: np.ndarray, picture_size: tuple[int, int], lens: Lens | None) -> _ScoredFit:
    pixels, floor = points[:, :2], np.column_stack([points[:, 2:], np.zeros(len(points))])
    noise = CLICK_NOISE * np.hypot(*picture_size)
    free = 0 if lens else len(LENS_SPREAD) - (len(points) < POINTS_FOR_DISTORTION)

    def build(values: np.ndarray, start: Camera) -> Camera:
        axes = Rotation.from_rotvec(values[:3]).as_matrix() @ start.axes
        position = start.position + values[3:6] * start.height_m
        fitted = lens or _build_lens(picture_size, values[6:])
        return Camera(lens=fitted, position=position.tolist(), axes=axes.tolist())

    def compute_residuals(values: np.ndarray, start: Camera) -> np.ndarray:
        misses = (build(values, start).to_pixels(floor) - pixels) / noise
        return np.append(np.nan_to_num(misses, nan=1e4), values[6:] / LENS_SPREAD[:free])

    fits = []
    for log_focal in [0.0] if lens else [-0.9, 0.0, 1.0]:
        values = np.zeros(6 + free)
        values[6:7] = log_focal
        start = _guess_pose(lens or _build_lens(picture_size, values[6:]), pixels, floor)
        result = least_squares(compute_residuals, values, args=(start,), max_nfev=60)
        fits.append((2 * result.cost, build(result.x, start)))
    cost, camera = min(fits, key=lambda fit: fit[0])
    return _ScoredFit(camera, np.linalg.norm(camera.to_pixels(floor) - pixels, axis=1), cost)


def _build_lens(picture_size: tuple[int, int], values: np.ndarray) -> Lens:
    log_focal, log_aspect, skew, right, down, bend = np.append(values, 0)[:6].clip(-4, 4)
    width, height = picture_size
    focal = width * np.exp(log_focal)
    return Lens(
        picture_size=picture_size,
        focal_px=(focal, focal * np.exp(log_aspect)),
        centre_px=(width * (0.5 + right), height / 2 + width * down),
        skew=skew,
        distortion=(bend * (2 * focal / width) ** 2,),
    )


def _guess_pose(lens: Lens, pixels: np.ndarray, floor: np.ndarray) -> Camera:
    """The pose that the homography from the floor to the lens's rays implies."""
    middle = floor.mean(0)
    size = np.abs(floor - middle).max()
    plane = (floor - middle) / size + [0, 0, 1]
    rays = lens.to_rays(pixels)
    # Each ray is parallel to H @ point, so their cross product is zero.
    system = np.einsum("nij,nk->nijk", np.cross(rays[:, None], np.eye(3)), plane).reshape(-1, 9)
    homography = np.linalg.svd(system, full_matrices=False)[2][-1].reshape(3, 3)
    homography *= np.sign((rays * (plane @ homography.T)).sum())
    left, scales, right = np.linalg.svd(homography[:, :2], full_matrices=False)
    x, y = (left @ right).T
    axes = np.column_stack([x, y, np.cross(x, y)])
    position = -axes.T @ homography[:, 2] / scales.mean() * size
    # A camera under the floor means that the user's x and y are left-handed.
    mirror = np.array([1, 1, np.copysign(1, position[2])])
    position = middle + position * mirror
    return Camera(lens=lens, position=position.tolist(), axes=(axes * mirror).tolist())


def _is_consistent(fit: _ScoredFit) -> bool:
    lens, worst_px = fit.camera.lens, fit.misses_px.max()
    is_real_lens = abs(np.log(lens.focal_px[0] / lens.focal_px[1])) < 0.4 and abs(lens.skew) < 0.15
    return bool(worst_px <= WORST_MISS * np.hypot(*lens.picture_size) and is_real_lens)


def _check_agreement(points: np.ndarray, whole: _ScoredFit, lens: Lens | None) -> None:
    """Names the point without which the others agree, or each of several that would do."""
    size, is_consistent = whole.camera.picture_size, _is_consistent(whole)
    squares = np.nan_to_num(whole.misses_px, nan=np.inf) ** 2
    suspects = np.argsort(-squares)[: MOST_SUSPECTS * (len(points) >= POINTS_FOR_DISTORTION)]
    if is_consistent and not (whole.cost > RELIEF and squares[suspects].sum() > squares.sum() / 2):
        return
    fits = {row: _fit(np.delete(points, row, axis=0), size, lens) for row in suspects.tolist()}
    costs = {row: fit.cost for row, fit in fits.items() if _is_consistent(fit)}
    alike = [row for row in costs if costs[row] < ALIKE * (min(costs.values()) + 1)]
    places = {row: fits[row].camera.to_floor(points[row, :2]) for row in sorted(alike)}
    is_typo = any(
        whole.cost > max(costs[row] + RELIEF, costs[row] * RELIEF_FACTOR)
        and not np.linalg.norm(place - points[row, 2:]) < SMALLEST_TYPO_M
        for row, place in places.items()
    )
    if is_typo or not is_consistent:
        raise CalibrationError(_explain_misfit(points, places))


def _explain_misfit(points: np.ndarray, places: dict[int, np.ndarray]) -> str:
    """`places` says where the other points put each suspect."""
    if len(places) == 1:
        [(row, (x, y))] = places.items()
        return (
            f"Ground point {row + 1} is inconsistent with the others: it is given as "
            f"({points[row, 2]:.2f}, {points[row, 3]:.2f}) m, but they put that pixel at "
            f"({x:.2f}, {y:.2f}); correct or remove it."
        )
    if places:
        *others, last = (str(row + 1) for row in places)
        return (
            f"The ground points are inconsistent: without point {', '.join(others)} or {last}, the "
            "others agree. Check those, or add points, which will tell them apart."
        )
    return (
        "The ground points are inconsistent: no camera sees a flat floor that way; "
        "look for swapped or mistyped positions, and for points that are not on the floor."
    )
