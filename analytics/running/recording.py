"""Analysing a recording, or what is left of it."""

import logging
import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import accumulate, chain, islice
from threading import Event

from analytics.importers.detections import StoredDetections
from analytics.media.frames import Frame, Size
from analytics.pipeline.describing import Found
from analytics.pipeline.keyframes import KeyframeResult, Keyframes
from analytics.pipeline.models import Models
from analytics.running.jobs import Job, Report, Reporter, leave_cores_to_the_networks
from analytics.running.mending import apply_clock_and_zones, list_mendable, refill_losses
from analytics.running.recorder import Recorder
from analytics.running.recovery import find_place
from analytics.running.spreading import Interrupted, LocalPool, Pool, SpreadRecording
from analytics.running.stretches import SeenFrame, Viewer, plan_stretches
from analytics.running.used_settings import check_same_settings
from analytics.sources.plan import Source
from analytics.sources.prefetch import count_waiting, read_ahead
from analytics.sources.recording import Place, VideoClip, read_recording, stamp_frames
from analytics.sources.remaining import holds_all, list_remaining, recognise, record_file
from analytics.store.info import ENDED_EARLY, SourceInfo
from analytics.store.run import Run
from analytics.store.status import Status
from analytics.store.writer import SourceWriter

log = logging.getLogger(__name__)

FEWEST_STRETCHES = 3  # of two, the second may be a moment long


def analyse_recording(
    job: Job,
    stop: Event,
    report: Report,
    on_frame: Callable[[float], None] = lambda time_s: None,
    pool: Pool | None = None,
) -> Status:
    """With no `pool`, a long recording is spread over `job.threads` processes."""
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
            is_whole = _record(job, clips, writer, recorder, models, reporter, stop, on_frame, pool)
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
    models: Models,
    reporter: Reporter,
    stop: Event,
    on_frame: Callable[[float], None],
    pool: Pool | None,
) -> bool:
    """True if it reached the end."""
    source, checkpoint, size = job.source, recorder.checkpoint, writer.info.picture_size
    assert size is not None
    notes = [*writer.info.notes, *source.notes]
    if checkpoint.place:
        log.info("Resuming at %.1f s.", checkpoint.place.stamp.time_s)
    if clips:  # a file that is read on may have grown, and says so again if it has not
        notes = [note for note in notes if not note.startswith(f"{clips[0].file} {ENDED_EARLY}")]
    writer.update_info(finished=False, notes=list(dict.fromkeys(notes)))
    unrecorded = {clip.file: clip for clip in clips}
    lengths = [clip.duration_s for clip in clips]
    starts_s = accumulate(lengths, initial=source.duration_s - sum(lengths))
    before_s = dict(zip(unrecorded, starts_s, strict=False))
    began, count, is_whole, is_over = time.monotonic(), 0, False, Event()

    def on_wait() -> None:
        if stop.is_set() or is_over.is_set():
            raise Interrupted
        if reporter.is_due:
            reporter.send()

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

    reading, most = (clips, source.settings.recording, size, checkpoint.place), count_waiting(size)
    with ExitStack() as stack, suppress(Interrupted):
        if spread := _spread(job, clips, recorder, models, size, pool, on_wait):
            seen = stamp_frames(*reading, notes.append, stack.enter_context(closing(spread)).open)
            looks = _unwrap(read_ahead(seen, most, lambda read: read[0].taken is not None))
        else:
            frames = read_recording(*reading, notes.append)
            looks = _look(frames, recorder.pipeline.camera.keyframes, most)
        waiting = stack.enter_context(closing(looks))
        stack.callback(is_over.set)
        for taken, place in waiting:
            stamp, time_s = place.stamp, place.stamp.time_s or 0.0
            if stop.is_set() or (job.duration_s is not None and time_s >= job.duration_s):
                break
            if clip := unrecorded.pop(stamp.file or "", None):
                writer.update_info(**record_file(writer.info, clip))
            if stamp.frame == 0:
                writer.update_info(started=stamp.timestamp)
            recorder.push(stamp, taken)
            checkpoint.place, count = place, count + 1
            recorder.commit_if_due()
            on_frame(time_s)
            if reporter.is_due:
                send(place)
        else:
            is_whole = True
    if checkpoint.place:
        send(checkpoint.place)
    writer.update_info(finished_bytes=source.clips[-1].facts.size_bytes)
    return is_whole


def _look(
    frames: Generator[tuple[Frame, Place]], keyframes: Keyframes, most_waiting: int
) -> Generator[tuple[KeyframeResult, Place]]:
    """Decoding and finding people each have a thread. Describing them is left to the caller's."""

    def prepare(read: tuple[Frame, Place]) -> bool:
        return keyframes.prepare(read[1].stamp.time_s or 0.0, read[0])

    def find() -> Generator[tuple[Found | None, Place]]:
        with closing(read_ahead(frames, most_waiting, prepare)) as decoded:
            for frame, place in decoded:
                yield keyframes.find_in_frame(place.stamp, frame), place

    with closing(read_ahead(find(), most_waiting, lambda each: each[0] is not None)) as waiting:
        for found, place in waiting:
            yield keyframes.describer.describe(found), place


def _unwrap(frames: Generator[tuple[SeenFrame, Place]]) -> Generator[tuple[KeyframeResult, Place]]:
    with closing(frames):
        for frame, place in frames:
            yield frame.taken, place


def _spread(
    job: Job,
    clips: Sequence[VideoClip],
    recorder: Recorder,
    models: Models,
    size: Size,
    pool: Pool | None,
    on_wait: Callable[[], None],
) -> SpreadRecording | None:
    """None where spreading cannot be done, or would not repay starting the workers."""
    settings, place = job.source.settings, recorder.checkpoint.place
    if not clips or isinstance(models.detector, StoredDetections):  # they go by frames' numbers
        return None
    start_s = from_s = 0.0
    if place and place.stamp.file == clips[0].file:
        start_s, from_s = place.file_start_s, place.bookmark.time_s
    elif place:
        start_s = (place.stamp.time_s or 0.0) + place.step_s
    stretches = plan_stretches(clips, settings, start_s, from_s)
    until_s = math.inf if job.duration_s is None else job.duration_s
    if pool is None:
        # A detector of the user's own may not bear being copied.
        if job.threads == 1 or job.detector:
            return None
        first = list(islice(stretches, job.threads + FEWEST_STRETCHES))
        count = sum(pieces[0].start_s < until_s for pieces in first)
        if count < FEWEST_STRETCHES:
            return None
        pool, stretches = LocalPool(job.threads, count), chain(first, stretches)
    masks = recorder.pipeline.camera.locator.settings.masks
    viewer = Viewer(settings, size, masks, job.model_dir, job.detector, models.checksums)
    return SpreadRecording(viewer, models, stretches, until_s, pool, on_wait)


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
