"""Floor positions from boxes, for people who may be seated or partly hidden.

Under each posture below, the head, the feet, the width and the last position each give a linear
equation for the distance from the camera. Postures are weighed by how well their equations agree.
"""

from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import Tracks
from trackers.camera.bodies import (
    SEATED_PER_HEIGHT,
    Sightlines,
    compute_sightlines,
    find_covered_feet,
    find_cut_edges,
)
from trackers.camera.builds import Build, Builds
from trackers.camera.model import Camera

# Heights are shares of the person's own. "Other" stands on the floor but is not as tall as we
# thought: a child, or someone misjudged at first sight.
#                          standing, legs hidden, seated, seated and hidden, other
TOP = np.array([1.0, 1.0, SEATED_PER_HEIGHT, SEATED_PER_HEIGHT, 0.85])
TOP_SPREAD = np.array([0.0, 0.01, 0.06, 0.06, 0.25])
BOTTOM = np.array([0.0, 0.40, 0.0, 0.40, 0.0])
BOTTOM_SPREAD = np.array([0.0, 0.17, 0.12, 0.12, 0.0])
WIDTH = np.array([1.0, 0.9, 1.2, 1.05, 1.0])
USUAL = np.array([0.76, 0.10, 0.03, 0.05, 0.06])
STANDING, OTHER = 0, 4
LEGS_HIDDEN, SEATED = BOTTOM > 0, TOP == SEATED_PER_HEIGHT

LEAST_HIDDEN = 0.25
EDGE_NOISE = 0.025  # of a box's edge, in body heights
STRIDE_NOISE_M = 0.08
WIDTH_SPREAD = 0.22  # as a share
HEIGHT_SPREAD = 0.06  # between adults
POSTURE_CHANGE = 0.08  # the chance, at each judgement, that the posture is drawn afresh
# Boxes that are close in time, or alike, repeat the same evidence. Counting it over and over
# would turn a slight leaning into certainty.
JUDGE_EVERY_S, NEW_BOX_HEIGHTS, MOST_REPEATS = 0.25, 0.1, 4
STEEPEST_TO_MEASURE = np.radians(70)
SQUATTEST = 1.35  # against the usual shape: a wider box may have lost its legs
PACE_M_S, STEP_M = 1.0, 0.18
STEADY_S = 1.0
FORGET_S = 60.0
LONGEST_GLIDE_S = 0.5


@dataclass
class Person:
    judged_s: float
    places: np.ndarray  # (5, 2): where each posture put them then
    postures: np.ndarray  # (5,): the chance of each from then on
    seen_s: float
    position: np.ndarray
    box: np.ndarray  # the last that was news
    repeats: int = 0
    build: Build = field(default_factory=Build)

    def judge(
        self, time_s: float, box: np.ndarray, places: np.ndarray, chances: np.ndarray
    ) -> None:
        if np.abs(box - self.box).max() > NEW_BOX_HEIGHTS * box[3]:
            self.box, self.repeats = box, 0
        self.judged_s, self.repeats = time_s, self.repeats + 1
        if self.repeats <= MOST_REPEATS:
            self.places, self.postures = places, chances


@dataclass
class Placer:
    """Follows people on the floor of one calibration."""

    camera: Camera
    builds: Builds
    people: dict[int, Person] = field(default_factory=dict)
    latest: tuple[Tracks, np.ndarray] | None = None  # the last frame placed

    def is_due(self, tracks: Tracks) -> bool:
        """Whether a frame says more than the frames around it, between which boxes only glide."""
        if self.latest is None or not len(tracks) or tracks.observed.any():
            return True
        before = self.latest[0]
        is_late = tracks.time_s - before.time_s >= LONGEST_GLIDE_S
        return is_late or not np.array_equal(tracks.ids, before.ids)

    def place(self, frames: list[Tracks]) -> list[np.ndarray]:
        """The centre of each body on the floor (n, 2). No frame but the last may be due."""
        *between, last = frames
        if between and not np.array_equal(between[-1].ids, last.ids):
            return self.place(between) + self.place([last])
        end = self._place(last)
        (first, start), self.latest = self.latest or (last, end), (last, end)
        shares = [(at.time_s - first.time_s) / (last.time_s - first.time_s) for at in between]
        return [*(start + share * (end - start) for share in shares), end]

    def _place(self, tracks: Tracks) -> np.ndarray:
        now = tracks.time_s
        self.people = {i: p for i, p in self.people.items() if now - p.seen_s <= FORGET_S}
        if not len(tracks):
            return np.zeros((0, 2))
        people = [self.people.get(person_id) for person_id in tracks.ids.tolist()]
        sight = compute_sightlines(self.camera, tracks.boxes)
        cut = find_cut_edges(tracks.boxes, self.camera.picture_size)
        covered = find_covered_feet(tracks.boxes)
        equations = self._write_equations(now, people, sight, cut)
        distances, spreads, fit = self._solve(equations)
        postures = _weigh_postures(
            fit, people, covered, cut[:, 3], self._find_walkers(people, sight)
        )
        places = self.camera.position[:2] + distances[..., None] * sight.heading[:, None]
        positions = (postures[..., None] * places).sum(1)
        # Each posture keeps its own account of the past, so a wrong first guess can be overturned.
        kept, drawn = (1 - POSTURE_CHANGE) * postures[..., None], POSTURE_CHANGE * USUAL[:, None]
        places = (kept * places + drawn * positions[:, None]) / (kept + drawn)
        chances = (kept + drawn)[..., 0]
        steady = _steady(positions, (postures * spreads).sum(1), sight, people, now)
        sizes = self._measure_sizes(sight)
        is_whole = ~cut.any(1) & ~covered & (postures[:, [STANDING, OTHER]].sum(1) > 0.8)
        is_whole &= (sight.foot_dip < STEEPEST_TO_MEASURE) & (np.abs(sizes[:, 0] - 1.65) < 0.95)
        is_whole &= sizes[:, 1] < SQUATTEST * self.builds.shape

        for row, (person, box) in enumerate(zip(people, tracks.boxes, strict=True)):
            if person is None:
                person = Person(now, places[row], chances[row], now, steady[row], box)
                self.people[int(tracks.ids[row])] = person
            person.seen_s, person.position = now, steady[row]
            if tracks.observed[row] and now - person.judged_s >= JUDGE_EVERY_S:
                person.judge(now, box, places[row], chances[row])
                if is_whole[row]:
                    self.builds.learn(person.build, *sizes[row].tolist())
        return steady.copy()

    def _solve(self, equations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each posture's distance, the spread of that distance, and its log likelihood: (n, 5)."""
        slopes, targets, noise = equations
        precision = (slopes**2 / noise**2).sum(0)
        distances = ((slopes * targets / noise**2).sum(0) / precision).clip(0.01, 500)
        misfit = (slopes * distances - targets) / noise
        fit = -(4.5 * np.log1p(misfit**2 / 8) + np.log(noise)).sum(0) - np.log(precision) / 2
        # A box that is only a little short belongs to a short person, not to one with hidden legs.
        raised = BOTTOM - misfit[1] * noise[1] / self.builds.height_m
        fit -= LEGS_HIDDEN * ((LEAST_HIDDEN - raised) / 0.06).clip(0, 3) ** 2 / 2
        # What was measured are angles, so the same misfit in metres counts for less further away.
        ranges = np.hypot(distances, self.camera.height_m - self.builds.height_m / 2)
        return distances, precision**-0.5, fit + np.log(ranges)

    def _write_equations(
        self, time_s: float, people: list[Person | None], sight: Sightlines, cut: np.ndarray
    ) -> np.ndarray:
        """slope x distance = target ± noise, in metres: (3, equations, people, postures)."""
        builds = [self.builds.expect(person.build if person else Build()) for person in people]
        height, shape, novelty = np.array(builds).T[..., None]
        doubt = HEIGHT_SPREAD * novelty
        above = self.camera.height_m
        head, foot = sight.head_dip[:, None], sight.foot_dip[:, None]
        equations = np.empty((3, 4, len(people), len(USUAL)))

        def write(row: int, *slope_target_noise: np.ndarray | float) -> None:
            for part, value in zip(equations, slope_target_noise, strict=True):
                part[row] = value

        spread = np.hypot(doubt + 0.3 * cut[:, 1:2], TOP_SPREAD) * np.cos(head)
        target = (above - TOP * height) * np.cos(head) - sight.crown_m[:, None] * np.sin(head)
        write(0, np.sin(head), target, height * np.hypot(EDGE_NOISE, spread))

        spread = np.hypot(EDGE_NOISE, BOTTOM_SPREAD * np.cos(foot)) * height
        target = (above - BOTTOM * height) * np.cos(foot) + sight.toe_m[:, None] * np.sin(foot)
        write(1, np.sin(foot), target, np.hypot(spread, STRIDE_NOISE_M * np.sin(foot)))

        middle, width = (head + foot) / 2, sight.width[:, None]
        stature = np.repeat(height, len(USUAL), axis=1)
        stature[:, OTHER] = self._measure_sizes(sight)[:, 0].clip(0.7, 2.3)
        target = WIDTH * shape * stature - width * (above - (TOP + BOTTOM) / 2 * height) * np.sin(
            middle
        )
        is_narrowed = cut[:, :1] | cut[:, 2:3]
        write(
            2,
            width * np.cos(middle),
            target,
            shape * stature * WIDTH_SPREAD * (1 + 3 * is_narrowed),
        )

        below = np.tile(self.camera.position[:2], (len(USUAL), 1))
        last = np.array([p.places if p else below for p in people])
        since = np.array([[time_s - p.judged_s if p else 1e3] for p in people])
        target = ((last - below) * sight.heading[:, None]).sum(2)
        write(3, 1.0, target, 0.15 + PACE_M_S * np.maximum(since, 0.3))
        return equations

    def _find_walkers(self, people: list[Person | None], sight: Sightlines) -> np.ndarray:
        """Who has stepped across the line of sight, which no mistake about distance can explain."""
        below = self.camera.position[:2]
        x, y = (np.array([p.places[STANDING] if p else below for p in people]) - below).T
        return np.abs(x * sight.heading[:, 1] - y * sight.heading[:, 0]) > STEP_M

    def _measure_sizes(self, sight: Sightlines) -> np.ndarray:
        """Each person's height, and width as a share of it, if the foot end is on the floor."""
        distance = self.camera.height_m / np.tan(sight.foot_dip.clip(1e-3)) + sight.toe_m
        height = self.camera.height_m - (distance + sight.crown_m) * np.tan(sight.head_dip)
        width = sight.width * np.hypot(distance, self.camera.height_m - height / 2)
        return np.column_stack([height, width / height.clip(0.1)])


def _weigh_postures(
    fit: np.ndarray,
    people: list[Person | None],
    covered: np.ndarray,
    feet_cut: np.ndarray,
    walks: np.ndarray,
) -> np.ndarray:
    prior = np.array([USUAL if person is None else person.postures for person in people])
    prior[np.ix_(covered, LEGS_HIDDEN & ~SEATED)] += 0.15
    prior[np.ix_(feet_cut, ~LEGS_HIDDEN)] *= 0.05
    prior[np.ix_(walks, SEATED)] *= 0.1
    postures = prior * np.exp(fit - fit.max(1, keepdims=True))
    return postures / postures.sum(1, keepdims=True)


def _steady(
    positions: np.ndarray,
    spread_m: np.ndarray,
    sight: Sightlines,
    people: list[Person | None],
    time_s: float,
) -> np.ndarray:
    """Averages away moves that are within the noise, and follows larger ones at once."""
    last = np.array([p.position if p else at for p, at in zip(people, positions, strict=True)])
    since = np.array([[time_s - person.seen_s if person else 0.0] for person in people])
    move = positions - last
    away = (move * sight.heading).sum(1, keepdims=True) * sight.heading
    steady = last
    for part, noise in (away, spread_m.clip(0.05, 0.25)[:, None]), (move - away, 0.06):
        surprise = np.linalg.norm(part, axis=1, keepdims=True) / noise
        steady = steady + part * -np.expm1(-since / STEADY_S * (1 + surprise**3))
    return steady
