"""The picture that is marked on."""

from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.media.pictures import read_picture
from analytics.media.video import VideoFile

STILLS = 7  # odd, for a median; someone must be in four of them to stay
STILLS_APART_S = 1.5  # in which a walker leaves their own outline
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
