"""Carrying a source on from its rows, when its state is lost, damaged or of another version.

Tracks and groups begin anew, with new ids. The calibration and what the solver learned are kept.
"""

from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta

from analytics.errors import RunError
from analytics.media.frames import Bookmark
from analytics.pipeline.models import Models
from analytics.pipeline.single import Pipeline
from analytics.settings import Settings
from analytics.settings.sources import RecordingSettings
from analytics.sources.recording import Place, VideoClip, read_recording
from analytics.store.losses import Loss
from analytics.store.parts import Stretch, read_part
from analytics.store.rows import Stamp
from analytics.store.writer import SourceWriter
from fformation.errors import DataError
from fformation.solver.sums import SceneSums
from trackers.camera import Calibration, TableTop

ADAPTATION_FILE = "adaptation.npz"


def recover_pipeline(
    writer: SourceWriter,
    settings: Settings,
    models: Models,
    size: tuple[int, int],
    after: Stretch | None,
) -> Pipeline:
    """A pipeline that is ready for the frame after that stretch, or else for the first."""
    info, learned = writer.info, writer.folder / ADAPTATION_FILE
    if after:
        # Sums of other features are of no use, and are soon learned again.
        with suppress(FileNotFoundError, DataError):
            SceneSums.load(learned, models.extractor)
            settings = settings.replace(orientation={"start_from": learned})
    pipeline = Pipeline(settings, models, size, info.is_live)
    camera = pipeline.camera
    camera.tracker.state.ids = info.last_person_id
    pipeline.floor.state.grouper.identities.next_id = info.last_group_id + 1
    if info.calibrations and writer.find_last():
        known = [Calibration.model_validate(stored) for stored in info.calibrations]
        current_id = after.calibration_id if after else known[0].id
        camera.locator.recall(known, current_id)
        camera.locator.tables.extend(TableTop.model_validate(stored) for stored in info.tables)
        camera.locator.recall_tables(camera.locator.tables, current_id)
    if after and after.last:
        camera.state.last, camera.keyframes.previous_s = after.last, after.last.time_s
    return pipeline


def find_last_boxes(writer: SourceWriter, loss: Loss | None) -> int:
    """The last frame with boxes, before any loss. In a thinned run it may have no other row."""
    parts = writer.list_parts()
    end = loss.before.batch if loss and loss.before else max(parts, default=0) + 1
    batches = [batch for batch in parts if batch < end and "detections" in parts[batch]]
    if not batches:
        return -1
    return read_part(parts[max(batches)]["detections"])["frame"][-1].as_py()


def find_place(
    stamp: Stamp, clip: VideoClip | None, settings: RecordingSettings, size: tuple[int, int]
) -> Place:
    """Where a frame that has a row is in its file, which is `clip` unless that is gone."""
    time_s = stamp.time_s or 0.0
    origin = stamp.timestamp and stamp.timestamp - timedelta(seconds=time_s)
    if clip is None:
        return Place(stamp, Bookmark(stamp.file_frame or 0, 0.0, None), time_s, origin, 1e-3)
    with closing(read_recording([clip], settings, size, None, lambda note: None)) as frames:
        place = next((at for _, at in frames if at.stamp.file_frame == stamp.file_frame), None)
    if place is None:
        raise RunError(f"{clip.path} is shorter than when it was analysed: give another --out.")
    start_s = time_s - place.bookmark.time_s
    origin = origin or (clip.start and clip.start - timedelta(seconds=start_s))
    return replace(place, stamp=stamp, file_start_s=start_s, origin=origin)
