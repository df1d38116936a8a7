"""One floor from the sources of finished runs."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from analytics.errors import RunError, SettingsError
from analytics.running.floor_layout import (
    describe_alignment,
    gather_furniture,
    lay_grid,
    list_cameras,
)
from analytics.running.floor_recorder import FloorRecorder
from analytics.running.jobs import leave_cores_to_the_networks, remove_old_rows
from analytics.running.stored_cameras import StoredCamera, open_cameras
from analytics.running.used_settings import check_same_settings, describe_settings, recall_settings
from analytics.settings import Settings
from analytics.store.floor_info import FloorCamera, FloorInfo
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from fformation.grouping.affinity import compute_checksum
from trackers.fusion.alignment import align
from trackers.fusion.stretches import CameraStretch

log = logging.getLogger(__name__)

MOST_CAMERAS = 64  # every pair of them may have to be compared
STEPS_PER_COMMIT = 5
_LATE = (
    "got footage of times that were already fused, and the floor lacks it. `fformation fuse` on "
    "the cameras' run makes a floor with everything."
)
Progress = Callable[[float, float], object]  # seconds done, and in all


def fuse_runs(
    paths: Sequence[Path],
    out: Path,
    settings: Settings,
    on_progress: Progress = lambda done_s, all_s: None,
) -> Run:
    """Writes a new run, or carries on with one of the same cameras that was stopped."""
    cameras = open_cameras(paths)
    for camera in cameras:
        if out.resolve().is_relative_to(camera.run.path.resolve()):
            raise RunError(f"{out} is in a run that it is made from: choose another folder.")
    if not 2 <= len(cameras) <= MOST_CAMERAS:
        raise SettingsError(
            f"fusing takes the sources of 2 to {MOST_CAMERAS} cameras, and these runs hold "
            f"{len(cameras)}."
        )
    info = find_floor(cameras, out)
    if info is None or info.finished:
        Run.check_unused(out)
        info = describe_floor(cameras, align_all(cameras, out), settings)
    record_floor(cameras, out, info, settings, on_progress)
    return Run(out)


def find_floor(cameras: Sequence[StoredCamera], out: Path) -> SourceInfo | None:
    """The floor of these cameras that `out` already holds."""
    Run.check_usable(out)
    wanted = [(camera.run.path.resolve(), camera.info.name) for camera in cameras]
    for info in Run(out).sources():
        if info.floor and [(c.find_run(out), c.source) for c in info.floor.cameras] == wanted:
            return info
    return None


def align_all(
    cameras: Sequence[StoredCamera], out: Path, is_declared: bool = False
) -> list[FloorCamera]:
    stretches = [s for number, c in enumerate(cameras) for s in _list_stretches(c, number)]
    with leave_cores_to_the_networks():
        return list_cameras(cameras, align(stretches, is_declared), out)


def describe_floor(
    cameras: Sequence[StoredCamera], placed: list[FloorCamera], settings: Settings
) -> SourceInfo:
    grid, started = lay_grid(cameras, placed, settings.output.rows_per_s)
    floor, used = FloorInfo(grid=grid, cameras=placed), describe_settings(settings)
    furniture = gather_furniture(cameras, placed)
    # Only these sections bear on a floor.
    sections = "floor", "grouping", "output"
    zone = next(
        (z for c in cameras if (z := c.info.settings.get("recording", {}).get("time_zone"))), None
    )
    return SourceInfo(
        name=settings.floor.name,
        origin=", ".join(camera.name for camera in cameras),
        started=started,
        settings={name: used["settings"][name] for name in sections}
        | {"recording": {"time_zone": zone}},
        given_settings=[key for key in used["given_settings"] if key.startswith(sections)],
        models={"affinity": compute_checksum()},
        zones=furniture["zones"] | settings.camera.zones,
        tables=furniture["tables"],
        notes=describe_alignment(cameras, floor),
        floor=floor,
    )


def record_floor(
    cameras: Sequence[StoredCamera],
    out: Path,
    info: SourceInfo,
    settings: Settings,
    on_progress: Progress = lambda done_s, all_s: None,
    stop: threading.Event | None = None,
    waits_for_all: bool = False,
) -> None:
    """With `waits_for_all`, it goes no further than a camera that is not finished."""
    settings = recall_settings(info, settings)
    check_same_settings(info, settings)
    for note in info.notes:
        log.info("%s", note)
    run = Run.create(out, ["sightings"])
    prune = partial(remove_old_rows, keep_days=settings.output.keep_days)
    with leave_cores_to_the_networks(), SourceWriter(run, info, after_seal=prune) as writer:
        recorder = FloorRecorder(writer, cameras, settings)
        late = [line for line in info.inherited_shortfalls if line.endswith(_LATE)]
        late += [f"'{name}' {_LATE}" for name in recorder.list_late_cameras()]
        shortfalls = _list_shortfalls(cameras) + sorted(set(late))
        writer.update_info(finished=False, inherited_shortfalls=shortfalls)
        ends_s = [
            (c, end_s)
            for c, end_s in zip(cameras, recorder.list_ends_s(), strict=True)
            if end_s is not None
        ]
        open_s = [end_s for camera, end_s in ends_s if waits_for_all and not camera.info.finished]
        end_s, start_s = min(open_s, default=max(s for _, s in ends_s)), recorder.floor.grid.start_s
        steps = 0
        while recorder.reached_s <= end_s and not (stop and stop.is_set()):
            recorder.step(end_s)
            on_progress(min(recorder.reached_s, end_s) - start_s, end_s - start_s)
            if (steps := steps + 1) % STEPS_PER_COMMIT == 0:
                recorder.commit()
        if is_whole := not open_s and recorder.reached_s > end_s:
            recorder.flush()
        recorder.commit()
        writer.update_info(finished=is_whole)


def _list_stretches(camera: StoredCamera, number: int) -> list[CameraStretch]:
    if stretches := [stretch for stretch in camera.list_stretches(number) if stretch.row_counts]:
        return stretches
    info = camera.info
    if camera.span_s is None:
        reason = "has no frames with times. For a table of positions, give `groups` its --fps"
    elif info.picture_size and not info.calibrations:
        reason = "has no metres. Give it ground points with `fformation regroup --ground-points`"
    else:
        reason = "shows nobody, so it shares no people with the others. Give it a time with people"
    raise RunError(f"'{camera.name}' {reason}, or leave it out.")


def _list_shortfalls(cameras: Sequence[StoredCamera]) -> list[str]:
    lacks = {run: run.find_shortfalls() for run in {camera.run for camera in cameras}}
    return [
        f"In {camera.run.path.name}: {line}"
        for camera in cameras
        for line in lacks[camera.run][camera.info.name]
    ]
