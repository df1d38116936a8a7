"""One person's track: the sightings not yet released, and what is believed of them now."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import hypot
from typing import NamedTuple

import numpy as np

from trackers.tracking import motion

CONFIRM_SIGHTINGS = 3
CONFIRM_S = 0.3
WALK = 0.75  # body heights from where they were first seen
FIRST_CREDIT_S = 5.0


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
    origin: np.ndarray  # the centre of the first box
    id: int = 0  # none until the track has been compared with those who went unseen
    times_trusted: int = 1
    lost: bool = False  # neither seen nor hidden, so without rows unless found again
    went_out: bool = False  # lost at the picture's edge
    succeeded: bool = False  # they came back, and a later track has their id
    coasted_s: float = 0.0  # how long they are thought to have kept moving since last seen
    exposed_s: float = 0.0  # how long since then they have been missing from plain view
    walked: bool = False
    credit_s: float = FIRST_CREDIT_S  # how much longer they may keep still and count as alive
    released: tuple[float, np.ndarray] | None = None  # time and box of the latest row

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]

    @property
    def confirmed(self) -> bool:
        lasted_s = self.last.time_s - self.born_s
        return self.times_trusted >= CONFIRM_SIGHTINGS and lasted_s >= CONFIRM_S

    @property
    def speed(self) -> float:
        """When last seen, in body heights a second."""
        mean = self.last.estimate.mean
        return hypot(mean[4], mean[5]) / mean[3]

    @property
    def lifeless(self) -> bool:
        return not self.walked and self.credit_s <= 0

    def add(self, sighting: Sighting) -> None:
        """Runs the filter on a later sighting, whose own estimate is replaced."""
        expected = motion.predict(self.last.estimate, sighting.time_s - self.last.time_s)
        estimate = motion.update(expected, sighting.box, sighting.edge_noise)
        self.sightings.append(sighting._replace(estimate=estimate))
        self.coasted_s = self.exposed_s = 0.0
        self.lost = self.went_out = False
        if not self.walked:
            self.walked = np.hypot(*estimate.mean[:2] - self.origin) > WALK * estimate.mean[3]

    def absorb(self, later: "Track") -> None:
        for sighting in later.sightings:
            self.add(sighting)
        self.times_trusted += later.times_trusted
        self.lost, self.coasted_s, self.exposed_s = later.lost, later.coasted_s, later.exposed_s
        self.went_out = later.went_out

    def split(self, time_s: float) -> tuple[list[Sighting], list[Sighting]]:
        """The sightings before that time, and the rest."""
        index = bisect_left(self.sightings, time_s, key=lambda sighting: sighting.time_s)
        return self.sightings[:index], self.sightings[index:]

    def exchange(self, other: "Track", from_s: float) -> None:
        """Each takes over the other's sightings from that time on."""
        for track, later in (self, other), (other, replace(self)):
            track.sightings = track.split(from_s)[0]
            for sighting in later.split(from_s)[1]:
                track.add(sighting)
            track.lost, track.went_out = later.lost, later.went_out
            track.coasted_s, track.exposed_s = later.coasted_s, later.exposed_s

    def compute_box(self, coasted_s: float) -> np.ndarray:
        return motion.to_boxes(motion.extrapolate(self.last.estimate.mean, coasted_s))
