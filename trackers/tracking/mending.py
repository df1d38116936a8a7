"""Decides whether a young track is someone who went unseen earlier. Evidence is in log odds."""

from typing import NamedTuple, Protocol

import numpy as np

from trackers.tracking import association, motion
from trackers.tracking.track import Track

STRANGER = -4.0  # log density of a stranger's place, size and speed, in body heights
HIDDEN = 1.0  # someone known to be hidden is bound to come out
RETURN = -3.0  # someone comes back from anywhere, so that only their looks can tell

SLACK = np.array([0.1, 0.08, 0.08, 0.08, 0.15, 0.1])  # boxes are poor as people go and come
WAITING_DOUBT_S = 2.0  # of drift, for someone who waits behind another
BRIEF_S = 1.5  # too short to have been anywhere else
TOP_SPEED = 3.0  # metres a second
FLOOR_SLACK_M = 3.0  # a box that lacks the feet is metres off


class Floor(Protocol):
    def to_floor(self, pixels: np.ndarray) -> np.ndarray: ...


class Link(NamedTuple):
    old: Track
    young: Track
    continuous: bool  # the way from one to the other is known well enough to give rows


def find_links(
    old: list[Track], young: list[Track], likeness: np.ndarray, return_s: float, floor: Floor | None
) -> list[Link]:
    """`likeness` has a row for each old track, and is -inf where a link is out of the question."""
    starts = np.array([_estimate_start(track) for track in young])
    gaps = np.array([[new.born_s - track.last.time_s for new in young] for track in old])
    rows, columns = np.nonzero(np.isfinite(likeness))
    paths = np.full(gaps.shape, -np.inf)
    paths[rows, columns] = _weigh_paths(
        [old[r] for r in rows], starts[columns], gaps[rows, columns]
    )
    evidence = np.where((gaps > BRIEF_S) & (gaps < return_s), np.maximum(paths, RETURN), paths)
    evidence = np.where(evidence >= RETURN, evidence + likeness, 0)
    if floor is not None:
        ends = np.array([track.last.estimate.mean for track in old])
        metres = np.linalg.norm(_locate(ends, floor)[:, None] - _locate(starts, floor), axis=2)
        evidence[metres > FLOOR_SLACK_M + TOP_SPEED * gaps] = 0
    stayed = np.array([not track.absence.went_out for track in old])
    continuous = (gaps < BRIEF_S) | ((paths > RETURN) & stayed[:, None])
    return [Link(old[r], young[c], continuous[r, c]) for r, c in association.assign(evidence)]


def _estimate_start(track: Track) -> np.ndarray:
    times = np.array([sighting.time_s for sighting in track.sightings])
    return motion.smooth(times, [sighting.estimate for sighting in track.sightings])[0]


def _weigh_paths(tracks: list[Track], starts: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """They either kept going, or stayed behind whoever hid them."""
    ends = motion.stack([track.last.estimate for track in tracks])
    coasted_s = np.minimum(gaps, [track.absence.coasted_s for track in tracks])
    going = _weigh_guesses(motion.forecast(ends, gaps, gaps), starts)
    waiting = _weigh_guesses(
        motion.forecast(ends, coasted_s, gaps.clip(0, WAITING_DOUBT_S)), starts
    )
    hidden = [not track.absence.lost for track in tracks]
    return np.where(hidden, np.maximum(going, waiting) + HIDDEN, going)


def _weigh_guesses(guesses: motion.Estimate, starts: np.ndarray) -> np.ndarray:
    heights = guesses.mean[:, 3, None, None]
    spread = guesses.covariance / heights**2 + np.diag(SLACK**2)
    errors = (starts - guesses.mean)[:, None] / heights
    return motion.compute_log_density(errors, spread)[:, 0] - STRANGER


def _locate(means: np.ndarray, floor: Floor) -> np.ndarray:
    return floor.to_floor(means[:, :2] + means[:, 2:4] * [0, 0.5])
