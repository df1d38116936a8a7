"""Single random people with known angles, to train and test orientation on."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from analytics.scenes.figure import BodyPose, Manner, pose_figure
from analytics.scenes.looks import invent_look
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.raster import cast_shadows, draw_figure, outline, photograph
from analytics.scenes.shapes import mottle, normalise
from analytics.scenes.truth import measure_heads

MARGIN = 0.25  # on every side, as a share of the person's longer side


@dataclass(frozen=True)
class Portrait:
    picture: np.ndarray
    box: np.ndarray  # left, top, width, height
    body_view_deg: float
    head_view_deg: float
    tilt_deg: float  # how steeply the camera looks down on the person
    seated: bool
    head: np.ndarray  # u, v and size in pixels
    opacity: np.ndarray  # of the person and their seat, from 0 to 255, for changing the background


def render_portrait(seed: int, size_px: int = 128) -> Portrait:
    """A person about `size_px` across their longer side: walking, standing or seated."""
    rng = np.random.default_rng([seed, 1])
    pose = _invent_pose(rng)
    figure = pose_figure(invent_look(int(rng.integers(2**62))), pose)
    tilt_deg = rng.uniform(0, 35) if rng.random() < 0.6 else rng.uniform(35, 70)
    camera, box = _frame(figure.surfaces[: figure.own_parts], tilt_deg, rng.uniform(3, 10), size_px)
    light = normalise(np.r_[rng.uniform(-0.9, 0.9, 2), 1])
    picture = cast_shadows(_invent_background(rng, camera.size), outline([figure]), camera, light)
    opacity = draw_figure(figure, camera, light).paste(picture)
    picture = photograph(picture, rng, rng.uniform(0.3, 0.9), int(rng.integers(1, 7)))
    body, head = camera.to_view_deg(np.zeros(2), np.array([pose.body_deg, pose.head_deg]))
    [head_place] = measure_heads([figure], camera)
    return Portrait(picture, box, body, head, tilt_deg, bool(pose.seated), head_place, opacity)


def _invent_pose(rng: np.random.Generator) -> BodyPose:
    body_deg = rng.uniform(0, 360)
    turn_deg = rng.uniform(-80, 80) if rng.random() < 0.7 else rng.normal(0, 10)
    action = rng.choice(["walking", "standing", "seated"], p=[0.35, 0.45, 0.2])
    left, right = rng.random(2) * (rng.random(2) < 0.4)
    return BodyPose(
        body_deg=body_deg,
        head_deg=body_deg + turn_deg,
        manner=Manner(nod_deg=rng.normal(4, 9), gesture=(left, right)),
        stride=rng.uniform(0.5, 1.1) if action == "walking" else rng.uniform(0, 0.15),
        phase=rng.uniform(0, 2 * np.pi),
        seated=bool(action == "seated"),
    )


def _frame(
    points: np.ndarray, tilt_deg: float, range_m: float, size_px: int
) -> tuple[Pinhole, np.ndarray]:
    """A camera zoomed in on the points, and their box in its picture."""
    tilt = np.radians(tilt_deg)
    height_m = points[..., 2].max() / 2 + range_m * np.sin(tilt)
    wide = Pinhole(height_m, tilt_deg, 90, range_m * np.cos(tilt), size=(2, 2))
    slopes = wide.project(points).reshape(-1, 3)[:, :2] - 1
    focal_px = size_px / np.ptp(slopes, axis=0).max()
    width, height = np.ceil(abs(slopes).max(0) * focal_px + MARGIN * size_px).astype(int).tolist()
    field_of_view_deg = np.degrees(2 * np.arctan(width / focal_px))
    camera = replace(wide, field_of_view_deg=field_of_view_deg, size=(2 * width, 2 * height))
    pixels = slopes * focal_px + (width, height)
    return camera, np.r_[pixels.min(0), np.ptp(pixels, axis=0)]


def _invent_background(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    def colour() -> list[float]:
        return (rng.uniform(40, 215) + rng.normal(0, 16, 3)).tolist()

    paint = np.full((size[1], size[0], 3), colour(), np.float32)
    for _ in range(rng.integers(0, 10)):
        start, end = (rng.uniform(-0.3, 1.3, (2, 2)) * size).astype(int).tolist()
        if rng.random() < 0.5:
            cv2.rectangle(paint, start, end, colour(), cv2.FILLED)
        else:
            cv2.line(paint, start, end, colour(), int(rng.integers(1, 6)))
    paint *= mottle(rng, paint.shape, (5, 4), 0.08) * mottle(rng, paint.shape, (50, 30), 0.03)
    return paint.clip(0, 255).astype(np.uint8)
