"""One person's track: the sightings not yet released, and what is believed of them now."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackers.tracking import motion


class Sighting(NamedTuple):
    frame: int  # counts the frames pushed
    time_s: float
    row: int  # in that frame's Detections
    confidence: float
    box: np.ndarray
    edge_noise: np.ndarray
    estimate: motion.Estimate  # given this sighting and the earlier ones


@dataclass(eq=False)
class Track:
    serial: int  # tells tracks apart before they have an id
    sightings: list[Sighting]  # never empty: the last one stays when it has been released
    born_s: float
    id: int | None = None  # given when the first row is released
    confirmed: bool = False  # taken to be a person
    settled: bool = False  # old enough to have been compared with those who were lost
    lost: bool = False  # neither seen nor hidden, so without rows unless found again
    times_seen: int = 1
    times_trusted: int = 1
    coasted_s: float = 0.0  # how long they are thought to have kept moving since last seen
    exposed_s: float = 0.0  # how long since then they have been missing from plain view
    released: tuple[float, np.ndarray] | None = None  # time and box of the latest row

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]

    def add(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        self.times_seen += 1
        self.coasted_s = self.exposed_s = 0.0
        self.lost = False

    def compute_box(self, coasted_s: float) -> np.ndarray:
        return motion.to_boxes(motion.extrapolate(self.last.estimate.mean, coasted_s))
