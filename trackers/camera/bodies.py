"""What a box, and the head in it, say about an upright body.

Each body is looked at in the vertical plane through it and the camera. There the box comes down to
the dip (the angle below level) of its head end and of its foot end, which leaves one unknown: how
far away it is. This holds for level and steep views, and wherever people lean in the picture.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackers.boxes import compute_intersection
from trackers.camera.model import Camera

WIDTH_PER_HEIGHT = 0.33  # a box's usual shape, over all directions and gaits
SEATED_PER_HEIGHT = 0.755  # the crown on a 0.45 m seat, slightly bowed
HEAD_M = 0.24  # from chin to crown: what Detections.cues give the size of
HEAD_SIZE_SPREAD = 0.11  # as a share: between people, and the network's error
HEAD_HEADING = 0.7  # the head's share in the heading; arms, legs and bags pull the box aside
EDGE_MARGIN = 0.008  # of the picture's size: a box that ends this near the edge may be cut


@dataclass(frozen=True)
class Sightlines:
    """One row per box. Angles are radians."""

    heading: np.ndarray  # (n, 2): unit vectors along the floor, away from the camera
    head_dip: np.ndarray
    foot_dip: np.ndarray
    width: np.ndarray  # the angle across the body
    head_angle: np.ndarray  # across the head. Where it is known, `head_dip` is of the head's centre

    @property
    def below_crown_m(self) -> np.ndarray:
        return np.where(np.isnan(self.head_angle), 0, HEAD_M / 2)

    @property
    def toe_m(self) -> np.ndarray:
        """How far the box's foot end is in front of the body's centre."""
        return 0.18 + 0.04 * np.sin(self.foot_dip) ** 30

    @property
    def crown_m(self) -> np.ndarray:
        """How far its head end is behind the centre: from above, that end is a shoulder."""
        sin = np.sin(self.head_dip)
        return np.isnan(self.head_angle) * (0.07 * sin**2 + 0.15 * sin**20)

    def measure_builds(self, above_m: float) -> np.ndarray:
        """Rows of (height_m, width as a share of it, head_m), if each foot end is on the floor."""
        distance = above_m / np.tan(self.foot_dip.clip(1e-3)) + self.toe_m
        drop = (distance + self.crown_m) * np.tan(self.head_dip)
        height = above_m - drop + self.below_crown_m
        width = self.width * np.hypot(distance, above_m - height / 2)
        head_m = self.head_angle * np.hypot(distance, drop)
        return np.column_stack([height, width / height.clip(0.1), head_m])


class HeadSightlines(NamedTuple):
    heading: np.ndarray
    dip: np.ndarray
    angle: np.ndarray


def compute_head_sightlines(camera: Camera, heads: np.ndarray) -> HeadSightlines:
    """`heads` are rows of (u, v, size). Where a lens stretches a head, its size is the mean."""
    steps = np.array([[0, 0], [0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])[:, None] * heads[:, 2:]
    centre, right, left, down, up = camera.to_rays(heads[:, :2] + steps)
    level = np.hypot(centre[:, 0], centre[:, 1]) + 1e-9
    across, along = right - left, down - up
    squared_area = (across**2).sum(1) * (along**2).sum(1) - (across * along).sum(1) ** 2
    dip = np.arctan2(-centre[:, 2], level)
    return HeadSightlines(centre[:, :2] / level[:, None], dip, squared_area**0.25)


def compute_sightlines(
    camera: Camera, boxes: np.ndarray, heads: np.ndarray | None = None
) -> Sightlines:
    """A head, where it is known, stands in for the box's top, which may be a raised hand."""
    sizes = boxes[:, 2:]
    centres = boxes[:, :2] + sizes / 2
    rays = camera.to_rays(centres)
    level = np.hypot(rays[:, 0], rays[:, 1]) + 1e-9
    heading = rays[:, :2] / level[:, None]
    up = camera.project_rays(rays + np.array([0, 0, 1e-3])) - camera.project_rays(rays)
    up = np.nan_to_num(up) + np.array([0, -1e-9])
    up /= np.hypot(up[:, :1], up[:, 1:])

    # A body is a rod with round ends, measured along the box's side that it is most parallel to.
    rows, side = np.arange(len(boxes)), np.abs(up).argmax(1)
    along, across = np.abs(up[rows, side]), np.abs(up[rows, 1 - side])
    roundness = 0.3 / (0.3 + 1.5 * level)
    length = sizes[rows, side] / (along + (1 - along) * roundness)
    lean = (1 - roundness) * length * across
    width = np.maximum(sizes[rows, 1 - side] - lean**2 / (lean + 0.5 * length), 0.1 * length)

    reach, span = up * length[:, None] / 2, up[:, ::-1] * [1, -1] * width[:, None] / 2
    head, foot, left, right = camera.to_rays(centres + np.stack([reach, -reach, span, -span]))
    head_dip = np.arctan2(-head[:, 2], (head[:, :2] * heading).sum(1))
    foot_dip = np.arctan2(-foot[:, 2], (foot[:, :2] * heading).sum(1))
    head_angle = np.full(len(boxes), np.nan)
    if heads is not None and (known := np.isfinite(heads).all(1)).any():
        towards, head_dip[known], head_angle[known] = compute_head_sightlines(camera, heads[known])
        mixed = HEAD_HEADING * towards + (1 - HEAD_HEADING) * heading[known]
        heading[known] = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
    return Sightlines(heading, head_dip, foot_dip, np.linalg.norm(left - right, axis=1), head_angle)


def find_cut_edges(boxes: np.ndarray, picture_size: tuple[int, int]) -> np.ndarray:
    """Whether each box ends at the picture's edge (n, 4): left, top, right, bottom."""
    corners = np.hstack([boxes[:, :2], picture_size - boxes[:, :2] - boxes[:, 2:]])
    return corners < EDGE_MARGIN * np.tile(picture_size, 2) + 1


def find_covered_feet(boxes: np.ndarray) -> np.ndarray:
    """Whether somebody nearer stands in front of the lower end of each box."""
    ends = boxes + boxes[:, 3:] * [0, 0.9, 0, -0.8]
    covered = compute_intersection(ends, boxes) > 0.5 * ends[:, 2:].prod(1)[:, None]
    bottoms = boxes[:, 1] + boxes[:, 3]
    return (covered & (bottoms > bottoms[:, None])).any(1)
