"""The postures in which a box may show someone, and each person's label over time."""

from dataclasses import dataclass, field
from math import expm1, isnan

import numpy as np

from trackers.boxes import FEET_SEEN, SEATED, Tracks
from trackers.camera.bodies import SEATED_PER_HEIGHT

# A column for each posture. Lengths are shares of an adult's height. "Short" is a child, or anyone
# whose height was misjudged. A wheelchair user is seated and whole. Measured on rendered rooms.
#                       standing      seated        short
#                       whole hidden  whole hidden  whole hidden
IS_SEATED = np.array([0, 0, 1, 1, 0, 0], bool)
IS_SHORT = np.array([0, 0, 0, 0, 1, 1], bool)
LEGS_HIDDEN = np.array([0, 1, 0, 1, 0, 1], bool)
TOP = np.array([1.0, 1.0, SEATED_PER_HEIGHT, SEATED_PER_HEIGHT, 0.85, 0.7])
TOP_SPREAD = np.array([0.0, 0.01, 0.05, 0.05, 0.25, 0.12])
BOTTOM = np.array([0.0, 0.4, 0.0, 0.27, 0.0, 0.25])  # where the box ends
BOTTOM_SPREAD = np.array([0.0, 0.17, 0.12, 0.15, 0.0, 0.14])
WIDTH = np.array([1.0, 0.9, 1.2, 1.05, 1.0, 0.7])  # against someone standing
WIDTH_SPREAD = np.array([0.22, 0.22, 0.28, 0.24, 0.22, 0.22])
HEAD_SIZE = np.array([1.0, 1.0, 1.0, 1.0, 0.92, 0.88])
USUAL = np.array([0.765, 0.11, 0.02, 0.04, 0.06, 0.005])  # before anything is known
# From its box alone, someone seated is much like someone standing further off with hidden legs.
# But where several keep still with such boxes, it is a room with seats: the odds grow with
# the square of their number, up to this.
MOST_SEATED_ODDS = 25.0

# The network is never believed beyond this, so that the geometry can overrule it. A chair's legs
# in the box look much like feet.
SUREST_POSTURE, SUREST_FEET, SUREST_SEATED_FEET = 0.97, 0.9, 0.7
LABEL_S = 1.0  # over which the chance of being seated is averaged
LABEL_CHANCE = 0.7  # needed to give a label, or to change one
FORGET_S = 60.0  # after someone was last seen


def compute_usual(cues: np.ndarray, is_partial: np.ndarray) -> np.ndarray:
    """Each posture's chance (n, postures) for a newcomer, among these people."""
    odds = np.minimum(1 + (is_partial.sum() - is_partial) ** 2, MOST_SEATED_ODDS)
    usual = USUAL * np.where(IS_SEATED & np.isnan(cues[:, [SEATED]]), odds[:, None], 1)
    return usual / usual.sum(1, keepdims=True)


def weigh_cues(cues: np.ndarray) -> np.ndarray:
    """By what factor (n, postures) the network's opinion changes each posture's chance."""
    seated = cues[:, [SEATED]].clip(1 - SUREST_POSTURE, SUREST_POSTURE)
    usual = USUAL[IS_SEATED].sum()
    by_posture = np.where(IS_SEATED, seated / usual, (1 - seated) / (1 - usual))
    surest = np.where(IS_SEATED, SUREST_SEATED_FEET, SUREST_FEET)
    feet = cues[:, [FEET_SEEN]].clip(1 - surest, surest)
    by_feet = np.where(LEGS_HIDDEN, 1 - feet, feet)
    return np.nan_to_num(by_posture, nan=1.0) * np.nan_to_num(by_feet, nan=1.0)


@dataclass
class Label:
    time_s: float
    chance: float
    seated: float = np.nan


@dataclass
class PostureLabels:
    """Turns each frame's chance of being seated into labels that do not flicker."""

    people: dict[int, Label] = field(default_factory=dict)

    def update(self, tracks: Tracks, seated: np.ndarray) -> np.ndarray:
        """1 for seated, 0 for standing, or NaN where nothing has spoken for either."""
        now, postures = tracks.time_s, np.full(len(tracks), np.nan)
        if len(self.people) > len(tracks):
            self.people = {i: at for i, at in self.people.items() if now - at.time_s <= FORGET_S}
        for row, (person, chance) in enumerate(
            zip(tracks.ids.tolist(), seated.tolist(), strict=True)
        ):
            if isnan(chance):
                continue
            label = self.people.setdefault(person, Label(now, chance))
            label.chance += (label.chance - chance) * expm1((label.time_s - now) / LABEL_S)
            label.time_s = now
            if max(label.chance, 1 - label.chance) >= LABEL_CHANCE:
                label.seated = float(label.chance > 0.5)
            postures[row] = label.seated
        return postures
