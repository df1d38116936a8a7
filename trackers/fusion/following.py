"""A batch of ticks: what the cameras saw, the trails through it, and what that teaches of them."""

from collections.abc import Sequence

import numpy as np

from trackers.fusion.bonds import Bonds
from trackers.fusion.feeds import Feed
from trackers.fusion.footage import LONGEST_STEP_S
from trackers.fusion.frames import FrameGrid
from trackers.fusion.hindsight import Held
from trackers.fusion.identities import Links
from trackers.fusion.sightings import Sightings, take_sightings
from trackers.fusion.trails import Fixes, TrailState, follow
from trackers.fusion.votes import CameraTicks, count_votes


def follow_ticks(
    trails: TrailState, feeds: Sequence[Feed], held: Held, ticks: np.ndarray, grid: FrameGrid
) -> None:
    """Adds them to `held`."""
    watches, sightings = _look(feeds, ticks, grid.start_s + ticks * grid.step_s)
    bounds = np.searchsorted(sightings.tick, np.append(ticks, ticks[-1] + 1)).tolist()
    all_fixes, all_bonds, merges = [Fixes()], [Bonds()], []
    for tick, start, end in zip(ticks.tolist(), bounds, bounds[1:], strict=False):
        if start < end or len(trails.trails):
            fixes, merged = follow(trails, tick, grid.step_s, sightings[start:end])
            all_fixes.append(fixes)
            all_bonds.append(trails.bonds)
            merges += merged
    fixes, bonds = Fixes.join(all_fixes), Bonds.join(all_bonds)
    for merge in merges:
        merge.apply(sightings.tick, bonds.trail)
        merge.apply(fixes.tick, fixes.trail)
        held.merge(merge)

    rows, coverage = fixes.find(sightings.tick, bonds.trail), [feed.coverage for feed in feeds]
    votes = count_votes(fixes, sightings, rows, bonds.shared_s, watches, coverage, grid.step_s)
    links = Links(sightings.tick, bonds.key, bonds.trail, sightings.seen)
    held.add(fixes, votes, links[sightings.tracked])
    is_shared = sightings.seen & sightings.tracked & (rows >= 0)
    is_shared &= np.bincount(rows[is_shared], minlength=len(fixes) + 1)[rows] > 1
    for camera, feed in enumerate(feeds):
        if (own := is_shared & (sightings.camera == camera)).any():
            feed.warp = feed.warp.learn(sightings[own], fixes.points[rows[own]], grid.step_s)


def _look(
    feeds: Sequence[Feed], ticks: np.ndarray, times_s: np.ndarray
) -> tuple[list[CameraTicks], Sightings]:
    """Who was watching at these ticks, and what they saw, by tick and then by camera."""
    watches, parts = [], [Sightings()]
    for camera, feed in enumerate(feeds):
        footage = feed.footage.cut(times_s[0] - LONGEST_STEP_S, times_s[-1] + LONGEST_STEP_S)
        nearest = footage.find_nearest_frames(times_s)
        calibrations = np.append(footage.frames.calibration_id, -1)[nearest]
        for calibration_id, view in feed.views.items():
            if (is_up := calibrations == calibration_id).any():
                watches.append(CameraTicks(camera, view, ticks[is_up]))
                found = take_sightings(camera, view.camera, footage, ticks[is_up], times_s[is_up])
                parts.append(feed.warp.correct(found, view.pose.error_m))
    sightings = Sightings.join(parts)
    return watches, sightings[np.argsort(sightings.tick, kind="stable")]
