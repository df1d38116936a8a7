"""Floor positions from boxes, for people who may be seated or partly hidden.

Under each posture below, the head, the feet, the width and the last position each give a linear
equation for the distance from the camera. Postures are weighed by how well their equations agree.
"""

from collections import deque
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from trackers.boxes import Tracks
from trackers.camera.bodies import (
    SEATED_PER_HEIGHT,
    WIDTH_PER_HEIGHT,
    Sightlines,
    compute_sightlines,
    find_covered_feet,
    find_cut_edges,
)
from trackers.camera.model import Camera

# Heights are shares of the person's own. "Other" stands on the floor but is not as tall as we
# thought: a child, or someone misjudged at first sight.
#                          standing, legs hidden, seated, seated and hidden, other
TOP = np.array([1.0, 1.0, SEATED_PER_HEIGHT, SEATED_PER_HEIGHT, 0.85])
TOP_SPREAD = np.array([0.0, 0.01, 0.05, 0.05, 0.25])
BOTTOM = np.array([0.0, 0.36, 0.0, 0.38, 0.0])
BOTTOM_SPREAD = np.array([0.0, 0.20, 0.04, 0.12, 0.0])
WIDTH = WIDTH_PER_HEIGHT * np.array([1.0, 0.9, 1.15, 1.0, 1.0])
PACE_M_S = np.array([1.0, 1.0, 0.2, 0.2, 1.0])
USUAL = np.array([0.80, 0.05, 0.03, 0.04, 0.08])
STANDING, OTHER = 0, 4
LEGS_HIDDEN = BOTTOM > 0

EDGE_NOISE = 0.025  # of a box's edge, in body heights
STRIDE_NOISE_M = 0.08
WIDTH_SPREAD = 0.085  # in body heights
HEIGHT_SPREAD = 0.05  # between adults
POSTURE_CHANGE = 0.08  # the chance, at each judgement, that the posture is drawn afresh
JUDGE_EVERY_S = 0.25  # boxes closer in time repeat the same evidence
STEADY_S = 1.0
FORGET_S = 60.0


@dataclass
class Person:
    judged_s: float
    judged_position: np.ndarray
    postures: np.ndarray
    seen_s: float
    position: np.ndarray
    heights_m: deque[float] = field(default_factory=lambda: deque(maxlen=45))


@dataclass
class Placer:
    """Follows people on the floor of one calibration."""

    camera: Camera
    assumed_height_m: float
    people: dict[int, Person] = field(default_factory=dict)
    departed_heights_m: deque[float] = field(default_factory=lambda: deque(maxlen=100))

    def measure_usual_height(self) -> float:
        """How tall the adults here have looked through this camera."""
        present = [median(p.heights_m) for p in self.people.values() if len(p.heights_m) > 5]
        heights = sorted([*present, *self.departed_heights_m, *[self.assumed_height_m] * 3])
        tall = heights[len(heights) * 3 // 4]
        return median(height for height in heights if height > 0.85 * tall)

    def place(self, tracks: Tracks) -> np.ndarray:
        """The centre of each body on the floor (n, 2)."""
        self._forget(tracks.time_s)
        if not len(tracks):
            return np.zeros((0, 2))
        people = [self.people.get(person_id) for person_id in tracks.ids.tolist()]
        sight = compute_sightlines(self.camera, tracks.boxes)
        distances, spreads, postures = self._weigh_postures(tracks, people, sight)
        distance = (postures * distances).sum(1)
        positions = self.camera.position[:2] + distance[:, None] * sight.heading
        steady = _steady(positions, (postures * spreads).sum(1), sight, people, tracks.time_s)
        heights = self._measure_heights(tracks.boxes, sight, postures)

        for row, person in enumerate(people):
            now = tracks.time_s
            if person is None:
                person = Person(-np.inf, positions[row], postures[row], now, steady[row])
                self.people[int(tracks.ids[row])] = person
            person.seen_s, person.position = now, steady[row]
            is_due = tracks.observed[row] and now - person.judged_s >= JUDGE_EVERY_S
            if is_due or person.judged_s == -np.inf:
                person.judged_s, person.judged_position = now, positions[row]
                person.postures = postures[row]
                if np.isfinite(heights[row]):
                    person.heights_m.append(float(heights[row]))
        return steady.copy()

    def _forget(self, time_s: float) -> None:
        for person_id in [i for i, p in self.people.items() if time_s - p.seen_s > FORGET_S]:
            heights = self.people.pop(person_id).heights_m
            if len(heights) > 5:
                self.departed_heights_m.append(median(heights))

    def _weigh_postures(
        self, tracks: Tracks, people: list[Person | None], sight: Sightlines
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each posture's distance, the spread of that distance, and its probability: (n, 5)."""
        cut = find_cut_edges(tracks.boxes, self.camera.picture_size)
        slopes, targets, noise = self._write_equations(tracks.time_s, people, sight, cut)
        precision = (slopes**2 / noise**2).sum(0)
        distances = ((slopes * targets / noise**2).sum(0) / precision).clip(0.01, 500)
        misfit = (slopes * distances - targets) / noise
        # What was measured are angles, so the same misfit in metres counts for less further away.
        ranges = np.hypot(distances, self.camera.height_m - self.assumed_height_m / 2)
        fit = -(2.5 * np.log1p(misfit**2 / 4) + np.log(noise)).sum(0)
        fit += 2 * np.log(ranges) - np.log(precision) / 2

        last = np.array([USUAL if person is None else person.postures for person in people])
        prior = (1 - POSTURE_CHANGE) * last + POSTURE_CHANGE * USUAL
        prior[np.ix_(find_covered_feet(tracks.boxes), LEGS_HIDDEN & (TOP == 1))] += 0.15
        prior[np.ix_(cut[:, 3], ~LEGS_HIDDEN)] *= 0.05
        postures = prior * np.exp(fit - fit.max(1, keepdims=True))
        return distances, precision**-0.5, postures / postures.sum(1, keepdims=True)

    def _write_equations(
        self, time_s: float, people: list[Person | None], sight: Sightlines, cut: np.ndarray
    ) -> np.ndarray:
        """slope x distance = target ± noise, in metres: (3, equations, people, postures)."""
        usual = self.measure_usual_height()
        own = [[*person.heights_m] if person else [] for person in people]
        height = np.array([[median([*heights, usual, usual])] for heights in own])
        doubt = HEIGHT_SPREAD / np.sqrt([[1 + min(len(heights), 20) / 4] for heights in own])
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
        stature[:, OTHER] = self._imply_height(sight).clip(0.7, 2.3)
        target = WIDTH * stature - width * (above - (TOP + BOTTOM) / 2 * height) * np.sin(middle)
        is_narrowed = cut[:, :1] | cut[:, 2:3]
        write(2, width * np.cos(middle), target, stature * WIDTH_SPREAD * (1 + 3 * is_narrowed))

        last = np.array([p.judged_position if p else self.camera.position[:2] for p in people])
        since = np.array([[time_s - p.judged_s if p else 1e3] for p in people])
        target = ((last - self.camera.position[:2]) * sight.heading).sum(1, keepdims=True)
        pace = np.where(since < 1e3, PACE_M_S, 1)
        write(3, 1.0, target, 0.25 + 0.02 * np.abs(target) + pace * np.maximum(since, 0.3))
        return equations

    def _imply_height(self, sight: Sightlines) -> np.ndarray:
        """How tall each person is if the box's foot end is on the floor."""
        distance = self.camera.height_m / np.tan(sight.foot_dip.clip(1e-3)) + sight.toe_m
        return self.camera.height_m - (distance + sight.crown_m) * np.tan(sight.head_dip)

    def _measure_heights(
        self, boxes: np.ndarray, sight: Sightlines, postures: np.ndarray
    ) -> np.ndarray:
        """The heights of those who are seen whole and upright; NaN for the others."""
        heights = self._imply_height(sight)
        is_whole = ~find_cut_edges(boxes, self.camera.picture_size).any(1)
        is_whole &= ~find_covered_feet(boxes) & (postures[:, [STANDING, OTHER]].sum(1) > 0.8)
        is_whole &= (sight.foot_dip < np.radians(70)) & (heights > 0.7) & (heights < 2.6)
        return np.where(is_whole, heights, np.nan)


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
