"""How large people look through one camera, learnt while they are seen whole."""

from dataclasses import dataclass, field

import numpy as np

SIGHTINGS_KEPT = 45  # some ten seconds: enough for a median, and soon rid of a wrong start
SIGHTINGS_TO_COUNT = 6  # before someone counts towards what is usual
PEOPLE_KEPT = 100  # so that what is usual follows the crowd
ADULT_SHARE = 0.85  # of a tall person's height
IMAGINED = 2  # usual measurements that are mixed in, so that the first real one cannot decide alone


@dataclass
class Build:
    """One person's measurements, as rows of (height_m, width as a share of it, head_m)."""

    usual: np.ndarray  # their medians
    rows: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))

    @property
    def novelty(self) -> float:
        """The share of a stranger's doubt about these sizes that remains."""
        return (1 + min(len(self.rows), 20) / 4) ** -0.5


@dataclass
class Builds:
    """What is usual here, which stands in for anyone not yet measured."""

    usual: np.ndarray  # as a row of a Build; assumed, to begin with
    people: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))

    @property
    def height_m(self) -> float:
        return float(self.usual[0])

    def expect(self, build: Build | None) -> np.ndarray:
        return self.usual if build is None or not len(build.rows) else build.usual

    def learn(self, build: Build, row: np.ndarray) -> None:
        row = np.where(np.isnan(row), self.usual, row)
        build.rows = np.vstack([build.rows[1 - SIGHTINGS_KEPT :], row])
        build.usual = np.median(np.vstack([build.rows, *[self.usual] * IMAGINED]), axis=0)
        if len(build.rows) == SIGHTINGS_TO_COUNT:
            earlier = (
                self.people[1 - PEOPLE_KEPT :] if len(self.people) else [self.usual] * IMAGINED
            )
            self.people = np.vstack([earlier, np.median(build.rows, axis=0)])
            tall_m = np.quantile(self.people[:, 0], 0.75, method="higher")
            self.usual = np.median(self.people[self.people[:, 0] > ADULT_SHARE * tall_m], axis=0)
