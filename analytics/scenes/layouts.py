"""Arrangements of furniture, with the places that people take among it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from analytics.scenes import furniture
from analytics.scenes.furniture import TABLE_M, Furnishing, Point
from analytics.scenes.shapes import rotation

Activity = Literal["talking", "working", "watching"]
HIGH_TABLE_M = 1.08


class Spot(NamedTuple):
    point: Point
    facing_deg: float
    activity: Activity  # all who are talking in one nook are a group
    seated: bool = True
    at_table: bool = True


@dataclass
class Nook:
    """Furniture and places round the origin, until it is moved."""

    pieces: list[Furnishing] = field(default_factory=list)
    spots: list[Spot] = field(default_factory=list)

    def move(self, to: Point, facing_deg: float = 0.0) -> Self:
        spots = [
            spot._replace(
                point=step(to, facing_deg, *spot.point), facing_deg=spot.facing_deg + facing_deg
            )
            for spot in self.spots
        ]
        return type(self)([piece.move(to, facing_deg) for piece in self.pieces], spots)

    def lay(self, piece: Furnishing, spot: Spot, ahead_m: float, up_m: float = TABLE_M) -> None:
        """Puts something down in front of a place."""
        self.pieces.append(piece.move((ahead_m, 0)).move(spot.point, spot.facing_deg, up_m))

    def leave_empty(self, rng: np.random.Generator, spot: Spot) -> None:
        chair = [furniture.make_chair(rng)]
        if rng.random() < 0.25:
            chair.append(furniture.make_coat(rng))
        elif rng.random() < 0.25:
            chair.append(furniture.make_bag(rng).move((0, 0), up_m=0.45))
        facing_deg = spot.facing_deg + rng.normal(0, 15)
        self.pieces += [piece.move(spot.point, facing_deg) for piece in chair]


def step(start: Point, facing_deg: float, ahead_m: float, left_m: float = 0.0) -> Point:
    x, y, _ = np.array([ahead_m, left_m, 0]) @ rotation(np.radians(facing_deg))
    return start[0] + float(x), start[1] + float(y)


def lay_table(rng: np.random.Generator, guests: int, visited: bool = False) -> Nook:
    """A party, or one person who reads or works. A visitor stands at a free side and talks."""
    shape = rng.choice(["round", "square", "long"])
    places = max(guests + visited, 4)
    if shape == "round" or places > 6:
        across_m = rng.uniform(0.16, 0.24) * places
        table = furniture.make_table(rng, (across_m, across_m), is_round=True)
        edges = [(angle, across_m / 2, 0.0) for angle in np.arange(places) * 360 / places]
    elif shape == "square" and places == 4:
        across_m = rng.uniform(0.65, 0.95)
        table = furniture.make_table(rng, (across_m, across_m))
        edges = [(angle, across_m / 2, 0.0) for angle in (0, 90, 180, 270)]
    else:
        across_m, long_m = rng.uniform((0.65, 1.15), (0.9, 1.6))
        table = furniture.make_table(rng, (across_m, long_m))
        edges = [(a, across_m / 2, side * long_m / 4) for a in (0, 180) for side in (-1, 1)]
        edges += [(angle, long_m / 2, 0.0) for angle in (90, 270)][: places - 4]
    nook = Nook([table])
    activity: Activity = "talking" if guests + visited > 1 else "working"
    for number, edge in enumerate(rng.permutation(len(edges))):
        angle, reach_m, aside_m = edges[edge]
        is_visitor = visited and number == guests
        back_m = rng.uniform(0.16, 0.36) + 0.1 * is_visitor
        point = step((0, 0), angle, reach_m + back_m, aside_m + rng.normal(0, 0.04))
        spot = Spot(point, angle + 180, activity)
        if number >= guests + visited:
            nook.leave_empty(rng, spot)
            continue
        nook.spots.append(
            spot._replace(facing_deg=spot.facing_deg + rng.normal(0, 12), seated=not is_visitor)
        )
        has_laptop = rng.random() < (0.6 if activity == "working" else 0.12)
        thing = furniture.make_laptop(rng) if has_laptop else furniture.make_tableware(rng)
        nook.lay(thing, spot, back_m + 0.17)
    return nook


def lay_circle(rng: np.random.Generator, people: int) -> Nook:
    """People who stand and talk, as often as not round a high table."""
    has_table = rng.random() < 0.5
    radius_m = 0.36 + 0.1 * people + rng.uniform(0, 0.08) + 0.08 * has_table
    angles = np.arange(people) * 360 / people + rng.normal(0, 8, people)
    spots = [Spot(step((0, 0), a, radius_m), a + 180, "talking", False, False) for a in angles]
    table = furniture.make_table(rng, (0.65, 0.65), True, HIGH_TABLE_M)
    return Nook([table] * has_table, spots)


def lay_desk(rng: np.random.Generator, taken: bool, visited: bool) -> Nook:
    """Its far edge is on the y axis. Whoever has a visitor turns away from the screen to talk."""
    nook = Nook([furniture.make_table(rng, (0.75, 1.4)).move((-0.375, 0))])
    back_m = rng.uniform(0.2, 0.35)
    spot = Spot((-0.75 - back_m, rng.normal(0, 0.1)), rng.normal(0, 6), "working")
    if rng.random() < 0.75:
        nook.lay(furniture.make_screen(rng), spot, back_m + 0.52)
    else:
        nook.lay(furniture.make_laptop(rng), spot, back_m + 0.2)
    if visited:
        angle = rng.choice([-1, 1]) * rng.uniform(105, 140)
        host = Spot(spot.point, angle * rng.uniform(0.6, 1), "talking", at_table=False)
        point = step(spot.point, angle, rng.uniform(0.85, 1.1))
        nook.spots += [host, Spot(point, angle + 180, "talking", False, False)]
    elif taken:
        nook.spots.append(spot)
    else:
        nook.leave_empty(rng, spot)
    return nook


def lay_school_desk(rng: np.random.Generator, talking: bool) -> Nook:
    """For two, who look ahead or at their work unless they have turned to each other."""
    nook = Nook([furniture.make_table(rng, (0.5, 1.3))])
    for side in -1, 1:
        spot = Spot((-0.5, 0.35 * side), rng.normal(0, 7), rng.choice(["working", "watching"]))
        nook.lay(furniture.make_tableware(rng), spot, 0.45)
        if talking:
            turn_deg = -side * rng.uniform(45, 75)
            nook.spots.append(Spot(spot.point, turn_deg, "talking", at_table=False))
        elif rng.random() < 0.85:
            nook.spots.append(spot)
        else:
            nook.leave_empty(rng, spot)
    return nook


def lay_audience_seat(rng: np.random.Generator) -> Nook:
    nook, spot = Nook(), Spot((0, 0), rng.normal(0, 5), "watching", at_table=False)
    if rng.random() < 0.8:
        nook.spots.append(spot)
    else:
        nook.leave_empty(rng, spot)
    return nook
