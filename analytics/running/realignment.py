"""Keeping cameras aligned as their runs grow: they calibrate themselves, are moved, and drift."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analytics.running.floor_layout import to_placed_view
from analytics.running.stored_cameras import StoredCamera
from analytics.store.floor_info import FloorCamera, PlacedView
from trackers.fusion.alignment import LONG_S, align_to, carry_over
from trackers.fusion.poses import Pose, View
from trackers.fusion.stretches import BLOCK_S, CameraStretch

SAME_PLACE_M = 0.5  # a view that is found again this near keeps its place, so nobody jumps


def place_known(cameras: Sequence[StoredCamera], placed: Sequence[FloorCamera]) -> None:
    """Adds to `placed` the views that need no people.

    Those are the first, better calibrations of a camera that has not moved, and ground points,
    which the settings declare to be of one floor.
    """
    stretches = [s for k, camera in enumerate(cameras) for s in camera.list_stretches(k, np.inf)]
    # Ground points make the floor, even if their camera is slow to start.
    has_survey = any(c.info.settings.get("camera", {}).get("ground_points") for c in cameras)
    for new in stretches:
        known = [(s, v) for s in stretches if (v := _get_view(placed, s))]
        if _get_view(placed, new) or new.started_s is None or new.camera is None:
            continue
        own = [(s, v) for s, v in known if s.camera_number == new.camera_number]
        pose = next(filter(None, (carry_over(s, v.view.pose, new) for s, v in own[::-1])), None)
        is_surveyed = new.is_surveyed and all(v.is_surveyed for s, v in own if s.is_surveyed)
        if not known and (new.is_surveyed or not has_survey):
            pose = Pose()
        elif not pose and new.is_surveyed and known and known[0][1].is_surveyed:
            first, view = known[0]
            pose = Pose(
                offset_s=float(view.view.pose.to_floor_s(new.started_s - (first.started_s or 0)))
            )
        if pose:
            view = PlacedView(view=View.place(new.camera, pose), is_surveyed=is_surveyed)
            placed[new.camera_number].views[new.calibration_id] = view


def place_by_people(
    cameras: Sequence[StoredCamera], placed: Sequence[FloorCamera], recent_s: float
) -> None:
    """Adds or corrects, in `placed`, each view that shared walkers with one that is, so lately."""
    left = [
        stretch
        for number, camera in enumerate(cameras)
        if (span_s := camera.span_s)
        for stretch in camera.list_stretches(number, span_s[1] - recent_s)
        if stretch.row_counts
    ]
    while roots := [(s, view) for s in left if (view := _get_view(placed, s))]:
        root, anchor = min(
            roots, key=lambda pair: (pair[1].through is not None, not pair[1].is_surveyed)
        )
        for one in align_to(root, left):
            left.remove(stretch := one.stretch)
            if stretch is root:
                continue
            pose = anchor.view.pose.after(one.view.pose)
            if stretch.to_s - stretch.from_s < LONG_S:  # which tells the offset now, and no drift
                offset_s = float(pose.to_floor_s(stretch.to_s)) - stretch.to_s
                pose = replace(pose, offset_s=offset_s, drift=0.0)
            is_surveyed = one.is_surveyed and anchor.is_surveyed
            if (old := _get_view(placed, stretch)) and _is_same_place(stretch, old.view.pose, pose):
                pose = replace(
                    old.view.pose, offset_s=pose.offset_s, drift=pose.drift, error_m=pose.error_m
                )
                is_surveyed = old.is_surveyed
            found = replace(one, view=View.place(stretch.camera, pose), is_surveyed=is_surveyed)
            placed[stretch.camera_number].views[stretch.calibration_id] = to_placed_view(found)


def _get_view(placed: Sequence[FloorCamera], stretch: CameraStretch) -> PlacedView | None:
    return placed[stretch.camera_number].views.get(stretch.calibration_id)


def _is_same_place(stretch: CameraStretch, old: Pose, new: Pose) -> bool:
    [block] = stretch.list_busy_blocks(1)
    places = stretch.sample(block * BLOCK_S, (block + 1) * BLOCK_S).positions
    apart_m = np.abs(old.to_floor(places) - new.to_floor(places))
    return not (apart_m > SAME_PLACE_M).sum() > np.isfinite(apart_m).sum() / 2
