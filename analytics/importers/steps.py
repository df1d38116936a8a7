"""How people move from each of their rows to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Steps:
    before: np.ndarray  # rows; by person, then in order of time
    after: np.ndarray
    seconds: np.ndarray
    metres: np.ndarray

    @classmethod
    def between(cls, ids: np.ndarray, moments: np.ndarray, positions: np.ndarray) -> Self:
        """Rows with no position are stepped over."""
        rows = np.lexsort((moments, ids))
        rows = rows[np.isfinite(positions[rows]).all(axis=1)]
        is_same = np.diff(ids[rows]) == 0
        before, after = rows[:-1][is_same], rows[1:][is_same]
        metres = np.linalg.norm(positions[after] - positions[before], axis=1)
        return cls(before, after, moments[after] - moments[before], metres)
