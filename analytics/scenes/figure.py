"""Puts a person's body into a pose, somewhere on the floor."""

from dataclasses import dataclass

import numpy as np

from analytics.scenes.looks import Look, to_texture
from analytics.scenes.shapes import bend, loft, rotation

MODEL_HEIGHT_M = 1.75
THIGH_M = SHIN_M = 0.425
ANKLE_M, UPPER_ARM_M, FOREARM_M = 0.08, 0.33, 0.4
HEAD_CENTRE = np.array([0.005, 0, 0.115])  # from the top of the neck
SIDES = np.array([1.0, -1.0])  # left, right
STOOL = loft([(0, 0, 0.17, 0.17), (0.03, 0, 0.19, 0.19), (0.39, 0, 0.2, 0.2), (0.41, 0, 0, 0)])
STOOL_TEXTURE = to_texture(np.array([104, 98, 92]))


@dataclass(frozen=True)
class Pose:
    position: tuple[float, float] = (0.0, 0.0)
    body_deg: float = 0.0
    head_deg: float = 0.0  # on the floor, like the body's
    nod_deg: float = 0.0  # looking down
    lean_deg: float = 0.0  # forward, from the hips
    stride: float = 0.0  # from 0, standing, to 1, walking
    phase: float = 0.0  # of the walk, in radians; a full turn is two steps
    gesture: tuple[float, float] = (0.0, 0.0)  # how far each forearm is raised, from 0 to 1
    seated: bool = False


@dataclass(frozen=True)
class Figure:
    """Textured surfaces in the room."""

    surfaces: np.ndarray  # (parts, RINGS, AROUND, 3)
    textures: list[np.ndarray]
    own_parts: int  # the parts after these are what the person sits on
    head_centre: np.ndarray


def pose_figure(look: Look, pose: Pose) -> Figure:
    legs, foot_pitch = _place_legs(pose)
    hips = np.array([0, 0, ANKLE_M - legs[:, 2, 2].min()])
    legs += hips
    lean = rotation(pitch=np.radians(pose.lean_deg) + 0.05 * pose.stride + 0.08 * pose.seated)
    arms = _place_arms(look, pose) @ lean + hips
    neck = np.array([0.005, 0, 0.59]) @ lean + hips
    turn = rotation(np.radians(pose.head_deg - pose.body_deg), np.radians(pose.nod_deg))

    limbs = bend(np.concatenate([legs, arms]), look.limb_radii)
    parts = list(zip(limbs, [look.leg_texture] * 2 + [look.arm_texture] * 2, strict=True))
    parts += [(surface @ lean + hips, texture) for surface, texture in look.trunk]
    parts += [(surface @ turn + neck, texture) for surface, texture in look.head]
    for side, ankle, pitch in zip(SIDES, legs[:, 2], foot_pitch, strict=True):
        parts.append((look.shoe[0] @ rotation(0.15 * side, pitch) + ankle, look.shoe[1]))
    own_parts = len(parts)
    if pose.seated:
        parts.append((STOOL, STOOL_TEXTURE))

    placing = rotation(np.radians(pose.body_deg)) * look.height_m / MODEL_HEIGHT_M
    surfaces = np.stack([surface for surface, _ in parts]) @ placing + (*pose.position, 0)
    head_centre = (HEAD_CENTRE @ turn + neck) @ placing + (*pose.position, 0)
    return Figure(surfaces, [texture for _, texture in parts], own_parts, head_centre)


def _place_legs(pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """Hip, knee and ankle of each leg, from between the hips, and how far each foot tips."""
    phase = pose.phase + np.array([0, np.pi])
    thigh = pose.stride * (0.08 + 0.36 * np.sin(phase))
    shin = thigh - 0.04 - pose.stride * 0.95 * np.maximum(np.cos(phase + 0.6), 0) ** 2
    if pose.seated:
        thigh, shin = np.array([1.5, 1.5]), np.array([0.1, -0.12])
    hip = np.outer(SIDES, [0, 0.082, 0])
    knee = hip + THIGH_M * _hang(thigh, 0.04 + 0.1 * pose.seated)
    ankle = knee + SHIN_M * _hang(shin, 0.03 * (1 - 2 * pose.stride))
    return np.stack([hip, knee, ankle], axis=1), -0.5 * shin * pose.stride


def _place_arms(look: Look, pose: Pose) -> np.ndarray:
    """Shoulder, elbow and fingertips of each arm, from between the hips."""
    raised = np.maximum(pose.gesture, 0.55 * pose.seated)
    upper = -0.08 - 0.32 * pose.stride * np.sin(pose.phase) * SIDES + 0.2 * raised
    lower = upper + 0.25 + 0.15 * pose.stride + 1.5 * raised
    shoulder = np.outer(SIDES, [0, look.shoulder_m, 0]) + np.array([-0.01, 0, 0.525])
    elbow = shoulder + UPPER_ARM_M * _hang(upper, 0.2)
    return np.stack([shoulder, elbow, elbow + FOREARM_M * _hang(lower, -0.35 * raised)], axis=1)


def _hang(forward: np.ndarray, outward: np.ndarray | float) -> np.ndarray:
    """The directions of a left and a right bone, swung from straight down by these radians."""
    upright = np.cos(outward)
    return np.stack(
        [np.sin(forward) * upright, np.sin(outward) * SIDES, -np.cos(forward) * upright], axis=1
    )
