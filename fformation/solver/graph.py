"""The similarity graph of the manifold term, built on the stream."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from fformation.solver.sums import RunningSum

RESERVOIR_SIZE = 256
NEIGHBOURS = 3


@dataclass
class Reservoir:
    """A bounded sample of one part's past features, in which new ones find their neighbours."""

    rows: np.ndarray
    turn: int = 0

    def connect(self, features: np.ndarray, weights: np.ndarray, edges: RunningSum) -> None:
        """Add an edge from each of `features` to its nearest rows, then keep one of them."""
        if len(self.rows) > NEIGHBOURS:
            distances = cdist(features, self.rows, "sqeuclidean")
            nearest = np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
            # Close on the scale of the scene's own spread, whatever the kind of features.
            scale = self.rows.var(0).sum() + 1e-12
            closeness = np.exp(-np.take_along_axis(distances, nearest, 1) / scale)
            steps = (features[:, None] - self.rows[nearest]).reshape(-1, features.shape[1])
            edges.add(steps, steps, (weights[:, None] * closeness / NEIGHBOURS).ravel())
        kept = features[self.turn % len(features)]
        self.rows = np.vstack([self.rows[1 - RESERVOIR_SIZE :], kept], dtype=np.float32)
        self.turn += 1

    def clear(self) -> None:
        self.rows = self.rows[:0].copy()
