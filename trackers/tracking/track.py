"""One person's track: the sightings not yet released, and what is believed of them now."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from math import hypot
from typing import Self

import numpy as np

from trackers.boxes import HEAD_PX, SEATED, are_squat
from trackers.tracking import motion

STILL = 0.2  # body heights a second: about what a box's jitter amounts to
WALK = 0.75  # body heights from where they were first seen
# The network's opinions are averaged for this long, but not across a move of this many heights.
CUES_S, CUES_MOVE = 3.0, 0.25


@dataclass
class Observation:
    frame: int  # counts the frames pushed
    time_s: float
    row: int  # in that frame's Detections
    confidence: float
    box: np.ndarray  # of the whole body
    edge_noise: np.ndarray
    cues: np.ndarray  # a row of Detections.cues
    estimate: motion.Estimate  # given this sighting and the earlier ones


@dataclass
class Absence:
    """What has happened since the last sighting."""

    coasted_s: float = 0.0  # how long they are thought to have kept moving
    exposed_s: float = 0.0  # how long they have been missing from plain view
    hidden: bool = False  # they went behind someone
    lost: bool = False  # neither seen nor hidden, so without rows unless found again
    went_out: bool = False  # lost at the picture's edge
    replaced: bool = False  # they came back, and a later track has their id


@dataclass(eq=False)
class Track:
    number: int  # counts every track begun, with or without an id
    sightings: list[Observation]  # never empty: the last one stays when it has been released
    born_s: float
    origin: np.ndarray  # the centre of the first box
    proof: float = 0.0  # that this is a person: a trusted box adds one, a faint box less
    times_seen: int = 0
    times_trusted: int = 0
    times_plain: int = 0  # trusted by the detector alone, without the person network's word
    confirmed: bool = False  # not just a slip of the detector
    id: int = 0  # none until the track has been compared with those who went unseen
    absence: Absence = field(default_factory=Absence)
    walked: bool = False
    stirs: int = 0  # how often their pixels were seen to move
    frozen_s: float = 0.0  # how long they have been in clear view since the last stir
    lifeless: bool = False
    released: tuple[float, np.ndarray] | None = None  # the latest row's time, box and cues

    @property
    def last(self) -> Observation:
        return self.sightings[-1]

    @property
    def still(self) -> bool:
        *_, height, speed_x, speed_y = self.last.estimate.mean.tolist()
        return hypot(speed_x, speed_y) < STILL * height

    @property
    def faint(self) -> bool:
        """Only doubtful boxes speak for them so far."""
        return not (self.confirmed or self.times_trusted)

    @property
    def seated(self) -> bool:
        """By the network, or else by a box that is too squat for someone standing."""
        chance = self.last.cues[SEATED]
        return bool(are_squat(self.last.box) if np.isnan(chance) else chance > 0.5)

    def add(self, sighting: Observation) -> None:
        """Runs the filter on a later sighting, whose own estimate is replaced."""
        seconds = sighting.time_s - self.last.time_s
        estimate = motion.update(self.last.estimate, seconds, sighting.box, sighting.edge_noise)
        self.sightings.append(replace(sighting, estimate=estimate, cues=self._average(sighting)))
        self.absence = Absence()
        if not self.walked:
            self.walked = hypot(*estimate.mean[:2] - self.origin) > WALK * float(estimate.mean[3])
            self.lifeless &= not self.walked

    def _average(self, sighting: Observation) -> np.ndarray:
        """The cues with the head's size and the chances steadied by the earlier ones."""
        last, cues = self.last, sighting.cues.copy()
        seconds = sighting.time_s - last.time_s
        share = seconds / (seconds + min(sighting.time_s - self.born_s, CUES_S) + 1e-9)
        share += np.abs(sighting.box - last.box).max() / (CUES_MOVE * last.box[3])
        earlier = np.where(np.isnan(last.cues), cues, last.cues)
        cues[HEAD_PX:] += max(1 - share, 0) * (earlier - cues)[HEAD_PX:]
        return cues

    def split(self, time_s: float) -> tuple[list[Observation], list[Observation]]:
        """The sightings before that time, and the rest."""
        index = bisect_left(self.sightings, time_s, key=lambda sighting: sighting.time_s)
        return self.sightings[:index], self.sightings[index:]

    def forget(self, before_s: float) -> None:
        """Makes the track start no earlier than that, if it has been seen since."""
        self.sightings = self.split(before_s)[1] or [self.last]
        self.born_s = self.sightings[0].time_s

    def take_over(self, other: Self, from_s: float) -> None:
        """Replaces all that was seen from that time on with what the other track saw."""
        self.sightings = self.split(from_s)[0]
        for sighting in other.split(from_s)[1]:
            self.add(sighting)
        self.absence = other.absence

    def exchange(self, other: Self, from_s: float) -> None:
        before = replace(self)
        self.take_over(other, from_s)
        other.take_over(before, from_s)

    def compute_box(self, coasted_s: float) -> np.ndarray:
        return motion.to_boxes(motion.extrapolate(self.last.estimate.mean, coasted_s))
