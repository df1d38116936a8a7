"""One floor from the sources of finished runs."""

import logging
import math
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from analytics.cores import count_cores
from analytics.errors import RunError, SettingsError
from analytics.running.ahead import run_ahead
from analytics.running.floor_layout import (
    describe_alignment,
    gather_furniture,
    lay_grid,
    list_cameras,
)
from analytics.running.floor_reader import FloorReader, ReaderState
from analytics.running.floor_recorder import FloorRecorder
from analytics.running.jobs import leave_cores_to_the_networks, remove_old_rows
from analytics.running.realignment import place_by_people
from analytics.running.stored_cameras import StoredCamera, open_cameras
from analytics.running.used_settings import check_same_settings, describe_settings, recall_settings
from analytics.settings import Settings
from analytics.store.floor_info import FloorCamera, FloorInfo
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.status import State, Status, save_status
from analytics.store.writer import SourceWriter
from fformation.grouping.affinity import compute_checksum
from trackers.fusion.alignment import align
from trackers.fusion.results import Fused
from trackers.fusion.stretches import CameraStretch

log = logging.getLogger(__name__)

MOST_CAMERAS = 64  # every pair of them may have to be compared
STEPS_PER_COMMIT = 5  # a commit also saves the state, which costs a tenth of a step
SEAL_EVERY_S = 5.0  # of work, as a seal holds all its rows in memory
LONG_S = 900.0  # from this length, it pays to start a second process that fuses while this groups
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
    run = Run.create(out, ["sightings"])
    prune = partial(remove_old_rows, keep_days=settings.output.keep_days)
    with leave_cores_to_the_networks(), SourceWriter(run, info, SEAL_EVERY_S, prune) as writer:
        _realign(cameras, writer)
        for camera in cameras:
            camera.release()  # what the alignment read
        for note in writer.info.notes:
            log.info("%s", note)
        recorder = FloorRecorder(writer, settings.grouping)
        reader = FloorReader(cameras, settings.floor, recorder.checkpoint.reader)
        reader.place(recorder.floor.cameras)
        late = [line for line in info.inherited_shortfalls if line.endswith(_LATE)]
        late += [f"'{name}' {_LATE}" for name in reader.list_late_cameras()]
        shortfalls = _list_shortfalls(cameras) + sorted(set(late))
        writer.update_info(finished=False, inherited_shortfalls=shortfalls)

        ends_s = {c: s for c, s in zip(cameras, reader.list_ends_s(), strict=True) if s is not None}
        open_s = [s for camera, s in ends_s.items() if waits_for_all and not camera.info.finished]
        start_s, end_s = recorder.floor.grid.start_s, min(open_s, default=max(ends_s.values()))
        is_whole, doubts = not open_s, [camera.info.doubt for camera in cameras]
        read = partial(_read_all, reader, end_s, is_whole)
        is_long = end_s - reader.state.reached_s > LONG_S and count_cores() > 1
        with closing(run_ahead(read) if is_long else read()) as steps:
            for count, (batches, recorder.checkpoint.reader) in enumerate(steps, 1):
                recorder.push(batches)
                reached_s = min(recorder.checkpoint.reader.reached_s, end_s)
                on_progress(reached_s - start_s, end_s - start_s)
                if stop and stop.is_set():
                    is_whole = False
                    break
                if count % STEPS_PER_COMMIT == 0:
                    recorder.commit(doubts)
        if is_whole:
            recorder.flush()
        recorder.commit(doubts)
        writer.update_info(finished=is_whole)
        state: State = "finished" if is_whole else "stopped"
        time_s = min(recorder.checkpoint.reader.reached_s, end_s) - start_s
        save_status(writer.folder, Status(source=info.name, state=state, time_s=time_s))


def _realign(cameras: Sequence[StoredCamera], writer: SourceWriter) -> None:
    """Cameras that have gone on since may have new calibrations, and show their clocks' drift."""
    assert writer.info.floor is not None
    floor = writer.info.floor.model_copy(deep=True)
    for placed, camera in zip(floor.cameras, cameras, strict=True):
        placed.aligned_to_s = camera.span_s and camera.span_s[1]
    if floor != writer.info.floor:
        place_by_people(cameras, floor.cameras, math.inf)
        writer.update_info(floor=floor, notes=describe_alignment(cameras, floor))


def _read_all(
    reader: FloorReader, end_s: float, is_over: bool
) -> Generator[tuple[list[Fused], ReaderState]]:
    """Each step's people, and the state after it."""
    with leave_cores_to_the_networks():
        while reader.state.reached_s <= end_s:
            yield reader.step(end_s), reader.state
        if is_over:
            yield reader.flush(), reader.state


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
