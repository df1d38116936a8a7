"""How firmly each camera's track is tied to a trail.

A camera's tracker knows clothes and sees every frame, so its ids are evidence. How much depends on
the camera: in a dense crowd at four frames a second, a track is on someone else within seconds.
"""

from dataclasses import dataclass, field

import numpy as np

from trackers.fusion.columns import Columns, column, look_up
from trackers.fusion.sightings import Sightings

VOUCHED_S = 2.0  # a track seen this long together with another camera's is no false box
# How long tracks stay on one person, until a camera shows otherwise, and that guess's weight.
USUAL_LIFE_S, USUAL_SLIPS = 120.0, 0.1
SLIP_MEMORY_S = 1000.0  # of tracks followed: several lives, and short enough to notice a crowd
# The log odds of a bond, for each e-fold by which tracks outlive this. Chosen on CMC2, whose tracks
# slip every few seconds, and the EPFL terrace, whose tracks slip every few minutes.
BOND_ODDS, SHORTEST_LIFE_S = 3.5, 10.0
OVERLAP_LOSS = 0.5  # the share of a bond that is lost behind another box
SETTLED_S = 1.5  # a track that leaves a trail sooner had not slipped: it had been misplaced


@dataclass(frozen=True)
class Bonds(Columns):
    """One row for each sighting of a tick."""

    key: np.ndarray = column(int)
    trail: np.ndarray = column(int)  # 0 for none
    odds: np.ndarray = column()  # the log odds of staying on it
    shared_s: np.ndarray = column()  # for which other cameras have seen that trail too
    strain: np.ndarray = column()  # how far, and for how long, it has kept missing that trail

    def carry_to(self, sightings: Sightings, strongest: np.ndarray) -> "Bonds":
        rows = look_up(sightings.key, self.key, np.arange(len(self)), -1)
        rows[~sightings.tracked] = -1
        trail, odds, shared_s, strain = (
            np.append(values, 0)[rows]
            for values in (self.trail, self.odds, self.shared_s, self.strain)
        )
        return Bonds(sightings.key, trail, np.minimum(odds, strongest), shared_s, strain)

    def renew(
        self,
        trails: np.ndarray,
        gains: np.ndarray,
        strongest: np.ndarray,
        shared_s: np.ndarray,
        strains: np.ndarray,
    ) -> "Bonds":
        """A bond grows while its trail fits best, and wears away while another fits better."""
        stays = trails == self.trail
        odds = (stays * self.odds + gains).clip(0, strongest)
        strain = (stays * self.strain + strains).clip(0)
        return Bonds(self.key, trails, odds, stays * self.shared_s + shared_s, strain)


@dataclass
class Reliability:
    """For each camera: how long others could check its tracks, and how often they slipped."""

    checked_s: np.ndarray = field(default_factory=lambda: np.zeros(0))
    slips: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def limit_bonds(self, sightings: Sightings) -> np.ndarray:
        if (more := sightings.camera.max(initial=0) + 1 - len(self.slips)) > 0:
            self.checked_s, self.slips = np.pad([self.checked_s, self.slips], [(0, 0), (0, more)])
        return self.odds[sightings.camera] * (1 - OVERLAP_LOSS * sightings.overlap)

    @property
    def odds(self) -> np.ndarray:
        """For each camera: the log odds that a track is still on the same person."""
        life_s = (self.checked_s + USUAL_LIFE_S * USUAL_SLIPS) / (self.slips + USUAL_SLIPS)
        return BOND_ODDS * np.log(life_s.clip(SHORTEST_LIFE_S, USUAL_LIFE_S) / SHORTEST_LIFE_S)

    def learn(self, cameras: np.ndarray, before: Bonds, after: Bonds) -> None:
        count = len(self.slips)
        has_slipped = (before.shared_s >= SETTLED_S) & (before.trail != after.trail)
        checked_s = np.bincount(cameras, (after.shared_s - before.shared_s).clip(0), count)
        kept = np.exp(-checked_s / SLIP_MEMORY_S)
        self.checked_s = kept * self.checked_s + checked_s
        self.slips = kept * self.slips + np.bincount(
            cameras, has_slipped & (after.trail > 0), count
        )
