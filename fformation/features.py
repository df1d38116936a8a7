"""What any extractor reads from the people in a picture, and what the solver needs of it."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from fformation import directions

# An adult's head, from the chin to the top of the hair.
HEAD_M = 0.24


@dataclass(frozen=True)
class Anatomy:
    """Where each person's parts are in the picture, in pixels. NaN where it cannot be said.

    A head's size is what HEAD_M measures at its distance, from whichever side it is seen, so it
    gives the distance. A child's is up to a sixth less. Errors are standard deviations.
    """

    presence: np.ndarray  # (n,): the chance that the box holds anyone
    boxes: np.ndarray  # (n, 4): corrected to what is seen of that person
    heads: np.ndarray  # (n, 3): the centre's u and v, and the size
    head_errors: np.ndarray  # (n, 3)
    seated: np.ndarray  # (n,): a chance
    feet_seen: np.ndarray  # (n,): the chance that the box ends at the feet
    floor_points: np.ndarray  # (n, 2): the floor under the hips, even if it is hidden
    floor_errors: np.ndarray  # (n, 2)

    @classmethod
    def unknown(cls, count: int) -> Self:
        shapes = (), (4,), (3,), (3,), (), (), (2,), (2,)
        return cls(*(np.full((count, *shape), np.nan) for shape in shapes))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))


@dataclass(frozen=True)
class Features:
    """One row per person. The last column of `body` and of `head` is the constant 1."""

    body: np.ndarray  # (n, d_body)
    head: np.ndarray  # (n, d_head)
    anatomy: Anatomy

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.body[rows], self.head[rows], self.anatomy[rows])

    def join(self, more: Self) -> Self:
        parts = zip(vars(self.anatomy).values(), vars(more.anatomy).values(), strict=True)
        body, head = np.vstack([self.body, more.body]), np.vstack([self.head, more.head])
        return type(self)(body, head, Anatomy(*map(np.concatenate, parts)))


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


@dataclass(frozen=True)
class Conversion:
    """One part's features, as a linear function of an earlier network's and a remainder."""

    matrix: np.ndarray  # (d, earlier d)
    rest_gram: np.ndarray  # the remainder's own labelled sums
    rest_targets: np.ndarray

    @classmethod
    def identity(cls, length: int) -> Self:
        return cls(np.eye(length), np.zeros((length, length)), np.zeros((directions.COUNT, length)))

    def convert(self, earlier: LabelledSums) -> LabelledSums:
        return LabelledSums(
            self.matrix @ earlier.gram @ self.matrix.T + self.rest_gram,
            earlier.targets @ self.matrix.T + self.rest_targets,
            earlier.count,
        )


class FeatureExtractor(Protocol):
    """Turns boxes in a picture into features, and knows the labelled sums that go with them."""

    body_sums: LabelledSums
    head_sums: LabelledSums
    checksum: str
    # The body's and the head's, by the checksum of the features that they replace.
    conversions: dict[str, tuple[Conversion, Conversion]]

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        """`image` is RGB uint8; `boxes` are (left, top, width, height) and may leave it."""
        ...
