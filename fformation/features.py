"""What the solver needs from any source of head and body features."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from fformation import directions


@dataclass(frozen=True)
class Features:
    """One row per person. The last column of each part is the constant 1."""

    body: np.ndarray  # (n, d_body)
    head: np.ndarray  # (n, d_head)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.body[rows], self.head[rows])


@dataclass(frozen=True)
class LabelledSums:
    """All that the solver keeps of one part's labelled pictures, as means over them."""

    gram: np.ndarray  # X̂X̂ᵀ / count, (d, d)
    targets: np.ndarray  # YX̂ᵀ / count, (directions.COUNT, d)
    count: float

    @classmethod
    def from_samples(cls, features: np.ndarray, view_deg: np.ndarray) -> Self:
        rows, count = features.astype(np.float64), len(features)
        return cls(rows.T @ rows / count, directions.encode(view_deg).T @ rows / count, count)


class FeatureExtractor(Protocol):
    """Turns boxes in a picture into features, and knows the labelled sums that go with them."""

    body_sums: LabelledSums
    head_sums: LabelledSums
    checksum: str

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        """`image` is RGB uint8; `boxes` are (left, top, width, height) and may leave it."""
        ...
