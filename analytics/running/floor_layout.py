"""An alignment as a fused source records it, and in words."""

import math
import os
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from analytics.running.stored_cameras import StoredCamera
from analytics.store.floor_info import FloorCamera, FloorInfo, PlacedView
from trackers.camera import TableTop
from trackers.fusion.alignment import Aligned
from trackers.fusion.frames import FrameGrid
from trackers.fusion.poses import Pose, to_complex, to_pairs

SAME_TABLE_M = 0.6  # between the middles of two cameras' outlines of one table
SAME_START_S = 0.3  # cameras that were started together are found up to this far apart
NOTABLE_DRIFT_S = 0.2  # over a whole recording


def list_cameras(
    cameras: Sequence[StoredCamera], aligned: Sequence[Aligned], out: Path
) -> list[FloorCamera]:
    listed = [
        FloorCamera(
            name=camera.name,
            run=str(camera.run.path.resolve()),
            relative_run=_locate(camera.run.path, out),
            source=camera.info.name,
            origin=camera.info.origin,
            aligned_to_s=camera.span_s and camera.span_s[1],
        )
        for camera in cameras
    ]
    for one in aligned:
        listed[one.stretch.camera_number].views[one.stretch.calibration_id] = to_placed_view(one)
    return listed


def to_placed_view(aligned: Aligned) -> PlacedView:
    return PlacedView(
        view=aligned.view,
        is_surveyed=aligned.is_surveyed,
        through=aligned.through,
        miss_m=None if math.isnan(aligned.miss_m) else round(aligned.miss_m, 3),
    )


def lay_grid(
    cameras: Sequence[StoredCamera], placed: Sequence[FloorCamera], rows_per_s: float | None
) -> tuple[FrameGrid, datetime | None]:
    """In step with the first camera's frames, from the earliest start. Also that start's time."""
    starts = [
        (stored, pose, span_s[0])
        for stored, camera in zip(cameras, placed, strict=True)
        if camera.views and (span_s := stored.span_s)
        for pose in [camera.views[min(camera.views)].view.pose]
    ]
    fps, stride = starts[0][0].measure_rate()
    stride = max(stride, round(fps / (rows_per_s or fps)))
    starts_s = [float(pose.to_floor_s(own_s)) for _, pose, own_s in starts]
    lead_s = starts_s[0] - min(starts_s)
    start_s = starts_s[0] - round(lead_s * fps) / fps * (lead_s > SAME_START_S)
    started = (
        stored.info.started + timedelta(seconds=float(pose.to_camera_s(start_s)))
        for stored, pose, _ in starts
        if stored.info.started
    )
    return FrameGrid(start_s, fps, stride), next(started, None)


def gather_furniture(
    cameras: Sequence[StoredCamera], placed: Sequence[FloorCamera]
) -> dict[str, Any]:
    """The cameras' zones and tables on the shared floor, as fields of `SourceInfo`."""
    zones: dict[str, list] = {}
    tables: list[TableTop] = []
    for stored, camera in zip(cameras, placed, strict=True):
        moved = {known["id"] for known in stored.info.calibrations if known["after_move"]}
        if unmoved := camera.views.keys() - moved:
            pose = camera.views[max(unmoved)].view.pose
            zones = {name: _move(pose, zone) for name, zone in stored.info.zones.items()} | zones
        for table in map(TableTop.model_validate, stored.info.tables):
            if view := camera.views.get(table.calibration_id or min(camera.views, default=0)):
                tables.append(
                    TableTop(name=table.name, outline=_move(view.view.pose, table.outline))
                )
    kept: list[TableTop] = []
    for table in sorted(tables, key=lambda table: table.name is None):
        middles = (np.mean(other.outline, 0) - np.mean(table.outline, 0) for other in kept)
        if all(np.hypot(*apart) > SAME_TABLE_M for apart in middles):
            kept.append(table)
    return {"zones": zones, "tables": [table.model_dump(mode="json") for table in kept]}


def describe_alignment(cameras: Sequence[StoredCamera], floor: FloorInfo) -> list[str]:
    """A sentence or two for each camera and calibration."""
    lines = []
    for stored, camera in zip(cameras, floor.cameras, strict=True):
        known = {c["id"]: c["method"] for c in stored.info.calibrations} or dict.fromkeys(
            camera.views
        )
        for number, method in known.items():
            name = f"'{camera.name}'" + (f", calibration {number}" if len(known) > 1 else "")
            if placed := camera.views.get(number):
                sentences = _describe_view(placed, method, floor.grid, stored.span_s or (0, 0))
                lines.append(f"{name}: {' '.join(sentences)}")
            else:
                lines.append(f"{name} is left out: it shares too few walkers with the others.")
    return lines


def _describe_view(
    placed: PlacedView, method: str | None, grid: FrameGrid, span_s: tuple[float, float]
) -> list[str]:
    pose, camera = placed.view.pose, placed.view.camera
    if placed.is_surveyed:
        sentences = [f"its {'ground points' if method else 'positions'} are on the shared floor."]
    elif (pose.rotation_deg, pose.scale, pose.shift_m) == (0, 1, (0, 0)):
        sentences = ["its own floor is the shared one."]
    else:
        how = (
            f"the people that it shares with '{placed.through}'"
            if placed.through
            else "its picture"
        )
        sentences = [
            f"placed by {how}: {'mirrored, ' * pose.mirrored}"
            f"turned {pose.rotation_deg:.0f} degrees, scaled by {pose.scale:.2f} and "
            f"shifted by ({pose.shift_m[0]:.2f}, {pose.shift_m[1]:.2f}) m."
        ]
        if method == "ground_points" and placed.through:
            sentences.append("The tracks show that its ground points are in other coordinates.")
    if camera:
        sentences.append("It is at ({:.1f}, {:.1f}), {:.1f} m up.".format(*camera.position))
    start_s = float(pose.to_floor_s(span_s[0])) - grid.start_s
    sentences.append(f"It starts at {abs(start_s):.2f} s (frame {round(start_s * grid.fps)}).")
    if abs(pose.drift) * (span_s[1] - span_s[0]) > NOTABLE_DRIFT_S:
        verb = "loses" if pose.drift > 0 else "gains"
        sentences.append(f"Its clock {verb} {abs(pose.drift) * 3600:.1f} s an hour.")
    if placed.miss_m is not None:
        sentences.append(f"It puts a person {placed.miss_m:.2f} m from where others do (median).")
    return sentences


def _move(pose: Pose, outline: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(x, y) for x, y in to_pairs(pose.to_floor(to_complex(np.array(outline)))).tolist()]


def _locate(run: Path, out: Path) -> str:
    run, out = run.resolve(), out.resolve()
    # On Windows, no relative path leads to another drive.
    return Path(os.path.relpath(run, out) if run.anchor == out.anchor else run).as_posix()
