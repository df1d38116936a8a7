"""What a box says about an upright body.

Each body is looked at in the vertical plane through it and the camera. There the box comes down to
the dip (the angle below level) of its head end and of its foot end, which leaves one unknown: how
far away it is. This holds for level and steep views, and wherever people lean in the picture.
"""

from dataclasses import dataclass

import numpy as np

from trackers.boxes import compute_intersection
from trackers.camera.model import Camera

WIDTH_PER_HEIGHT = 0.33  # a box's usual shape, over all directions and gaits
SEATED_PER_HEIGHT = 0.76
EDGE_MARGIN = 0.008  # of the picture's size: a box that ends this near the edge may be cut


@dataclass(frozen=True)
class Sightlines:
    """One row per box. Angles are radians."""

    heading: np.ndarray  # (n, 2): unit vectors along the floor, away from the camera
    head_dip: np.ndarray
    foot_dip: np.ndarray
    width: np.ndarray  # the angle across the body

    @property
    def toe_m(self) -> np.ndarray:
        """How far the box's foot end is in front of the body's centre."""
        return 0.18 + 0.04 * np.sin(self.foot_dip) ** 30

    @property
    def crown_m(self) -> np.ndarray:
        """How far its head end is behind the centre: from above, that end is a shoulder."""
        return 0.07 * np.sin(self.head_dip) ** 2 + 0.15 * np.sin(self.head_dip) ** 20


def compute_sightlines(camera: Camera, boxes: np.ndarray) -> Sightlines:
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
    return Sightlines(
        heading,
        head_dip=np.arctan2(-head[:, 2], (head[:, :2] * heading).sum(1)),
        foot_dip=np.arctan2(-foot[:, 2], (foot[:, :2] * heading).sum(1)),
        width=np.linalg.norm(left - right, axis=1),
    )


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
