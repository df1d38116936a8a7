"""Analysing a recording, or what is left of it."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, dropwhile, takewhile
from pathlib import Path
from threading import Event

from analytics.errors import RunError
from analytics.media.video import Frame, Size, to_text
from analytics.pipeline.keyframes import Keyframes, Taken, starts_afresh
from analytics.running.jobs import Job, Report, Reporter, leave_cores_to_the_networks
from analytics.running.recorder import Recorder, check_same_settings
from analytics.sources.plan import Source, compute_fingerprint
from analytics.sources.prefetch import read_ahead
from analytics.sources.recording import Clip, Place, read_recording
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.status import Status
from analytics.store.writer import SourceWriter

log = logging.getLogger(__name__)

# How far decoding may run ahead of the networks, and they ahead of tracking.
MOST_WAITING_FRAMES = 32
MOST_WAITING_PIXELS = 25_000_000


def analyse_recording(
    job: Job,
    stop: Event,
    report: Report,
    on_frame: Callable[[float], None] = lambda time_s: None,
) -> Status:
    source = job.source
    known = next((info for info in Run(job.out).sources() if info.name == source.name), None)
    if known and is_done(source, known):
        with job.open_writer():  # which seals what a kill left in the journal
            log.info("Already finished, so skipped.")
        return Status(source=source.name, state="finished", done_s=source.duration_s)
    size = (known and known.picture_size) or source.clips[0].facts.size
    models = job.load_models()  # first, so that a failed download leaves nothing behind
    with leave_cores_to_the_networks(), job.open_writer() as writer:
        recorder = Recorder(writer, source.settings, models, size)
        clips = _list_remaining(source, writer, recorder.checkpoint.place)
        reporter = Reporter(writer, report)
        with reporter.noting_failure():
            if job.is_exact:
                _replay(source, writer, recorder, size)
            is_whole = _record(job, clips, writer, recorder, reporter, stop, on_frame)
            recorder.flush() if is_whole else recorder.drain()
            recorder.commit()
            recorder.save_adaptation()
            if is_whole:
                writer.update_info(finished=True)
            writer.seal()
        reporter.send(state="finished" if is_whole else "stopped")
        return reporter.status


def is_done(source: Source, info: SourceInfo) -> bool:
    """Whether the run holds all of this recording. Refuses other settings and replaced files."""
    if not info.finished or not info.fingerprints:
        return False
    check_same_settings(info, source.settings)
    stored = _match_files(source.clips, info)
    last = source.clips[-1].path
    return stored.get(last) == info.files[-1] and last.stat().st_size == info.finished_bytes


def _record(
    job: Job,
    clips: Sequence[Clip],
    writer: SourceWriter,
    recorder: Recorder,
    reporter: Reporter,
    stop: Event,
    on_frame: Callable[[float], None],
) -> bool:
    """True if it reached the end."""
    source, checkpoint, size = job.source, recorder.checkpoint, writer.info.picture_size
    assert size is not None
    if checkpoint.place:
        log.info("Resuming at %.1f s.", checkpoint.place.stamp.time_s)
    last_bytes = source.clips[-1].path.stat().st_size
    notes = [*writer.info.notes, *source.notes]
    writer.update_info(finished=False, notes=list(dict.fromkeys(notes)))
    paths = {clip.file: clip.path for clip in clips}
    lengths = [clip.duration_s for clip in clips]
    starts_s = accumulate(lengths, initial=source.duration_s - sum(lengths))
    before_s = dict(zip(paths, starts_s, strict=False))
    frames = read_recording(clips, source.settings.recording, size, checkpoint.place, notes.append)
    most = min(max(MOST_WAITING_PIXELS // (size[0] * size[1]), 2), MOST_WAITING_FRAMES)
    began, count, is_whole = time.monotonic(), 0, True

    def send(place: Place) -> None:
        writer.update_info(notes=list(dict.fromkeys(notes)))
        reporter.send(
            state="running",
            time_s=place.stamp.time_s,
            people=recorder.pipeline.people_in_view,
            frames=count,
            done_s=before_s.get(place.stamp.file or "", 0) + place.bookmark.time_s,
            fps=count / (time.monotonic() - began + 1e-9),
        )

    looks = _look(read_ahead(frames, most), recorder.pipeline.keyframes)
    with closing(read_ahead(looks, most)) as waiting:
        for taken, place in waiting:
            stamp, time_s = place.stamp, place.stamp.time_s or 0.0
            if stop.is_set() or (job.duration_s is not None and time_s >= job.duration_s):
                is_whole = False
                break
            if stamp.file and stamp.file_frame == 0:
                _add_file(writer, paths[stamp.file], place)
            if checkpoint.place and starts_afresh(checkpoint.place.stamp.time_s, time_s):
                checkpoint.before_afresh = checkpoint.place
            recorder.push(stamp, taken)
            checkpoint.place, count = place, count + 1
            recorder.commit_if_due()
            on_frame(time_s)
            if reporter.is_due:
                send(place)
    if checkpoint.place:
        send(checkpoint.place)
    writer.update_info(finished_bytes=last_bytes)
    return is_whole


def _look(
    frames: Generator[tuple[Frame, Place]], keyframes: Keyframes
) -> Generator[tuple[Taken, Place]]:
    with closing(frames):
        for frame, place in frames:
            yield keyframes.take(place.stamp, frame.to_rgb), place


def _replay(source: Source, writer: SourceWriter, recorder: Recorder, size: Size) -> None:
    """Shows the detector the frames before a resume, to restore its memory."""
    before, until = recorder.checkpoint.before_afresh, recorder.checkpoint.place
    if until is None:
        return
    stored = _match_files(source.clips, writer.info)
    clips = [replace(clip, stored_as=stored.get(clip.path)) for clip in source.clips]
    if before is not None:
        clips = list(dropwhile(lambda clip: clip.file != before.stamp.file, clips))
    keyframes = recorder.pipeline.keyframes
    keyframes.previous_s = before.stamp.time_s if before else None
    frames = read_recording(clips, source.settings.recording, size, before, lambda note: None)
    with closing(frames):
        for frame, place in takewhile(
            lambda read: read[1].stamp.frame <= until.stamp.frame, frames
        ):
            keyframes.take(place.stamp, frame.to_rgb)


def _add_file(writer: SourceWriter, path: Path, place: Place) -> None:
    info = writer.info
    if place.stamp.file not in info.files:
        writer.update_info(
            files=[*info.files, place.stamp.file],
            fingerprints=[*info.fingerprints, compute_fingerprint(path)],
        )
    if place.stamp.frame == 0:
        writer.update_info(started=place.stamp.timestamp)


def _list_remaining(source: Source, writer: SourceWriter, place: Place | None) -> list[Clip]:
    """The clip that `place` is in, and those after it."""
    info, clips = writer.info, list(source.clips)
    if place is None:
        writer.update_info(files=[], fingerprints=[], origin=source.origin)
        return clips
    stored = _match_files(clips, info)
    # A file that was moved keeps the name that its rows have.
    clips = [replace(clip, stored_as=stored.get(clip.path)) for clip in clips]
    reached = info.files[: info.files.index(place.stamp.file or "") + 1]
    done = [index for index, clip in enumerate(clips) if clip.stored_as in reached]
    if not done:
        if not _starts_after(clips[0], place):
            raise RunError(
                f"the source '{info.name}' was begun with other files, such as {info.files[0]}: "
                "give the same ones, or another --out."
            )
        return clips
    for clip in clips[: done[-1]]:
        if clip.stored_as is None:
            raise RunError(
                f"{clip.path} belongs before files of '{info.name}' that are already analysed, "
                "and written rows are final: move it away, or give another --out."
            )
    return clips[done[-1] + (clips[done[-1]].stored_as != place.stamp.file) :]


def _match_files(clips: Sequence[Clip], info: SourceInfo) -> dict[Path, str]:
    """The name under which the run knows each file that it has begun."""
    stored = dict(zip(info.files, info.fingerprints, strict=False))
    gone = {mark: file for file, mark in stored.items() if not Path(file).exists()}
    matches = {}
    for clip in clips:
        file, mark = to_text(clip.path), compute_fingerprint(clip.path)
        if stored.get(file, mark) != mark:
            raise RunError(
                f"{file} is not the file that the source '{info.name}' was begun with: give "
                "another --out."
            )
        if file in stored or mark in gone:
            matches[clip.path] = file if file in stored else gone.pop(mark)
    return matches


def _starts_after(clip: Clip, place: Place) -> bool:
    if clip.start is None or place.origin is None:
        return False
    is_comparable = bool(clip.start.tzinfo) == bool(place.origin.tzinfo)
    return is_comparable and (clip.start - place.origin).total_seconds() > place.file_start_s
