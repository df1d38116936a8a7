"""Random furnished rooms under random cameras: cafés, offices, classrooms, queues, audiences."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from analytics.scenes import furniture, layouts
from analytics.scenes.figure import SEAT_M, Manner, Seat
from analytics.scenes.furniture import Furnishing, Point
from analytics.scenes.layouts import Nook, Spot, step
from analytics.scenes.looks import Look, invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.room import BACK_M, HALF_WIDTH_M
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle

# Report figures on the first, choose constants on the second, and train networks on the third.
SCORING_SEEDS, TUNING_SEEDS = range(1000), range(1000, 1_000_000)
TRAINING_SEEDS = range(1_000_000, 2_000_000)
CHILD_SHARE, WHEELCHAIR_SHARE = 0.06, 0.04
NEAREST_HEAD_M = 1.2  # anyone nearer to the lens would fill the picture

Way = tuple[Point, Point]
# Nooks, the aisles between them, and the places of a queue from its head.
Plan = tuple[list[Nook], list[Way], list[Point]]


def invent_camera(rng: np.random.Generator, size: tuple[int, int] = (960, 540)) -> Pinhole:
    """Mostly high on a wall; one in five looks down from a high ceiling."""
    view_deg = rng.uniform(60, 115)
    if rng.random() < 0.2:
        view_deg, height_m, tilt_deg = max(view_deg, 85), rng.uniform(4, 5.5), rng.uniform(50, 80)
        distance_m = (height_m - 0.8) / np.tan(np.radians(tilt_deg))
    else:
        height_m = rng.uniform(2.2, 3.8)
        distance_m = rng.uniform(3, 4.2) / np.tan(np.radians(view_deg) / 2) ** 0.7
        tilt_deg = np.degrees(np.arctan2(height_m - 0.8, distance_m)) + rng.uniform(0, 6)
    fisheye = rng.uniform(0, 0.7) * (view_deg > 80)
    return Pinhole(height_m, tilt_deg, view_deg, distance_m, size, fisheye, rng.normal(0, 1.5))


def stage_venue(
    kind: str, seed: int, camera: Pinhole | None = None, duration_s: float = 30.0, people: int = 14
) -> Scene:
    """One of KINDS, with at most so many people who stay, and one or two who pass to and fro."""
    rng = np.random.default_rng([seed, 4, list(KINDS).index(kind)])
    camera = camera or invent_camera(rng)
    nooks, aisles, queue = KINDS[kind](rng)
    turn_deg = rng.uniform(0, 360)
    child_share = 0.9 if kind == "classroom" and rng.random() < 0.5 else CHILD_SHARE
    chair_seed = rng.integers(2**62)  # a room's chairs are alike

    actors: list[Actor] = []
    pieces = list(_line_walls(rng))
    for nook in (nook.move((0, 0), turn_deg) for nook in nooks):
        points = [spot.point for spot in nook.spots]
        if len(actors) + len(points) > people or not all(_shows(camera, at) for at in points):
            continue
        pieces += nook.pieces
        talkers = [spot for spot in nook.spots if spot.activity == "talking"]
        for spot in nook.spots:
            actors.append(actor := _settle(rng, spot, talkers, child_share, duration_s))
            if spot.seated and actor.seat == "chair":
                chair = furniture.make_chair(np.random.default_rng(chair_seed), actor.seat_m)
                pieces.append(chair.move(spot.point, spot.facing_deg))
    if queue:
        actors += _line_up(rng, [step((0, 0), turn_deg, *at) for at in queue], duration_s)
    for row in rng.permutation(len(aisles))[:2]:
        start, end = (step((0, 0), turn_deg, *at) for at in aisles[row])
        way = np.linspace(start, end, 30)
        if len(clear := _find_clear_stretch(camera, way)) > 8:
            actors.append(_pass_by(rng, (tuple(clear[0]), tuple(clear[-1])), duration_s))
    return Scene(camera, actors, duration_s, seed, pieces)


def _plan_cafe(rng: np.random.Generator, visited_share: float = 0.1) -> Plan:
    """Rows of tables, so close within a row that strangers sit back to back."""
    pitch_m, row_m, nooks = rng.uniform(2.2, 2.6), 3.0, []
    for x, y in _grid(pitch_m * np.arange(-1.5, 2), row_m * np.array([-0.5, 0.5])):
        if rng.random() < 0.15:
            nook = layouts.lay_circle(rng, int(rng.integers(2, 5)))
        else:
            guests = rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5])
            nook = layouts.lay_table(rng, guests, guests > 0 and rng.random() < visited_share)
        nooks.append(nook.move((x, y), rng.normal(0, 6)))
    return nooks, [((-4, y), (4, y)) for y in (-row_m, 0, row_m)], []


def _plan_office(rng: np.random.Generator) -> Plan:
    """A bench of desks that face each other, and a meeting table across the aisle."""
    meeting = layouts.lay_table(rng, int(rng.integers(2, 5)))
    nooks, visited = [meeting.move((rng.uniform(-1, 1), 2.7), 90)], rng.integers(6)
    for number, (x, facing_deg) in enumerate(product((0, -1.45, 1.45), (90, 270))):
        desk = layouts.lay_desk(rng, rng.random() < 0.85, number == visited)
        nooks.append(desk.move((x, -1.2), facing_deg))
    return nooks, [((-4, y), (4, y)) for y in (-3.6, 1.2)], []


def _plan_classroom(rng: np.random.Generator) -> Plan:
    desks = _grid(rng.uniform(1.25, 1.5) * np.arange(-1, 2), np.array([-1.1, 1.1]))
    talking = rng.permutation(len(desks)) < 2
    nooks = [layouts.lay_school_desk(rng, talking[row]).move(at) for row, at in enumerate(desks)]
    return [_lay_speaker(rng), *nooks], [((-3.5, y), (2.4, y)) for y in (-2.3, 0, 2.3)], []


def _plan_audience(rng: np.random.Generator) -> Plan:
    seats = _grid(rng.uniform(0.95, 1.2) * np.arange(-2, 1), rng.uniform(0.56, 0.7) * np.r_[-2:3])
    nooks = [
        layouts.lay_audience_seat(rng).move((x + 0.6, y), np.degrees(np.arctan2(-y, 5 - x)))
        for x, y in seats
    ]
    return [_lay_speaker(rng), *nooks], [((-3.5, y), (3.5, y)) for y in (-2.3, 2.3)], []


def _plan_queue(rng: np.random.Generator) -> Plan:
    counter = furniture.make_cabinet(rng, (0.6, 2.4, 1.05)).move((3.1, 0), 180)
    xs = 2.4 - np.r_[0, rng.uniform(0.6, 0.95, rng.integers(4, 7)).cumsum()]
    return [Nook([counter])], [((-4, -1.5), (2, -1.5))], [(x, rng.normal(0, 0.12)) for x in xs]


KINDS: dict[str, Callable[[np.random.Generator], Plan]] = {
    "cafe": _plan_cafe,
    "office": _plan_office,
    "classroom": _plan_classroom,
    "queue": _plan_queue,
    "audience": _plan_audience,
    "visit": lambda rng: _plan_cafe(rng, visited_share=0.8),
}


def _grid(xs: np.ndarray, ys: np.ndarray) -> list[Point]:
    """From the middle outwards."""
    return sorted(product(xs.tolist(), ys.tolist()), key=np.linalg.norm)


def _lay_speaker(rng: np.random.Generator) -> Nook:
    return Nook([], [Spot((3.4, rng.uniform(-1, 1)), 180, "watching", False, False)])


def _line_walls(rng: np.random.Generator) -> Iterator[Furnishing]:
    for along in rng.uniform(-1, 1, rng.integers(2, 7)):
        depth_m, width_m, height_m = rng.uniform((0.3, 0.6, 0.8), (0.5, 2.2, 2.1))
        cabinet = furniture.make_cabinet(rng, (depth_m, width_m, height_m))
        yield cabinet.move((along * (HALF_WIDTH_M - 1), BACK_M - depth_m / 2), 270)


def _shows(camera: Pinhole, point: Point) -> bool:
    """Whether a head there is in the picture, be it a seated child's or a standing adult's."""
    heads = np.array([(*point, 0.9), (*point, 1.75)])
    return bool(camera.sees(heads).all() and camera.project(heads)[:, 2].min() > NEAREST_HEAD_M)


def _find_clear_stretch(camera: Pinhole, way: np.ndarray) -> np.ndarray:
    """The points that are inside the room and not right under the lens."""
    depths_m = camera.project(np.c_[way, np.full(len(way), 1.75)])[:, 2]
    return way[(depths_m > NEAREST_HEAD_M) & (way[:, 1] < BACK_M - 0.8)]


def _invent_person(rng: np.random.Generator, child_share: float = CHILD_SHARE) -> Look:
    height_m = rng.uniform(1.15, 1.45) if rng.random() < child_share else None
    return invent_look(int(rng.integers(2**62)), height_m, varied=True)


def invent_manner(rng: np.random.Generator, spot: Spot) -> Manner:
    """Hunched over work, on the elbows or leaning back; hands down, on the table or at the face."""
    is_working = spot.activity == "working"
    if not spot.seated:
        lean_deg = rng.uniform(0, 22) if spot.at_table else rng.normal(0, 2.5)
    elif spot.at_table and (is_working or rng.random() < 0.65):
        lean_deg = rng.uniform(3, 30)
    else:
        lean_deg = rng.uniform(-14, 10)
    on_table = spot.seated and spot.at_table and lean_deg > 3
    forearms = rng.choice([0.0, 0.8, 1.35], 2, p=[0.6, 0.25, 0.15])
    reach = rng.uniform(0.3, 0.7, 2) * on_table + 0.15 * (forearms > 1)
    shins = rng.uniform(-0.5, 0.6) + rng.normal(0, 0.15, 2)
    return Manner(
        lean_deg=lean_deg,
        nod_deg=rng.uniform(5, 40) if is_working else rng.normal(4, 8),
        sway_deg=rng.normal(0, 5 if spot.seated else 1.5),
        reach=(reach[0], reach[1]),
        gesture=(forearms[0], forearms[1]),
        elbows=rng.uniform(0.12, 0.55 if on_table else 0.28),
        shins=(shins[0], shins[1]),
        knees=rng.uniform(-0.08, 0.3),
    )


def _settle(
    rng: np.random.Generator, spot: Spot, talkers: list[Spot], child_share: float, until_s: float
) -> Actor:
    """Someone who stays at a place. Talkers look from one partner to another."""
    actor = Actor(_invent_person(rng, child_share), spot.point, spot.facing_deg)
    actor.seat = "wheelchair" if spot.seated and rng.random() < WHEELCHAIR_SHARE else "chair"
    if actor.seat == "chair":
        actor.seat_m = min(SEAT_M, 0.3 * actor.look.height_m)
    circle, turns_deg = None, np.zeros(1)
    if spot in talkers:
        points = np.array([talker.point for talker in talkers])
        circle = Circle(tuple(points.mean(0).tolist()))
        x, y = np.delete(points - spot.point, talkers.index(spot), 0).T
        turns_deg = (np.degrees(np.arctan2(y, x)) - spot.facing_deg + 180) % 360 - 180
    for at_s in np.arange(-5, until_s, 5.0) + rng.uniform(0, 4):
        glance_deg = rng.normal(0, 35 if rng.random() < 0.12 else 7)
        actor.turn_head(at_s, np.clip(0.8 * rng.choice(turns_deg) + glance_deg, -75, 75))
    # Beyond the end, so that nobody is getting up in the last frames.
    return actor.wait(until_s + 2, spot.seated, circle, invent_manner(rng, spot))


def _pass_by(rng: np.random.Generator, way: Way, until_s: float) -> Actor:
    start, end = way if rng.random() < 0.5 else way[::-1]
    seat: Seat = "wheelchair" if rng.random() < WHEELCHAIR_SHARE else "stool"
    actor = Actor(_invent_person(rng), start, rng.uniform(0, 360), seat)
    while actor.keys[-1].time_s < until_s:
        actor.wait(actor.keys[-1].time_s + rng.uniform(0, 3))
        actor.walk(end, speed_m_s=rng.uniform(0.8, 1.3))
        start, end = end, start
    return actor


def _line_up(rng: np.random.Generator, places: list[Point], until_s: float) -> list[Actor]:
    """Every so often the first is served and walks round to the back, and the rest move up."""
    x, y = np.subtract(places[0], places[-1])
    ahead_deg = np.degrees(np.arctan2(y, x))
    actors = [Actor(_invent_person(rng), at, ahead_deg + rng.normal(0, 15)) for at in places]
    line = list(actors)
    for served_s in np.cumsum(rng.uniform(12, 25, int(until_s / 12) + 1)):
        for number, actor in enumerate(line):
            spot = Spot(places[number], 0, rng.choice(["working", "watching"]), False, False)
            actor.turn_head(actor.keys[-1].time_s, rng.normal(0, 25))
            actor.wait(served_s + 0.6 * number, manner=invent_manner(rng, spot))
        line.append(line.pop(0))
        line[-1].walk(*(step(at, ahead_deg, -0.2, 1.1) for at in (places[0], places[-1])))
        for actor, place in zip(line, places, strict=True):
            actor.walk(place, speed_m_s=0.7).face(ahead_deg + rng.normal(0, 15))
    return actors
