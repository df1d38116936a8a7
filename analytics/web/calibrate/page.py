"""Builds the page: one file that holds its picture and scripts, and loads nothing."""

import base64
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader

from analytics.errors import InputError
from analytics.media.pictures import read_picture
from analytics.media.video import VideoFile
from trackers.camera import CameraSettings, ground

STILLS = 7
STILLS_APART_S = 1.5
PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}


def take_backdrop(video: Path, start_s: float, pixel_aspect: float | None = None) -> np.ndarray:
    """The median of a few frames from `start_s` on, which removes people who walk through."""
    if video.suffix.lower() in PICTURE_SUFFIXES:
        return read_picture(video)
    stills: list[np.ndarray] = []
    last_s = None
    for frame in VideoFile(video, pixel_aspect=pixel_aspect).read():
        last_s = frame.time_s
        if last_s >= start_s + len(stills) * STILLS_APART_S:
            stills.append(frame.to_rgb())
        if len(stills) == STILLS:
            break
    if last_s is None:
        raise InputError(f"{video} has no frames.")
    if not stills:
        raise InputError(f"{video} ends at {last_s:.1f} s, before --at {start_s:g}.")
    return np.sort(stills, axis=0)[len(stills) // 2]


def build_page(picture: np.ndarray, title: str, settings: CameraSettings) -> str:
    """The page starts from what `settings` already holds."""
    size = picture.shape[1], picture.shape[0]
    _, jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
    camera = settings.scale_to(size).model_dump(exclude_defaults=True) | {"picture_size": size}
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("page.html").render(
        title=title,
        size=size,
        picture=base64.b64encode(jpeg.tobytes()).decode(),
        camera=camera,
        zones=list(settings.zones.items()),
        # The page refuses what a run would refuse.
        limits={
            "clickNoise": ground.CLICK_NOISE,
            "worstMiss": ground.WORST_MISS,
            "leastBreadth": ground.LEAST_BREADTH,
            "pointsForDistortion": ground.POINTS_FOR_DISTORTION,
            "mostSuspects": ground.MOST_SUSPECTS,
            "bendSpread": ground.LENS_SPREAD[-1],
        },
    )
