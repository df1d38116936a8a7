"""What each person does, written as a chain of actions:

chat = Circle((0, 1))
Actor(invent_look(7), (-4, 0)).wait(2).join(chat, 180, until_s=12).walk((3, -2))
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from analytics.scenes.figure import SEAT_M, BodyPose, Manner, Seat
from analytics.scenes.furniture import Point
from analytics.scenes.looks import Look

SPEED_M_S = 1.25
TURN_DEG_S = 300.0
STEP_HEIGHTS = 0.38  # a step's length, in body heights
SETTLE_S = 0.8  # to sit down or get up
AT_EASE = Manner()
# Every movement is averaged over these offsets, which rounds its corners.
EASING_S = np.linspace(-0.25, 0.25, 11)


@dataclass(frozen=True)
class Circle:
    """A place to talk. Whoever has joined it at the same time is a group."""

    centre: Point
    radius_m: float = 0.65

    def locate(self, place_deg: float) -> Point:
        x, y = self.centre
        angle = np.radians(place_deg)
        return x + self.radius_m * np.cos(angle), y + self.radius_m * np.sin(angle)


class Key(NamedTuple):
    time_s: float
    x: float
    y: float
    body_deg: float  # not wrapped, so that it can be interpolated
    walked_m: float


class Stay(NamedTuple):
    start_s: float
    end_s: float
    circle: Circle | None
    seated: bool
    manner: Manner


class Actor:
    """Each action starts when the last one ends. After the last, the person stands still."""

    def __init__(
        self, look: Look, position: Point, facing_deg: float = 0.0, seat: Seat = "stool"
    ) -> None:
        """`seat` is what they sit on when they do. A wheelchair is never left."""
        self.look, self.seat, self.seat_m = look, seat, SEAT_M
        self.keys = [Key(0.0, *position, facing_deg, 0.0)]
        self.stays: list[Stay] = []
        self.head_turns = [(-1e9, 0.0)]

    def walk(self, *waypoints: Point, speed_m_s: float = SPEED_M_S) -> Self:
        for x, y in waypoints:
            heading_deg = np.degrees(np.arctan2(y - self.keys[-1].y, x - self.keys[-1].x))
            last = self.face(heading_deg).keys[-1]
            metres = np.hypot(x - last.x, y - last.y)
            arrival_s = last.time_s + metres / speed_m_s
            self.keys.append(Key(arrival_s, x, y, last.body_deg, last.walked_m + metres))
        return self

    def face(self, body_deg: float) -> Self:
        last = self.keys[-1]
        turn_deg = (body_deg - last.body_deg + 180) % 360 - 180
        done_s = last.time_s + abs(turn_deg) / TURN_DEG_S
        self.keys.append(last._replace(time_s=done_s, body_deg=last.body_deg + turn_deg))
        return self

    def wait(
        self,
        until_s: float,
        seated: bool = False,
        circle: Circle | None = None,
        manner: Manner = AT_EASE,
    ) -> Self:
        last = self.keys[-1]
        if until_s > last.time_s:
            self.stays.append(Stay(last.time_s, until_s, circle, seated, manner))
            self.keys.append(last._replace(time_s=until_s))
        return self

    def join(self, circle: Circle, place_deg: float, until_s: float, seated: bool = False) -> Self:
        """Walks to a place on the circle, faces its centre and talks."""
        if not np.allclose(circle.locate(place_deg), (self.keys[-1].x, self.keys[-1].y)):
            self.walk(circle.locate(place_deg))
        return self.face(place_deg + 180).wait(until_s, seated, circle)

    def turn_head(self, at_s: float, turn_deg: float) -> Self:
        """From then on the head points so far left of the body. Give these in order of time."""
        self.head_turns += [(at_s, self.head_turns[-1][1]), (at_s + 0.1, turn_deg)]
        return self

    def find_stay(self, time_s: float) -> Stay | None:
        return next((stay for stay in self.stays if stay.start_s <= time_s < stay.end_s), None)

    def follow(self, times_s: np.ndarray) -> np.ndarray:
        """Rows of x, y, body angle and metres walked, with a column for each time."""
        key_times_s, *columns = np.transpose(self.keys)
        return np.array([np.interp(times_s, key_times_s, column) for column in columns])

    def pose(self, time_s: float) -> BodyPose:
        nearby = self.follow(time_s + EASING_S)
        x, y, body_deg, walked_m = nearby.mean(1)
        speed_m_s = np.ptp(nearby[3]) / np.ptp(EASING_S)
        turn_deg = np.interp(time_s + EASING_S, *np.transpose(self.head_turns)).mean()
        # Height stands in for temperament, so that nobody moves in step with anyone else.
        rhythm = time_s * 0.9 + 1000 * self.look.height_m
        stay = self.find_stay(time_s)
        settled = talking = seated = 0.0
        manner = AT_EASE
        if stay:
            since_s = time_s - stay.start_s if stay.start_s else np.inf
            settled = min(since_s, stay.end_s - time_s, SETTLE_S) / SETTLE_S
            talking, seated = settled * bool(stay.circle), settled * stay.seated
            manner = stay.manner
        held = Manner(*(_mix(a, b, settled) for a, b in zip(AT_EASE, manner, strict=True)))
        waving = talking * np.clip(1.5 * np.sin([0.6 * rhythm, rhythm]) - 0.4, 0, 0.85)
        fidget = 0.06 * (1 + np.sin(1.7 * rhythm))
        left, right = np.maximum(waving, held.gesture)
        rolls = self.seat == "wheelchair"
        return BodyPose(
            position=(x, y),
            body_deg=body_deg % 360,
            head_deg=(body_deg + turn_deg) % 360,
            manner=held._replace(
                nod_deg=held.nod_deg + 2 + (2 + 3 * talking) * np.sin(3 * rhythm),
                lean_deg=held.lean_deg + 1.8 * np.sin(1.3 * rhythm),
                gesture=(left + fidget, right + 0.12 - fidget),
            ),
            stride=0 if rolls else min(speed_m_s / 1.1, 1),
            phase=np.pi * walked_m / (STEP_HEIGHTS * self.look.height_m),
            seated=1 if rolls else seated,
            seat=self.seat,
            seat_m=self.seat_m,
        )


def _mix(first: Any, second: Any, share: float) -> Any:
    """Of two numbers, or two pairs."""
    return first + share * np.subtract(second, first)
