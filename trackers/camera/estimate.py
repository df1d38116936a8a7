"""Self-calibration: the most probable camera, given people, lines and what cameras are like.

The sizes of bodies and heads fix the horizon and the camera's height but hardly the field of
view, on which depth hangs. So several are tried, and walking speeds and straight edges choose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import least_squares

from trackers.camera.bodies import HEAD_M, compute_sightlines
from trackers.camera.evidence import BOX, ID, Evidence
from trackers.camera.heads import HeadCues
from trackers.camera.lens import Lens
from trackers.camera.lines import compute_line_misfit, compute_sag_misfit, join_edges
from trackers.camera.model import Camera
from trackers.camera.robust import soften
from trackers.camera.walkers import BodyCues

# The unknowns. ZOOM is log tan(field of view / 2). BEND runs from a pinhole (0) to a fisheye (1),
# so the wider the lens, the more it may distort. HEIGHT, the detector's bias of WIDTH, the walkers'
# SPEED and the network's bias of HEAD are logarithms. YAW is the building's.
ZOOM, TILT, ROLL, HEIGHT, BEND, WIDTH, SPEED, HEAD, YAW = range(9)
USUAL = np.array([np.log(np.tan(np.radians(30))), 0.4, 0, np.log(3), 0.25, 0, np.log(1.15), 0, 0])
SPREAD = np.array([0.5, 0.45, 0.03, 0.8, 0.4, 0.15, 0.25, 0.08, 100])
LOWEST = np.array([-3, -0.6, -0.8, np.log(0.2), -0.5, -2, -2, -1, -10])
HIGHEST = np.array([2.5, 1.9, 0.8, np.log(200), 1.6, 2, 2, 1, 10])
FIELDS_OF_VIEW_DEG = (22, 32, 43, 56, 71, 88, 106, 125)
WIDE_DEG, WIDE_BEND = 80, 0.9  # wider lenses are also tried with that much distortion
YAWS = np.radians(np.arange(0, 90, 1.5))
LEAST_LINES = 12  # fewer fit any lens by chance
# What no amount of evidence removes: these people's true height, an off-centre lens, uneven floors.
SCALE_DOUBT, ZOOM_DOUBT = 0.06, 0.04
# Until somebody walks, the scale rests on heads or on people who may be seated, or else on widths.
STILL_DOUBT, UNCLEAR_DOUBT = 0.12, 0.3


@dataclass(frozen=True)
class Knowns:
    """What is taken as given. None is to be estimated."""

    person_height_m: float
    lens: Lens | None = None
    field_of_view_deg: float | None = None
    height_m: float | None = None
    tilt_deg: float | None = None
    earlier_field_of_view_deg: float | None = None  # before the camera was moved; perhaps zoomed


@dataclass(frozen=True)
class CameraFit:
    camera: Camera
    head_m: float  # how large heads look to the network here
    distance_error: float  # the expected median error of short distances, as a share
    field_of_view_range_deg: tuple[float, float]
    scatter: float  # by what share boxes typically miss the size that the camera predicts
    people: int
    walkers: int


def estimate_camera(evidence: Evidence, knowns: Knowns) -> CameraFit:
    problem = _Objective(evidence, knowns)
    start = problem.fit_sizes()
    problem.people.choose_strides(problem.build(start))
    zooms = [_to_zoom(degrees) for degrees in FIELDS_OF_VIEW_DEG]
    trials = [problem.fit_at(start, z) for z in (zooms if problem.free[ZOOM] else [start[ZOOM]])]
    if problem.free[BEND]:
        bent = np.where(np.arange(len(start)) == BEND, WIDE_BEND, start)
        wide = [trial.values[ZOOM] for trial in trials if trial.values[ZOOM] > _to_zoom(WIDE_DEG)]
        trials += [problem.fit_at(bent, zoom) for zoom in wide]
    best = min(trials, key=lambda trial: trial.cost)
    best = problem.solve(best.values, problem.free, slack=1.0, steps=25)
    camera = problem.build(best.values)
    draws = problem.draw_rivals(best, trials)
    low, high = np.quantile(draws[:, ZOOM], [0.1, 0.9])
    doubts = [_compare_distances(problem, best.values, draws), SCALE_DOUBT]
    if problem.free[ZOOM]:
        doubts.append(ZOOM_DOUBT)
    if not problem.people.walkers:
        is_seen = len(problem.people.whole) or len(problem.heads.heads)
        doubts.append(STILL_DOUBT if evidence.total and is_seen else UNCLEAR_DOUBT)
    return CameraFit(
        camera,
        head_m=HEAD_M * float(np.exp(best.values[HEAD])),
        distance_error=min(float(np.linalg.norm(doubts)), 1.0),
        field_of_view_range_deg=(_to_degrees(low), _to_degrees(high)),
        scatter=problem.people.measure_scatter(camera),
        people=len(np.union1d(problem.people.whole[:, ID], problem.heads.ids)),
        walkers=problem.people.walkers,
    )


@dataclass(frozen=True)
class _Solution:
    values: np.ndarray
    cost: float  # the negative log probability
    jacobian: np.ndarray


class _Objective:
    def __init__(self, evidence: Evidence, knowns: Knowns) -> None:
        self.picture_size, self.lens = evidence.picture_size, knowns.lens
        self.people = BodyCues(evidence.samples, knowns.person_height_m)
        self.heads = HeadCues(evidence.samples, self.people.whole[:, ID], knowns.person_height_m)
        self.boxes = evidence.samples[:: len(evidence.samples) // 100 + 1, BOX]
        self.lines = evidence.lines if len(evidence.lines) >= LEAST_LINES else None
        self.edges = join_edges(evidence.lines, self.picture_size[0])
        self.usual, self.spread = USUAL.copy(), SPREAD.copy()
        # Lenses are made for the picture's long side.
        self.usual[ZOOM] += np.log(self.picture_size[0] / max(self.picture_size))
        if knowns.earlier_field_of_view_deg:
            self.usual[ZOOM], self.spread[ZOOM] = _to_zoom(knowns.earlier_field_of_view_deg), 0.1
        self._misfits: dict[tuple[str, bytes], np.ndarray] = {}  # of one solve
        self.free = np.ones(len(USUAL), bool)
        self.free[HEAD] = len(self.heads.heads) > 0
        if knowns.lens:
            self.free[[ZOOM, BEND]] = False
        if knowns.field_of_view_deg:
            self.usual[ZOOM], self.free[ZOOM] = _to_zoom(knowns.field_of_view_deg), False
        if knowns.height_m:
            self.usual[HEIGHT], self.free[HEIGHT] = np.log(knowns.height_m), False
        if knowns.tilt_deg is not None:
            self.usual[TILT], self.free[TILT] = np.radians(knowns.tilt_deg), False

    def build(self, values: np.ndarray) -> Camera:
        half = np.arctan(np.exp(values[ZOOM]))
        bend = max(values[BEND] * (half / np.tan(half) - 1), -0.9)
        lens = self.lens or Lens.from_field_of_view(
            self.picture_size, _to_degrees(values[ZOOM]), bend
        )
        return Camera.from_mounting(lens, np.exp(values[HEIGHT]), *np.degrees(values[[TILT, ROLL]]))

    def solve(
        self, start: np.ndarray, free: np.ndarray, slack: float | None, steps: int
    ) -> _Solution:
        """`slack` loosens the lines, so that they pull from further away; None leaves them out."""

        def fill(part: np.ndarray) -> np.ndarray:
            values = start.copy()
            values[free] += part * SPREAD[free].clip(max=0.1)
            return values

        self._misfits.clear()
        result = least_squares(
            lambda part: self._compute_misfit(fill(part), slack),
            np.zeros(free.sum()),
            max_nfev=steps,
            ftol=1e-3,
        )
        jacobian = result.jac / SPREAD[free].clip(max=0.1)
        return _Solution(fill(result.x).clip(LOWEST, HIGHEST), result.cost, jacobian)

    def fit_sizes(self) -> np.ndarray:
        """The best camera by people's sizes alone, from level to overhead."""
        free = self.free & ~np.isin(range(len(USUAL)), [SPEED, YAW])
        fits = []
        for tilt in np.radians([5, 25, 55, 85]) if free[TILT] else [self.usual[TILT]]:
            start = self.usual.copy()
            start[TILT] = tilt
            fits.append(self.solve(self._match_height(start), free, slack=None, steps=15))
        return min(fits, key=lambda fit: fit.cost).values

    def fit_at(self, near: np.ndarray, zoom: float) -> _Solution:
        """The best camera with this field of view."""
        start, free = near.copy(), self.free.copy()
        start[ZOOM], free[ZOOM] = zoom, False
        if free[TILT]:  # keep the horizon where it is in the picture
            stretch = np.exp(zoom - near[ZOOM])
            start[TILT] = np.arctan2(np.sin(near[TILT]) * stretch, np.cos(near[TILT]))
        fit = self.solve(self._match_height(start), free, slack=None, steps=6)
        if self.lines is None:
            return fit
        misfit = compute_line_misfit(self.build(fit.values), self.lines, YAWS, slack=3.0)
        fit.values[YAW] = YAWS[(misfit**2).sum(1).argmin()]
        fit = self.solve(fit.values, free, slack=3.0, steps=5)
        return self.solve(fit.values, free, slack=1.0, steps=6)

    def draw_rivals(self, best: _Solution, trials: list[_Solution]) -> np.ndarray:
        """Cameras that the evidence allows: around the best, and at other fields of view."""
        random = np.random.default_rng(0)
        information = best.jacobian.T @ best.jacobian + np.diag(0.1 / self.spread[self.free] ** 2)
        fits = [best, *trials]
        chances = np.exp(min(fit.cost for fit in fits) - np.array([fit.cost for fit in fits]))
        draws = random.choice([fit.values for fit in fits], 60, p=chances / chances.sum())
        draws[:, self.free] += random.multivariate_normal(
            np.zeros(self.free.sum()), np.linalg.inv(information), len(draws), method="cholesky"
        )
        return draws.clip(LOWEST, HIGHEST)

    def _match_height(self, values: np.ndarray) -> np.ndarray:
        """Raises or lowers the camera until the taller people are the right size."""
        values = values.copy()
        if self.free[HEIGHT] and len(self.people.whole):
            sight = compute_sightlines(self.build(values), self.people.whole[:, BOX])
            for _ in range(3):
                shortfall = self.people.compute_shortfall(self.build(values), sight)
                values[HEIGHT] += 0.8 * np.quantile(shortfall, 0.12).clip(-1, 1)
        elif self.free[HEIGHT] and len(self.heads):
            heights_m = self.heads.measure_camera_heights(self.build(values))
            values[HEIGHT] = np.log(max(np.median(heights_m), 0.2))
        return values.clip(LOWEST, HIGHEST)

    def _compute_misfit(self, values: np.ndarray, slack: float | None) -> np.ndarray:
        camera = self.build(values.clip(LOWEST, HIGHEST))

        def recall(cue: str, unused: list[int], compute: Callable[[], np.ndarray]) -> np.ndarray:
            """A derivative changes one value at a time, and no cue depends on them all."""
            used = values.copy()
            used[unused] = 0
            if (key := (cue, used.tobytes())) not in self._misfits:
                self._misfits[key] = compute()
            return self._misfits[key]

        sizes = [WIDTH, SPEED, HEAD]
        people = partial(self.people.compute_misfit, camera, values[WIDTH], values[SPEED])
        heads = partial(self.heads.compute_misfit, camera, HEAD_M * np.exp(values[HEAD]))
        parts = [
            soften((values - self.usual) / self.spread, 2.0),
            recall("people", [HEAD, YAW], people),
            recall("heads", [WIDTH, SPEED, YAW], heads),
        ]
        if self.free[BEND] and len(self.edges):
            sag = partial(compute_sag_misfit, camera.lens, self.edges)
            parts.append(recall("sag", [*sizes, HEIGHT, TILT, ROLL, YAW], sag))
        if slack and self.lines is not None:
            lines = partial(compute_line_misfit, camera, self.lines, values[[YAW]], slack)
            parts.append(recall("lines", [*sizes, HEIGHT], lines)[0])
        return np.concatenate(parts)


def _compare_distances(problem: _Objective, best: np.ndarray, rivals: np.ndarray) -> float:
    """The median disagreement about one-metre steps from where people were seen."""
    camera = problem.build(best)
    feet = camera.to_floor(problem.boxes[:, :2] + problem.boxes[:, 2:] * [0.5, 1])
    turns = np.arange(len(feet)) * 2.4
    ends = np.stack([feet, feet + np.column_stack([np.cos(turns), np.sin(turns)])])
    pixels = camera.to_pixels(np.pad(ends, [(0, 0), (0, 0), (0, 1)]))
    lengths = [
        np.linalg.norm(np.subtract(*problem.build(v).to_floor(pixels)), axis=1) for v in rivals
    ]
    error = np.median(np.nan_to_num(np.abs(np.log(lengths)), nan=1.0))
    return float(error)


def _to_zoom(degrees: float) -> float:
    return float(np.log(np.tan(np.radians(degrees) / 2)))


def _to_degrees(zoom: float) -> float:
    return float(np.degrees(2 * np.arctan(np.exp(zoom))))
