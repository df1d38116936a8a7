"""One training picture and what is known of it, as the steps hand it on."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass
class Pose:
    """The teacher's readings of one picture, the second of them from its mirror image."""

    pixels: np.ndarray  # (readings, 33, 2)
    metres: np.ndarray  # (readings, 33, 3): x to the right, y down, z away from the camera
    presence: float
    visibility: np.ndarray  # (33,): the chance that each landmark is in view and not hidden


@dataclass
class Sample:
    source: str
    person: int
    image: np.ndarray  # RGB uint8
    box: np.ndarray | None  # None for a picture of a head alone
    body_deg: float = np.nan
    head_deg: float = np.nan
    head_box: np.ndarray | None = None
    mask: np.ndarray | None = None  # uint8, 255 on the person
    pose: Pose | None = None
    time_s: float = np.nan


def save(samples: list[Sample], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(samples))


def load(path: Path) -> list[Sample]:
    return pickle.loads(path.read_bytes())
