"""A run from another tool's boxes, for those who may not keep the video."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from analytics.errors import InputError, RunError, SettingsError
from analytics.importers.boxes import BOX_SUFFIXES, BoxFormat
from analytics.importers.detections import StoredDetections, read_detections_file
from analytics.pipeline.boxes import BoxPipeline, BoxState
from analytics.pipeline.camera import describe_locator
from analytics.running.jobs import leave_cores_to_the_networks
from analytics.running.used_settings import check_same_settings, describe_settings, recall_settings
from analytics.settings import Settings
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.state import dump_state, load_state
from analytics.store.status import Status, save_status
from analytics.store.writer import FRAMES_PER_COMMIT, SourceWriter
from fformation.grouping.affinity import compute_checksum

log = logging.getLogger(__name__)

# Every frame gets a row, so a stray huge number would fill the disk. This is two days at 30 fps.
MOST_EMPTY_FRAMES = 5_000_000


def are_box_files(sources: Sequence[str]) -> bool:
    paths = list(map(Path, sources))
    return bool(paths) and all(p.suffix.lower() in BOX_SUFFIXES and p.is_file() for p in paths)


def run_box_files(
    files: Sequence[str],
    out: Path,
    settings: Settings,
    size: tuple[int, int] | None = None,
    duration_s: float | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Status]:
    """Each is a source, and is run when its end is asked for."""
    if settings.camera.ground_points and len(files) > 1:
        raise SettingsError("ground points are one camera's: run each file of boxes with its own.")
    return (run_boxes(Path(file), out, settings, size, duration_s, stop) for file in files)


def run_boxes(
    path: Path,
    out: Path,
    settings: Settings,
    size: tuple[int, int] | None = None,
    duration_s: float | None = None,
    stop: threading.Event | None = None,
) -> Status:
    """Carries on where `out` left off. `size` is the picture's, unless the settings give it."""
    Run.check_usable(out)
    known, file = Run(out).sources(), str(path.resolve())
    info = next((info for info in known if info.files == [file]), None)
    if info:
        settings = recall_settings(info, settings)
        check_same_settings(info, settings)
    size = size or (info and info.picture_size) or settings.camera.picture_size
    if not (fps := settings.recording.fps) or not size:
        raise SettingsError(
            f"{path.name} is not a video. If it is a file of boxes, give --fps and --picture-size "
            "WxH of their video. A table of positions goes to `fformation groups`."
        )
    found = read_detections_file(path, BoxFormat(size, person_class=settings.detector.person_class))
    frames = max(found.by_frame, default=-1) + 1
    if frames - len(found.by_frame) > MOST_EMPTY_FRAMES + 30 * len(found.by_frame):
        raise InputError(
            f"{path} reaches frame {frames:,} with boxes in only {len(found.by_frame):,}: its "
            "first column must count the video's frames from 1."
        )
    if info and (info.models["detector"], info.picture_size) != (found.checksum, size):
        raise RunError(
            f"'{info.name}' was begun with other boxes or another size: give another --out."
        )
    if twin := next((i for i in known if i.models.get("detector") == found.checksum), None):
        info = info or twin  # the same file, moved or copied
    if info and info.finished:
        log.info("'%s' is already finished, so skipped.", info.name)
        return Status(source=info.name, state="finished")
    trusted_score = settings.detector.trusted_score or found.trusted_score
    pipeline = BoxPipeline(settings, size, trusted_score)  # first, as it checks the ground points
    info = info or SourceInfo(
        name=_choose_name(path.resolve(), {info.name for info in known}),
        origin=file,
        files=[file],
        started=settings.recording.start_utc,
        picture_size=size,
        models={"detector": found.checksum, "affinity": compute_checksum()},
        trusted_score=trusted_score,
        notes=[*found.notes, "Boxes show no angles, so groups rest on places and walks alone."],
        **describe_settings(settings),
    )
    with leave_cores_to_the_networks(), SourceWriter(Run.create(out), info) as writer:
        if (stored := writer.read_state()) and (state := load_state(stored, BoxState)):
            pipeline = BoxPipeline(settings, size, trusted_score, state)
        elif writer.find_last():
            raise RunError(
                f"'{info.name}' cannot be carried on by this version: give another --out."
            )
        end = min(frames, math.ceil(duration_s * fps)) if duration_s else frames
        _record(writer, pipeline, found, settings, end, stop or threading.Event())
        is_whole = pipeline.state.next_frame >= frames
        writer.update_info(finished=is_whole)
        done = pipeline.state.next_frame
        status = Status(
            source=info.name,
            state="finished" if is_whole else "stopped",
            frames=done,
            time_s=done / fps,
        )
        save_status(writer.folder, status)
        return status


def _record(
    writer: SourceWriter,
    pipeline: BoxPipeline,
    found: StoredDetections,
    settings: Settings,
    end: int,
    stop: threading.Event,
) -> None:
    info, fps = writer.info, settings.recording.fps or 1.0
    stride = max(round(fps / (settings.output.rows_per_s or fps)), 1)

    def commit(results: list[FrameResult]) -> None:
        writer.update_info(
            **describe_locator(pipeline.locator),
            last_person_id=pipeline.tracker.state.ids,
            last_group_id=pipeline.floor.state.grouper.identities.next_id - 1,
        )
        tables = to_tables(
            info.name, [r for r in results if r.stamp.frame % stride == 0], info.id_offset
        )
        if stride > 1 and results:
            tables["detections"] = to_tables(info.name, results)["detections"]
        writer.commit(tables, dump_state(pipeline.state))

    results: list[FrameResult] = []
    for frame in range(pipeline.state.next_frame, end):
        if stop.is_set():
            break
        time_s = round(frame / fps, 6)
        timestamp = info.started and info.started + timedelta(seconds=time_s)
        results += pipeline.push(
            Stamp(frame, time_s, timestamp, info.files[0], frame), found.get(frame)
        )
        if len(results) >= FRAMES_PER_COMMIT:
            commit(results)
            results = []
    commit(
        results
        + pipeline.finish(is_over=pipeline.state.next_frame > max(found.by_frame, default=-1))
    )


def _choose_name(path: Path, taken: set[str]) -> str:
    """The file's, with as many of its folders as tell it from the run's other sources."""
    parts = [*path.parts[1:-1], path.name.split(".")[0] or path.name]
    names = ("_".join(parts[-depth:]) for depth in range(1, len(parts) + 1))
    return next((name for name in names if name not in taken), str(path))
