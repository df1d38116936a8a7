"""Surfaces as stacks of rings. All have the same grid, so that many are handled as one array."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

RINGS, AROUND = 20, 19
TEXTURE_SIZE = 96
_TURN = np.linspace(-np.pi, np.pi, AROUND)
_COS, _SIN = np.cos(_TURN), np.sin(_TURN)


def loft(sections: Sequence[Sequence[float]] | np.ndarray, squareness: float = 0.0) -> np.ndarray:
    """A surface (RINGS, AROUND, 3) through rising sections: (z, centre x, radius x, radius y)."""
    rows = np.asarray(sections)
    steps = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    along = np.r_[0, steps.cumsum()] / steps.sum()
    z, centre, depth, width = PchipInterpolator(along, rows)(np.linspace(0, 1, RINGS)).T[..., None]
    bulge = 1 + squareness * np.sin(2 * _TURN) ** 2
    x, y = centre + depth * _COS * bulge, width * _SIN * bulge
    return np.stack([x, y, np.broadcast_to(z, x.shape)], axis=-1)


def blob(centre: Sequence[float], radii: Sequence[float], squareness: float = 0.0) -> np.ndarray:
    """An ellipsoid, or with `squareness` up to 0.3 a rounded box."""
    rise = np.linspace(-np.pi / 2, np.pi / 2, RINGS)[:, None]
    x, y, z = np.broadcast_arrays(np.cos(rise) * _COS, np.cos(rise) * _SIN, np.sin(rise))
    bulge = 1 + squareness * (1 - x**4 - y**4 - z**4) * 2
    return np.stack([x, y, z], axis=-1) * bulge[..., None] * radii + centre


def hoop(centre: Sequence[float], radius: float, thickness: float) -> np.ndarray:
    """A wheel's rim, on an axle along y."""
    angle = np.linspace(-np.pi, np.pi, RINGS)[:, None]
    reach = radius + thickness * _COS
    x, y, z = np.broadcast_arrays(reach * np.cos(angle), thickness * _SIN, reach * np.sin(angle))
    return np.stack([x, y, z], axis=-1) + centre


def bend(joints: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Limbs (n, RINGS, AROUND, 3) through three joints each (n, 3, 3), with radii (n, RINGS)."""
    along = np.linspace(-1, 1, RINGS)
    rounded = np.hypot(along, 0.08) / np.hypot(1, 0.08)
    weights = np.stack([(rounded - along) / 2, 1 - rounded, (rounded + along) / 2], axis=1)
    centres = weights @ joints
    tangent = normalise(np.gradient(centres, axis=1))
    side = normalise([0, 1, 0] - tangent * tangent[..., 1:2])
    front = np.cross(side, tangent)
    ring = front[:, :, None] * _COS[:, None] + side[:, :, None] * _SIN[:, None]
    return centres[:, :, None] + ring * radii[..., None, None]


def rotation(yaw: float = 0.0, pitch: float = 0.0) -> np.ndarray:
    """Multiply points by this, from the right, to tip them forward and then turn them left."""
    cos, sin = np.cos([yaw, pitch]), np.sin([yaw, pitch])
    tip = np.array([[cos[1], 0, -sin[1]], [0, 1, 0], [sin[1], 0, cos[1]]])
    return tip @ np.array([[cos[0], sin[0], 0], [-sin[0], cos[0], 0], [0, 0, 1]])


def normalise(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-12)


def locate_texels(surface: np.ndarray) -> np.ndarray:
    """x, y and z of each point of a surface's texture, so that it can be painted by place."""
    return np.moveaxis(cv2.resize(surface, (TEXTURE_SIZE, TEXTURE_SIZE)), -1, 0)


def mottle(
    rng: np.random.Generator, shape: tuple[int, ...], cells: tuple[int, int], strength: float
) -> np.ndarray:
    """Smooth random brightness (rows, columns, 1) around 1, with so many cells down and across."""
    coarse = rng.standard_normal(cells, np.float32)
    smooth = cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    return 1 + strength * smooth[..., None]
