"""Analysing a recording, or what is left of it."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import accumulate, dropwhile, takewhile
from threading import Event

from analytics.media.frames import Frame, Size
from analytics.pipeline.keyframes import KeyframeResult, Keyframes, starts_afresh
from analytics.running.jobs import Job, Report, Reporter, leave_cores_to_the_networks
from analytics.running.mending import apply_clock_and_zones, list_mendable, refill_losses
from analytics.running.recorder import Recorder
from analytics.running.recovery import find_place
from analytics.running.used_settings import check_same_settings
from analytics.sources.plan import Source
from analytics.sources.prefetch import read_ahead
from analytics.sources.recording import Place, VideoClip, read_recording
from analytics.sources.remaining import holds_all, list_remaining, recognise, record_file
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
    if known and known.fingerprints:
        with job.open_writer() as writer:  # which seals what a kill left in the journal
            if writer.find_last():
                check_same_settings(writer.info, source.settings)
            is_finished = is_done(source, writer.info) and not list_mendable(source, writer)
            apply_clock_and_zones(source, writer)
        if is_finished:
            log.info("Already finished, so skipped.")
            return Status(source=source.name, state="finished", done_s=source.duration_s)
    size = (known and known.picture_size) or source.clips[0].facts.size
    models = job.load_models()  # first, so that a failed download leaves nothing behind
    with leave_cores_to_the_networks(), job.open_writer() as writer:
        refill_losses(source, writer, models)
        recorder = Recorder(writer, source.settings, models, size)
        clips = _list_remaining(source, writer, recorder, size)
        reporter = Reporter(writer, report)
        with reporter.noting_failure():
            if job.is_exact:
                _replay(source, writer, recorder, size)
            is_whole = _record(job, clips, writer, recorder, reporter, stop, on_frame)
            recorder.flush() if is_whole else recorder.drain()
            recorder.close(is_over=is_whole)
            if is_whole:
                writer.update_info(finished=True)
            writer.seal()
        reporter.send(state="finished" if is_whole else "stopped")
        return reporter.status


def is_done(source: Source, info: SourceInfo) -> bool:
    """Whether the run holds all of this recording. Refuses other settings and replaced files."""
    if not info.fingerprints:
        return False
    if info.finished:
        check_same_settings(info, source.settings)
    return holds_all(source.clips, info)


def _record(
    job: Job,
    clips: Sequence[VideoClip],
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
    notes = [*writer.info.notes, *source.notes]
    writer.update_info(finished=False, notes=list(dict.fromkeys(notes)))
    unrecorded = {clip.file: clip for clip in clips}
    lengths = [clip.duration_s for clip in clips]
    starts_s = accumulate(lengths, initial=source.duration_s - sum(lengths))
    before_s = dict(zip(unrecorded, starts_s, strict=False))
    frames = read_recording(clips, source.settings.recording, size, checkpoint.place, notes.append)
    most = min(max(MOST_WAITING_PIXELS // (size[0] * size[1]), 2), MOST_WAITING_FRAMES)
    began, count, is_whole = time.monotonic(), 0, True

    def send(place: Place) -> None:
        writer.update_info(notes=list(dict.fromkeys(notes)))
        reporter.send(
            state="running",
            time_s=place.stamp.time_s,
            people=recorder.pipeline.camera.people_in_view,
            frames=count,
            done_s=before_s.get(place.stamp.file or "", 0) + place.bookmark.time_s,
            fps=count / (time.monotonic() - began + 1e-9),
        )

    looks = _look(read_ahead(frames, most), recorder.pipeline.camera.keyframes)
    with closing(read_ahead(looks, most)) as waiting:
        for taken, place in waiting:
            stamp, time_s = place.stamp, place.stamp.time_s or 0.0
            if stop.is_set() or (job.duration_s is not None and time_s >= job.duration_s):
                is_whole = False
                break
            if clip := unrecorded.pop(stamp.file or "", None):
                writer.update_info(**record_file(writer.info, clip))
            if stamp.frame == 0:
                writer.update_info(started=stamp.timestamp)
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
    writer.update_info(finished_bytes=source.clips[-1].facts.size_bytes)
    return is_whole


def _look(
    frames: Generator[tuple[Frame, Place]], keyframes: Keyframes
) -> Generator[tuple[KeyframeResult, Place]]:
    with closing(frames):
        for frame, place in frames:
            yield keyframes.take(place.stamp, frame.to_rgb), place


def _replay(source: Source, writer: SourceWriter, recorder: Recorder, size: Size) -> None:
    """Shows the detector the frames before a resume, to restore its memory."""
    before, until = recorder.checkpoint.before_afresh, recorder.checkpoint.place
    if until is None:
        return
    clips = recognise(source.clips, writer.info)
    if before is not None:
        clips = list(dropwhile(lambda clip: clip.file != before.stamp.file, clips))
    keyframes = recorder.pipeline.camera.keyframes
    keyframes.previous_s = before.stamp.time_s if before else None
    frames = read_recording(clips, source.settings.recording, size, before, lambda note: None)
    with closing(frames):
        for frame, place in takewhile(
            lambda read: read[1].stamp.frame <= until.stamp.frame, frames
        ):
            keyframes.take(place.stamp, frame.to_rgb)


def _list_remaining(
    source: Source, writer: SourceWriter, recorder: Recorder, size: Size
) -> list[VideoClip]:
    checkpoint, last = recorder.checkpoint, recorder.last
    if last and checkpoint.place is None:
        clip = next((c for c in recognise(source.clips, writer.info) if c.file == last.file), None)
        checkpoint.place = find_place(last, clip, source.settings.recording, size)
    if (place := checkpoint.place) is not None:
        return list_remaining(source.clips, writer.info, place)
    writer.update_info(files=[], fingerprints=[], origin=source.origin)
    return list(source.clips)
