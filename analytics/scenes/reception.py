"""The demo's scene: two conversations form, one gains a member, both end, and a new one starts."""

from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.scene import Scene
from analytics.scenes.script import Actor, Circle

CAMERA = Pinhole(height_m=3.7, tilt_deg=20, field_of_view_deg=60, distance_m=7.2, size=(896, 504))
DURATION_S = 27.0


def stage_reception() -> Scene:
    left, right, last = Circle((-1.9, -0.3), 0.7), Circle((2.1, 0.3), 0.6), Circle((0.3, -1), 0.6)
    actors = [
        Actor(invent_look(1, 1.76), (-4.2, 2.6), -60)
        .join(left, 185, until_s=17.5)
        .walk((-4, 2.2), (-2.6, 3.6))
        .face(110),
        Actor(invent_look(2, 1.64), (0.6, -1.7), 150)
        .join(left, -35, until_s=17)
        .join(last, 180, until_s=DURATION_S),
        Actor(invent_look(3, 1.72), (4.2, 3.4), 180)
        .walk((-0.4, 3.4))
        .face(90)
        .wait(6)
        .join(left, 85, until_s=17.5)
        .walk((0.2, 2.2), (4.4, 3.0))
        .face(45),
        Actor(invent_look(4, 1.68), (-0.6, 2.2), -40)
        .join(right, 170, until_s=14)
        .walk((0.4, 3.6))
        .face(90),
        Actor(invent_look(5, 1.71), (2.4, -1.8), 80)
        .join(right, -10, until_s=14.5)
        .walk((2.5, -1.5))
        .wait(17.5)
        .join(last, 0, until_s=DURATION_S),
        Actor(invent_look(6, 1.69), (-2.4, 3.7), 0)
        .walk((-4.6, 3.2))
        .face(100)
        .wait(9)
        .walk((-2.6, 3.0), (4.4, 3.6), (4.0, 1.2)),
    ]
    return Scene(CAMERA, actors, DURATION_S, seed=2)
