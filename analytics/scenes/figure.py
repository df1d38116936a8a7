"""Puts a person's body into a pose, somewhere on the floor."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from analytics.scenes.looks import Look, Part, to_texture
from analytics.scenes.shapes import bend, blob, hoop, loft, rotation

# The model's measures. Each person is the model, scaled.
MODEL_HEIGHT_M, HEAD_HEIGHT_M = 1.75, 0.223
THIGH_M = SHIN_M = 0.425
ANKLE_M, UPPER_ARM_M, FOREARM_M = 0.08, 0.33, 0.4
HEAD_CENTRE = np.array([0.005, 0, 0.115])  # from the top of the neck
HIPS_OVER_SEAT_M = 0.08
SIDES = np.array([1.0, -1.0])  # left, right
SEAT_M = 0.45

# A chair is part of the room. The others come and go with the person.
Seat = Literal["stool", "chair", "wheelchair"]


class Manner(NamedTuple):
    """How someone holds themselves. Pairs are left and right, and in radians unless said."""

    lean_deg: float = 0.0  # forward, from the hips
    nod_deg: float = 0.0  # looking down
    sway_deg: float = 0.0  # to the left, from the hips
    reach: tuple[float, float] = (0.0, 0.0)  # upper arms, forward
    gesture: tuple[float, float] = (0.0, 0.0)  # forearms: 0 hangs, 1.4 is at the face
    elbows: float = 0.2  # outward
    shins: tuple[float, float] = (0.1, -0.12)  # forward, when seated
    knees: float = 0.14  # outward, when seated


@dataclass(frozen=True)
class BodyPose:
    position: tuple[float, float] = (0.0, 0.0)
    body_deg: float = 0.0
    head_deg: float = 0.0  # on the floor, like the body's
    manner: Manner = Manner()  # noqa: RUF009
    stride: float = 0.0  # from 0, standing, to 1, walking
    phase: float = 0.0  # of the walk, in radians; a full turn is two steps
    seated: float = 0.0  # between 0 and 1 while sitting down or getting up
    seat: Seat = "stool"
    seat_m: float = SEAT_M


@dataclass(frozen=True)
class Figure:
    """Textured surfaces in the room. A person's begin with the two shoes."""

    surfaces: np.ndarray  # (parts, RINGS, AROUND, 3)
    textures: list[np.ndarray]
    own_parts: int  # the parts after these are what the person sits on
    head_centre: np.ndarray
    head_scale: float = 1.0


def pose_figure(look: Look, pose: BodyPose) -> Figure:
    # Heads differ less than bodies do: a child of 1.2 m has 86% of an adult's.
    head_scale = (look.height_m / MODEL_HEIGHT_M) ** 0.4
    scale = (look.height_m - head_scale * HEAD_HEIGHT_M) / (MODEL_HEIGHT_M - HEAD_HEIGHT_M)
    seated_hips_m = pose.seat_m / scale + HIPS_OVER_SEAT_M
    legs, foot_pitch = _place_legs(pose, seated_hips_m)
    hips_m = (1 - pose.seated) * (ANKLE_M - legs[:, 2, 2].min()) + pose.seated * seated_hips_m
    hips = np.array([0, 0, hips_m])
    legs += hips
    pitch = np.radians(pose.manner.lean_deg) + 0.05 * pose.stride + 0.08 * pose.seated
    sway = rotation(-np.pi / 2) @ rotation(np.pi / 2, np.radians(pose.manner.sway_deg))
    lean = rotation(pitch=pitch) @ sway
    arms = _place_arms(look, pose, pitch) @ lean + hips
    neck = np.array([0.005, 0, 0.59]) @ lean + hips
    turn = rotation(np.radians(pose.head_deg - pose.body_deg), np.radians(pose.manner.nod_deg))
    turn *= head_scale / scale

    parts = [
        (look.shoe[0] @ rotation(0.15 * side, tip) + ankle, look.shoe[1])
        for side, ankle, tip in zip(SIDES, legs[:, 2], foot_pitch, strict=True)
    ]
    limbs = bend(np.concatenate([legs, arms]), look.limb_radii)
    parts += zip(limbs, [look.leg_texture] * 2 + [look.arm_texture] * 2, strict=True)
    parts += [(surface @ lean + hips, texture) for surface, texture in look.trunk]
    parts += [(surface @ turn + neck, texture) for surface, texture in look.head]
    own_parts = len(parts)
    if pose.seated > 0.5:
        parts += [(surface / scale, texture) for surface, texture in _make_seat(pose.seat)]

    placing = rotation(np.radians(pose.body_deg)) * scale
    surfaces = np.stack([surface for surface, _ in parts]) @ placing + (*pose.position, 0)
    head_centre = (HEAD_CENTRE @ turn + neck) @ placing + (*pose.position, 0)
    return Figure(surfaces, [texture for _, texture in parts], own_parts, head_centre, head_scale)


def _place_legs(pose: BodyPose, seated_hips_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Hip, knee and ankle of each leg, from between the hips, and how far each foot tips."""
    phase = pose.phase + np.array([0, np.pi])
    thigh = pose.stride * (0.08 + 0.36 * np.sin(phase))
    shin = thigh - 0.04 - pose.stride * 0.95 * np.maximum(np.cos(phase + 0.6), 0) ** 2
    # Seated thighs slope as far as it takes for the feet to reach the floor, if they can.
    drop_m = seated_hips_m - ANKLE_M - SHIN_M * np.cos(pose.manner.shins)
    thigh += pose.seated * (np.arccos((drop_m / THIGH_M).clip(-0.3, 0.3)) - thigh)
    shin += pose.seated * (pose.manner.shins - shin)
    hip = np.outer(SIDES, [0, 0.082, 0])
    knee = hip + THIGH_M * _hang(thigh, 0.04 + (pose.manner.knees - 0.04) * pose.seated)
    ankle = knee + SHIN_M * _hang(shin, 0.03 * (1 - 2 * pose.stride))
    return np.stack([hip, knee, ankle], axis=1), -0.5 * shin * pose.stride


def _place_arms(look: Look, pose: BodyPose, pitch: float) -> np.ndarray:
    """Shoulder, elbow and fingertips of each arm, from between the hips of an upright trunk."""
    raised = np.maximum(pose.manner.gesture, 0.45 * pose.seated)
    swing = 0.32 * pose.stride * np.sin(pose.phase) * SIDES
    upper = pitch - 0.12 - swing + 0.2 * raised + pose.manner.reach
    lower = upper + 0.25 + 0.15 * pose.stride + 1.5 * raised
    shoulder = np.outer(SIDES, [0, look.shoulder_m, 0]) + np.array([-0.01, 0, 0.525])
    elbow = shoulder + UPPER_ARM_M * _hang(upper, pose.manner.elbows)
    return np.stack([shoulder, elbow, elbow + FOREARM_M * _hang(lower, -0.35 * raised)], axis=1)


def _hang(forward: np.ndarray, outward: np.ndarray | float) -> np.ndarray:
    """The directions of a left and a right bone, swung from straight down by these radians."""
    upright = np.cos(outward)
    return np.stack(
        [np.sin(forward) * upright, np.sin(outward) * SIDES, -np.cos(forward) * upright], axis=1
    )


@cache
def _make_seat(seat: Seat) -> list[Part]:
    grey, black = to_texture(np.array([104, 98, 92])), to_texture(np.array([34, 34, 38]))
    if seat == "chair":
        return []
    if seat == "stool":
        rings = [(0, 0, 0.17, 0.17), (0.03, 0, 0.19, 0.19), (0.4, 0, 0.2, 0.2), (0.42, 0, 0, 0)]
        return [(loft(rings), grey)]
    parts = [
        (blob((0.07, 0, 0.42), (0.22, 0.22, 0.03), 0.25), black),
        (blob((-0.17, 0, 0.66), (0.02, 0.21, 0.22), 0.25), black),
    ]
    for y in 0.28 * SIDES:
        parts += [
            (hoop((-0.03, y, 0.3), 0.28, 0.02), black),
            (hoop((-0.03, 1.1 * y, 0.3), 0.23, 0.01), grey),
            (hoop((0.36, 0.8 * y, 0.07), 0.05, 0.02), black),
            (blob((0.05, 0.9 * y, 0.66), (0.2, 0.025, 0.02), 0.25), grey),
            (blob((0.3, 0.8 * y, 0.28), (0.015, 0.015, 0.18), 0.25), grey),
        ]
    return parts
