"""The demo's scene: three people sit at a table, while others stand and talk around them.

Two conversations form, one gains a member, both end, and a new one starts.
"""

import numpy as np

from analytics.scenes import furniture
from analytics.scenes.figure import Manner
from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle

CAMERA = Pinhole(height_m=3.7, tilt_deg=22, field_of_view_deg=60, distance_m=6.7, size=(832, 480))
DURATION_S = 27.0


def stage_reception() -> Scene:
    left, right, last = Circle((-1.7, -0.5), 0.7), Circle((1.8, 0), 0.6), Circle((0.3, -1.2), 0.6)
    actors = [
        Actor(invent_look(11, 1.76), (-3.9, 2.6), -60)
        .join(left, 205, until_s=17.5)
        .walk((-3.2, 1.6), (-3.6, 3.6))
        .face(100),
        Actor(invent_look(2, 1.64), (1.0, -1.6), 150)
        .join(left, 0, until_s=17)
        .join(last, 180, until_s=DURATION_S),
        Actor(invent_look(3, 1.72), (4.2, 3.5), 180)
        .walk((-0.3, 3.5))
        .face(90)
        .wait(6)
        .join(left, 105, until_s=17.5)
        .walk((-1.6, 3.0), (-0.3, 3.6))
        .face(90),
        Actor(invent_look(14, 1.68), (3.4, 1.9), -140)
        .join(right, 160, until_s=14)
        .walk((2.2, 1.6), (4.2, 1.8))
        .face(20),
        Actor(invent_look(15, 1.71), (2.6, -1.8), 80)
        .walk((3.0, -0.6))
        .join(right, -20, until_s=14.5)
        .walk((2.6, -1.4))
        .wait(17.5)
        .join(last, 0, until_s=DURATION_S),
        Actor(invent_look(6, 1.69), (-1.8, 3.7), 180)
        .walk((-4.8, 3.0))
        .face(140)
        .wait(9)
        .walk((-2.6, 2.6), (1.2, 2.8), (3.4, 3.7))
        .face(90),
    ]
    for at_s, turn_deg in (10, 40), (12.5, 0), (14, 45), (16, 0):
        actors[0].turn_head(at_s, turn_deg)
        actors[1].turn_head(at_s - 0.4, -turn_deg)
    actors[2].turn_head(10.5, -35).turn_head(13.5, 40).turn_head(16, 0)
    actors[5].turn_head(11, -55).turn_head(13.5, 0)
    guests, pieces = _seat_guests(Circle((0.2, 1.3), 0.7))
    return Scene(CAMERA, actors + guests, DURATION_S, seed=2, furniture=pieces)


def _seat_guests(table: Circle) -> tuple[list[Actor], list[furniture.Furnishing]]:
    rng, leaning = np.random.default_rng(1), Manner(lean_deg=10, reach=(0.45, 0.35))
    guests, pieces = [], [furniture.make_table(rng, (0.9, 0.9), is_round=True).move(table.centre)]
    for seed, place_deg in (21, 190), (22, 90), (26, -10):
        seat = table.locate(place_deg), place_deg + 180
        guest = Actor(invent_look(seed), *seat, seat="chair")
        guests.append(guest.wait(DURATION_S + 1, seated=True, circle=table, manner=leaning))
        cup = furniture.make_tableware(rng).move((0.45, 0.1), up_m=furniture.TABLE_M)
        pieces += [furniture.make_chair(np.random.default_rng(2)).move(*seat), cup.move(*seat)]
    return guests, pieces
