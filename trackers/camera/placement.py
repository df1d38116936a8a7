"""Follows each person's posture and place on the floor of one calibration."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from trackers.boxes import HEAD, Tracks
from trackers.camera.bodies import Sightlines, compute_sightlines, find_covered_feet, find_cut_edges
from trackers.camera.builds import Build, Builds
from trackers.camera.model import Camera
from trackers.camera.postures import (
    FORGET_S,
    IS_SEATED,
    LEGS_HIDDEN,
    USUAL,
    compute_usual,
    weigh_cues,
)
from trackers.camera.ranging import Equation, find_ranges

# A box that stays put repeats the same evidence, and counting that over and over would turn a
# slight leaning into certainty. So a belief is handed on only when the box has moved this much.
NEW_POSE_HEIGHTS = 0.1
POSE_WORTH = 1.5  # as single boxes, since the tracker has averaged several
POSTURE_CHANGE = 0.08  # the chance, at each new pose, that the posture is drawn afresh
SWAY_M, PACE_M_S = 0.45, 1.0  # how far someone gets between two poses
STEP_M = 0.15  # across the line of sight, from pose to pose: more than leaning
MEASURE_EVERY_S = 0.25  # closer boxes repeat each other
STEEPEST_TO_MEASURE = np.radians(70)  # from further above, heights do not show
WIDEST_WHOLE = 1.35  # against the usual shape: a wider box may have lost its legs
STEADY_S, SEATED_STEADY_S = 1.0, 3.0  # over which moves within the noise are averaged
LONGEST_GLIDE_S = 0.5  # of positions that are interpolated


class Placed(NamedTuple):
    positions: np.ndarray  # (n, 2): the centre of each body on the floor
    error_m: np.ndarray  # (n,): a standard deviation, along the line of sight
    seated: np.ndarray  # (n,): a chance


@dataclass(frozen=True)
class Belief:
    """Each posture keeps its own account of the past, so a wrong guess can be overturned."""

    places: np.ndarray  # (postures, 2)
    chances: np.ndarray  # (postures,): what they lack of 1 is the chance of a fresh draw
    reach_m: float = SWAY_M  # how far they may have gone since


@dataclass
class PlacedPerson:
    before: Belief  # as it was when the last pose ended
    latest: Belief
    pose: np.ndarray  # the box with which this pose began
    seen_s: float
    build: Build
    position: np.ndarray = field(default_factory=lambda: np.full(2, np.nan))
    measured_s: float = -np.inf

    @property
    def is_partial(self) -> bool:
        """Never seen whole and upright, nor taken to be so now."""
        return not len(self.build.rows) and self.latest.chances[IS_SEATED | LEGS_HIDDEN].sum() > 0.3


@dataclass
class Placer:
    camera: Camera
    builds: Builds
    people: dict[int, PlacedPerson] = field(default_factory=dict)
    latest: tuple[float, np.ndarray, np.ndarray] | None = None  # time, ids and rows of a Placed

    def is_due(self, tracks: Tracks) -> bool:
        """Whether a frame says more than the frames around it, between which boxes only glide."""
        if self.latest is None or not len(tracks) or tracks.observed.any():
            return True
        time_s, ids, _ = self.latest
        return tracks.time_s - time_s >= LONGEST_GLIDE_S or not np.array_equal(tracks.ids, ids)

    def place(self, frames: list[Tracks]) -> list[Placed]:
        """No frame but the last may be due."""
        *between, last = frames
        if between and not np.array_equal(between[-1].ids, last.ids):
            return self.place(between) + self.place([last])
        end = np.column_stack(self._place(last)) if len(last) else np.zeros((0, 4))
        latest = last.time_s, last.ids.copy(), end
        (first_s, _, start), self.latest = self.latest or latest, latest
        shares = [(at.time_s - first_s) / (last.time_s - first_s) for at in between]
        glide = [*(start + share * (end - start) for share in shares), end.copy()]
        return [Placed(rows[:, :2], rows[:, 2], rows[:, 3]) for rows in glide]

    def _place(self, tracks: Tracks) -> Placed:
        people, cues = self._recall(tracks), tracks.get_cues()
        sight = compute_sightlines(self.camera, tracks.boxes, cues[:, HEAD])
        cut = find_cut_edges(tracks.boxes, self.camera.picture_size)
        covered = find_covered_feet(tracks.boxes)
        below = np.array(self.camera.position[:2])
        earlier = np.array([person.before.places for person in people]) - below
        reach_m = np.array([[person.before.reach_m] for person in people])
        last = Equation(1.0, (earlier * sight.heading[:, None]).sum(2), reach_m)
        builds = np.array([[*self.builds.expect(p.build), p.build.novelty] for p in people])
        distances, errors, fit = find_ranges(sight, self.camera.height_m, builds, cut, last)

        is_partial = np.array([person.is_partial for person in people]) & ~covered
        usual = compute_usual(cues, is_partial)
        chances = np.array([person.before.chances for person in people])
        chances += (1 - chances.sum(1, keepdims=True)) * usual
        chances[np.ix_(covered, LEGS_HIDDEN)] += USUAL[LEGS_HIDDEN]
        chances[np.ix_(cut[:, 3], ~LEGS_HIDDEN)] *= 0.05
        # No mistake about distance can explain a step across the line of sight.
        (x, y), (ahead_x, ahead_y) = earlier[:, 0].T, sight.heading.T
        chances[np.ix_(np.abs(x * ahead_y - y * ahead_x) > STEP_M, IS_SEATED)] *= 0.1
        chances *= weigh_cues(cues) * np.exp(POSE_WORTH * (fit - fit.max(1, keepdims=True)))
        chances /= chances.sum(1, keepdims=True)

        distance = (chances * distances).sum(1, keepdims=True)
        error_m = np.sqrt((chances * (errors**2 + (distances - distance) ** 2)).sum(1))
        seated = chances[:, IS_SEATED].sum(1)
        placed = Placed(below + distance * sight.heading, error_m, seated)
        positions = _steady(placed, sight, people, tracks.time_s)
        kept, drawn = (1 - POSTURE_CHANGE) * chances, POSTURE_CHANGE * usual
        distances = (kept * distances + drawn * distance) / (kept + drawn)
        for row, person in enumerate(people):
            places = below + distances[row, :, None] * sight.heading[row]
            person.latest = Belief(places, kept[row])
            person.seen_s, person.position = tracks.time_s, positions[row].copy()
        is_whole = chances[:, ~IS_SEATED & ~LEGS_HIDDEN].sum(1) > 0.8
        self._measure(people, sight, is_whole & tracks.observed & ~cut.any(1) & ~covered)
        return Placed(positions, error_m, seated)

    def _recall(self, tracks: Tracks) -> list[PlacedPerson]:
        now = tracks.time_s
        self.people = {i: p for i, p in self.people.items() if now - p.seen_s <= FORGET_S}
        for person_id, box in zip(tracks.ids.tolist(), tracks.boxes, strict=True):
            if (person := self.people.get(person_id)) is None:
                anywhere = Belief(
                    np.tile(self.camera.position[:2], (len(USUAL), 1)), 0 * USUAL, 1e3
                )
                build = Build(self.builds.usual.copy())
                self.people[person_id] = PlacedPerson(anywhere, replace(anywhere), box, now, build)
            elif np.abs(box - person.pose).max() > NEW_POSE_HEIGHTS * box[3]:
                reach_m = max(SWAY_M, PACE_M_S * (now - person.seen_s))
                person.before, person.pose = replace(person.latest, reach_m=reach_m), box
        return [self.people[person_id] for person_id in tracks.ids.tolist()]

    def _measure(self, people: list[PlacedPerson], sight: Sightlines, is_whole: np.ndarray) -> None:
        """Someone's own sizes place them when a table or the picture's edge hides their feet."""
        sizes = sight.measure_builds(self.camera.height_m)
        is_whole &= (sight.foot_dip < STEEPEST_TO_MEASURE) & (np.abs(sizes[:, 0] - 1.65) < 0.95)
        for row in np.flatnonzero(is_whole & (sizes[:, 1] < WIDEST_WHOLE * self.builds.usual[1])):
            person = people[row]
            if person.seen_s - person.measured_s >= MEASURE_EVERY_S:
                person.measured_s = person.seen_s
                self.builds.learn(person.build, sizes[row])


def _steady(
    placed: Placed, sight: Sightlines, people: list[PlacedPerson], time_s: float
) -> np.ndarray:
    """Averages away moves that are within the noise, and follows larger ones at once."""
    last = np.array([person.position for person in people])
    steady = last = np.where(np.isnan(last), placed.positions, last)
    since = np.array([time_s - person.seen_s for person in people])
    rate = (since / np.interp(placed.seated, [0, 1], [STEADY_S, SEATED_STEADY_S]))[:, None]
    move = placed.positions - last
    away = (move * sight.heading).sum(1, keepdims=True) * sight.heading
    for part, noise in (away, placed.error_m.clip(0.05, 0.25)[:, None]), (move - away, 0.06):
        surprise = np.linalg.norm(part, axis=1, keepdims=True) / noise
        steady = steady + part * -np.expm1(-rate * (1 + surprise**3))
    return steady
