"""Mending the rows that a recording already has: their timestamps, and any that were lost."""

import logging
from contextlib import closing
from datetime import datetime, timedelta

import numpy as np

from analytics.pipeline.models import Models
from analytics.running.recorder import Recorder
from analytics.running.recovery import find_place
from analytics.running.used_settings import CLOCK_SETTINGS, describe_settings, list_differences
from analytics.sources.plan import Source
from analytics.sources.recording import JOIN_WITHIN_S, VideoClip, read_recording
from analytics.sources.remaining import recognise
from analytics.sources.starts import START_NOTES
from analytics.store.clock import rewrite_timestamps
from analytics.store.losses import Loss
from analytics.store.parts import read_part
from analytics.store.refill import Refill, clear_loss
from analytics.store.rows import Stamp, read_stamp
from analytics.store.writer import SourceWriter

log = logging.getLogger(__name__)


def apply_clock_and_zones(source: Source, writer: SourceWriter) -> None:
    """Neither needs the pictures, so both apply to what is already analysed."""
    info, wanted = writer.info, describe_settings(source.settings)
    differing = list_differences(info, source.settings).keys() & {*CLOCK_SETTINGS, "camera.zones"}
    differing &= set(wanted["given_settings"])
    if differing & CLOCK_SETTINGS and (origins := _find_origins(source, writer)):
        rewrite_timestamps(writer, origins)
        notes = [note for note in info.notes if not note.startswith(START_NOTES)]
        writer.update_info(notes=list(dict.fromkeys([*source.notes, *notes])))
        log.info("The stored rows now start at %s.", writer.info.started or "no known time")
    if "camera.zones" in differing:
        writer.update_info(zones=wanted["zones"])
        log.info("The run now has the zones that were given.")
    settings = {section: dict(values) for section, values in info.settings.items()}
    for section, name in (key.split(".") for key in differing):
        settings[section][name] = wanted["settings"][section][name]
    writer.update_info(settings=settings, given_settings=sorted({*info.given_settings, *differing}))


def _find_origins(source: Source, writer: SourceWriter) -> dict[int, datetime | None]:
    """For the first frame of each file, as `read_recording` would have set them."""
    clips = {clip.file: clip for clip in recognise(source.clips, writer.info)}
    origins: dict[int, datetime | None] = {}
    origin = None
    for stamp in _list_first_frames(writer):
        start = stamp.timestamp
        if clip := clips.get(stamp.file or ""):  # its first frames may have been repeats
            skipped = timedelta(seconds=(stamp.file_frame or 0) / clip.facts.fps)
            start = clip.start and clip.start + skipped
        if start and start.tzinfo:
            own = start - timedelta(seconds=stamp.time_s or 0.0)
            is_joined = origin and abs((own - origin).total_seconds()) <= JOIN_WITHIN_S
            origin = origin if is_joined else own
        elif stamp.after_gap:
            origin = None
        origins[stamp.frame] = origin
    return origins


def _list_first_frames(writer: SourceWriter) -> list[Stamp]:
    firsts: dict[str | None, Stamp] = {}
    for _, parts in sorted(writer.list_parts().items()):
        if "frames" in parts:
            frames = read_part(parts["frames"])
            _, rows = np.unique(frames["file"].to_numpy(), return_index=True)
            for stamp in map(read_stamp, frames.take(np.sort(rows)).to_pylist()):
                firsts.setdefault(stamp.file, stamp)
    return list(firsts.values())


def list_mendable(source: Source, writer: SourceWriter) -> list[tuple[Loss, list[VideoClip]]]:
    """Each loss whose files are still there, with those files."""
    clips, files = {c.file: c for c in recognise(source.clips, writer.info)}, writer.info.files
    mendable = []
    for loss in writer.find_losses():
        last, first = loss.after and loss.after.last, loss.before and loss.before.first
        start = files.index(last.file or "") if last else 0
        needed = files[start : files.index(first.file or "") + 1 if first else None]
        if set(needed) <= clips.keys():
            mendable.append((loss, [clips[file] for file in needed]))
    return mendable


def refill_losses(source: Source, writer: SourceWriter, models: Models) -> None:
    """Analyses again what lost its rows. A loss at the end is left as not yet analysed."""
    for loss, clips in list_mendable(source, writer):
        log.info("Rows are missing %s, and are made again with new ids.", loss.describe())
        clear_loss(writer, loss)
        if loss.before is None or (end := loss.before.first) is None:
            continue
        size, reading = writer.info.picture_size, source.settings.recording
        assert size is not None
        refill = Refill(writer, loss)
        recorder = Recorder(writer, source.settings, models, size, (loss, refill.add))
        place = find_place(recorder.last, clips[0], reading, size) if recorder.last else None
        with closing(read_recording(clips, reading, size, place, lambda note: None)) as frames:
            for frame, at in frames:
                if at.stamp.frame >= end.frame:
                    break
                taken = recorder.pipeline.camera.keyframes.take_frame(at.stamp, frame)
                recorder.push(at.stamp, taken)
                recorder.commit_if_due()
        recorder.flush()
        recorder.commit()
        refill.finish()
