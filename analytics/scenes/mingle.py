"""Random parties: every so often, everyone walks to a new circle or goes to stand alone."""

from typing import NamedTuple

import numpy as np

from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.room import BACK_M, HALF_WIDTH_M
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle, Point

ROUND_S = 16.0
GAP_M = 1.1  # between the rims of two circles
CLEARANCE_M = 0.55  # walkers look for a way that keeps this far from everyone


class Station(NamedTuple):
    circle: Circle
    place_deg: float

    @property
    def point(self) -> Point:
        return self.circle.locate(self.place_deg)


def mingle(
    seed: int,
    camera: Pinhole | None = None,
    people: int = 6,
    duration_s: float = 32.0,
    head_turn_deg: tuple[float, float] = (0.0, 25.0),
    seated_share: float = 0.0,
) -> Scene:
    """Heads keep turning left or right of the body, by an angle within `head_turn_deg`."""
    rng = np.random.default_rng([seed, 3])
    camera = camera or Pinhole.overlooking(tilt_deg=22, field_of_view_deg=60)
    actors = [
        Actor(invent_look(int(rng.integers(2**62))), place.point, rng.uniform(0, 360))
        for place in _arrange(rng, camera, [1] * people, gap_m=0.3)
    ]
    for start_s in np.arange(0, duration_s, ROUND_S):
        places = _arrange(rng, camera, _split(rng, people), GAP_M)
        places = [places[row] for row in rng.permutation(people)]
        for actor, place in zip(actors, places, strict=True):
            others = [other for other in actors if other is not actor]
            taken = [other.point for other in places if other is not place]
            actor.walk(*_find_way(rng, actor, place.point, others, taken))
            leave_s = start_s + ROUND_S + rng.uniform(0, 1)
            actor.join(*place, leave_s, seated=rng.random() < seated_share)
    for actor in actors:
        for at_s in np.arange(-4, duration_s, 4.0) + rng.uniform(0, 3):
            actor.turn_head(max(at_s, 0), rng.choice([-1, 1]) * rng.uniform(*head_turn_deg))
    return Scene(camera, actors, duration_s, seed)


def _split(rng: np.random.Generator, people: int) -> list[int]:
    sizes = [min(int(rng.integers(2, 5)), people)]
    while left := people - sum(sizes):
        sizes.append(min(int(rng.choice([1, 2, 2, 3, 3, 4])), left))
    return sorted(sizes, reverse=True)


def _arrange(
    rng: np.random.Generator, camera: Pinhole, sizes: list[int], gap_m: float
) -> list[Station]:
    """Stations on circles of these sizes, which keep apart and show everyone from head to foot."""
    reach = np.array([HALF_WIDTH_M, BACK_M]) - 1.5
    circles: list[Circle] = []
    places: list[Station] = []
    for attempt in range(1, 20_000):
        if attempt % 200 == 0:
            circles, places = [], []
        size = sizes[len(circles)]
        x, y = rng.uniform(-reach, reach)
        circle = Circle((x, y), 0.36 + 0.1 * size + rng.uniform(0, 0.08))
        angles = rng.uniform(0, 360) + np.arange(size) * 360 / size + rng.normal(0, 6, size)
        new = [Station(circle, angle) for angle in angles]
        if all(_gap(circle, other) > gap_m for other in circles) and all(
            _shows_whole(camera, place.point) for place in new
        ):
            circles.append(circle)
            places += new
            if len(circles) == len(sizes):
                return places
    raise ValueError(f"{sum(sizes)} people do not fit in this camera's view of the floor.")


def _gap(first: Circle, second: Circle) -> float:
    apart_m = np.linalg.norm(np.subtract(first.centre, second.centre))
    return float(apart_m - first.radius_m - second.radius_m)


def _shows_whole(camera: Pinhole, point: Point) -> bool:
    x, y = point
    corners = [(x + side, y + side, z) for side in (-0.3, 0.3) for z in (0, 1.9)]
    return bool(camera.sees(np.array(corners)).all())


def _find_way(
    rng: np.random.Generator, actor: Actor, goal: Point, others: list[Actor], taken: list[Point]
) -> list[Point]:
    """Waypoints to the goal: straight if that is clear, else the clearest of a few detours."""
    start = actor.keys[-1]
    middle = np.add((start.x, start.y), goal) / 2
    times_s = start.time_s + np.arange(0, 10, 0.1)
    obstacles = [other.follow(times_s)[:2] for other in others]
    obstacles += [np.broadcast_to(np.c_[list(point)], (2, len(times_s))) for point in taken]

    def clearance(way: list[Point]) -> float:
        trial = Actor(actor.look, (start.x, start.y), start.body_deg).walk(*way)
        path = trial.follow(times_s - start.time_s)[:2]
        return min([CLEARANCE_M] + [np.hypot(*(path - other)).min() for other in obstacles])

    detours = middle + rng.normal(0, 1, (16, 2)) * np.linspace(0.4, 1.5, 16)[:, None]
    return max([[goal]] + [[(x, y), goal] for x, y in detours], key=clearance)
