"""Decides whether a young track is someone who went unseen earlier."""

from typing import NamedTuple, Protocol

import numpy as np

from trackers.tracking import association, motion
from trackers.tracking.track import Track

STRANGER = -4.0  # log density of a stranger's place, size and speed, in body heights
SLACK = np.array([0.1, 0.08, 0.08, 0.08, 0.15, 0.1])  # boxes are poor as people go and come
HIDDEN = 1.0  # someone known to be hidden is bound to come out
RETURN = -3.0  # the log odds of someone coming back from anywhere, before looks are compared
TOP_SPEED = 3.0  # metres a second
FLOOR_SLACK_M = 1.5


class Floor(Protocol):
    def to_floor(self, pixels: np.ndarray) -> np.ndarray: ...


class Link(NamedTuple):
    old: Track
    young: Track
    continuous: bool  # the way from one to the other is known well enough to give rows


def find_links(
    old: list[Track],
    young: list[Track],
    likeness: np.ndarray | float,
    return_s: float,
    floor: Floor | None,
) -> list[Link]:
    starts = np.array([_estimate_start(track) for track in young])
    gaps = np.array([[new.born_s - track.last.time_s for new in young] for track in old])
    paths = np.full(gaps.shape, -np.inf)
    for row, column in np.argwhere(gaps > 0):
        paths[row, column] = _weigh_path(old[row], starts[column], gaps[row, column])
    evidence = np.where((gaps > 1) & (gaps < return_s), np.maximum(paths, RETURN), paths)
    evidence = np.where(evidence >= RETURN, evidence + likeness, 0)
    if floor is not None:
        ends = np.array([track.last.estimate.mean for track in old])
        metres = np.linalg.norm(_locate(ends, floor)[:, None] - _locate(starts, floor), axis=2)
        evidence[metres > FLOOR_SLACK_M + TOP_SPEED * gaps] = 0
    return [
        Link(old[row], young[column], paths[row, column] > RETURN)
        for row, column in association.assign(evidence)
    ]


def _estimate_start(track: Track) -> np.ndarray:
    times = np.array([sighting.time_s for sighting in track.sightings])
    return motion.smooth(times, [sighting.estimate for sighting in track.sightings])[0]


def _weigh_path(track: Track, start: np.ndarray, gap_s: float) -> float:
    """They either kept going, or stayed behind whoever hid them."""
    evidence = _weigh_guess(motion.predict(track.last.estimate, gap_s), start)
    if not track.lost:
        waiting = motion.predict(track.last.estimate, min(gap_s, 2.0))
        place = motion.extrapolate(track.last.estimate.mean, min(gap_s, track.coasted_s))
        evidence = max(evidence, _weigh_guess(waiting._replace(mean=place), start)) + HIDDEN
    return evidence


def _weigh_guess(guess: motion.Estimate, start: np.ndarray) -> float:
    height = guess.mean[3]
    spread = guess.covariance / height**2 + np.diag(SLACK**2)
    error = (start - guess.mean) / height
    return association.compute_log_density(error[None, None], spread[None]).item() - STRANGER


def _locate(means: np.ndarray, floor: Floor) -> np.ndarray:
    return floor.to_floor(means[:, :2] + means[:, 2:4] * [0, 0.5])
