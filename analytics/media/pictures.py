"""Reads users' still pictures."""

import zipfile
from pathlib import Path

import cv2
import numpy as np

from analytics.errors import InputError


def read_picture(file: Path | zipfile.Path) -> np.ndarray:
    """As RGB uint8."""
    # OpenCV's own reader fails on Windows paths that are not ASCII.
    content = np.frombuffer(file.read_bytes(), np.uint8)
    picture = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB) if content.size else None
    if picture is None:
        raise InputError(f"{file.name} is not a picture that can be read; use JPEG or PNG.")
    return picture
