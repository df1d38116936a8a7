"""People and groups at one moment, as columns.

Positions are metres on the floor. A floor angle faces (cos, sin), in degrees. NaN is unknown.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class People:
    """Everyone present at one moment, one row each."""

    time_s: float
    ids: np.ndarray  # (n,) integers
    positions: np.ndarray  # (n, 2)
    body_deg: np.ndarray  # (n,)
    head_deg: np.ndarray  # (n,)
    body_confidence: np.ndarray  # (n,): the expected cosine of the angle's error, in [0, 1]
    head_confidence: np.ndarray  # (n,)
    seated: np.ndarray | None = None  # (n,): the probability that each is seated
    position_covariance: np.ndarray | None = None  # (n, 2, 2): of the position's error, in m²

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Group:
    """Two or more people at one moment. The id lasts while members come and go."""

    id: int
    kind: Literal["formation", "walking"]
    members: tuple[int, ...]
    centre: tuple[float, float]  # of the shared space
    confidence: float
