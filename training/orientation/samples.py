"""One training picture and what is known of it, as the steps hand it on."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass
class Landmarks:
    """The teacher's readings of one picture, the second of them from its mirror image."""

    pixels: np.ndarray  # (readings, 33, 2)
    metres: np.ndarray  # (readings, 33, 3): x to the right, y down, z away from the camera
    presence: float
    visibility: np.ndarray  # (33,): the chance that each landmark is in view and not hidden


@dataclass
class Sample:
    """Places are in the image's pixels, and mean what they do in `Anatomy`. NaN is unknown."""

    source: str
    person: int
    image: np.ndarray  # RGB uint8
    box: np.ndarray | None  # None for a picture of a head alone
    body_deg: float = np.nan
    head_deg: float = np.nan
    head: np.ndarray | None = None
    mask: np.ndarray | None = None  # uint8, 255 on what stays when the background is changed
    pose: Landmarks | None = None
    time_s: float = np.nan
    present: float = 1.0
    seated: float = np.nan
    feet_seen: float = np.nan
    floor_point: np.ndarray = field(default_factory=lambda: np.full(2, np.nan))
    mouth: np.ndarray | None = None
    whole_box: np.ndarray | None = None  # hidden parts too
    others: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))  # their boxes


def save(samples: list[Sample], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(samples))


def load(path: Path) -> list[Sample]:
    return pickle.loads(path.read_bytes())
