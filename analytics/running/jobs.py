"""What a worker is given, and what it reports."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from analytics.errors import MENDABLE, InputError
from analytics.importers.detections import StoredDetections
from analytics.pipeline.models import Models, Networks, load_models
from analytics.running.events.groups import Event
from analytics.sources.identity import is_as_analysed
from analytics.sources.plan import Source
from analytics.store.info import SourceInfo
from analytics.store.retention import describe_removed, remove_rows
from analytics.store.run import Run
from analytics.store.status import Status, save_status
from analytics.store.writer import SourceWriter
from trackers.detectors.base import Detector

log = logging.getLogger(__name__)

REPORT_EVERY_S = 1.0

Report = Callable[[Status | Event], None]


@dataclass(frozen=True)
class Job:
    source: Source
    out: Path
    duration_s: float | None = None
    model_dir: Path | None = None
    threads: int = 1
    detector: Detector | None = None
    networks: Networks | None = None  # shared with other sources

    @property
    def info(self) -> SourceInfo:
        """What is known of a source before any of it is analysed."""
        source = self.source
        return SourceInfo(
            name=source.name,
            origin=source.origin,
            address_digest=source.address.compute_digest() if source.address else None,
            is_live=bool(source.address),
        )

    def load_models(self) -> Models:
        source = self.source
        size = source.clips[0].facts.size if source.clips else None
        models = load_models(
            source.settings,
            source.name,
            self.model_dir,
            self.threads,
            self.detector,
            size,
            self.networks,
        )
        if isinstance(models.detector, StoredDetections) and models.detector.origin:
            _check_same_footage(source, models.detector.origin)
        return models

    def open_writer(self) -> SourceWriter:
        output = self.source.settings.output
        prune = partial(remove_old_rows, keep_days=output.keep_days)
        writer = SourceWriter(Run.create(self.out), self.info, output.seal_every_s, prune)
        if writer.info.is_live != self.info.is_live:
            raise InputError(
                f"{self.out} holds another kind of source named '{self.source.name}': choose "
                "another name, or another --out."
            )
        return writer


def remove_old_rows(writer: SourceWriter, keep_days: float | None) -> None:
    if keep_days is not None:
        before = datetime.now(UTC) - timedelta(days=keep_days)
        if removed := remove_rows(writer, before):
            log.info("Removed %s.", describe_removed(writer.info.name, removed, before))


def _check_same_footage(source: Source, stored: SourceInfo) -> None:
    """A run's boxes are numbered by the frames of its own files, and fit no others."""
    # An unfinished run says so itself, on reaching the frame where it stopped.
    clips = source.clips if stored.finished else source.clips[: len(stored.files)]
    pairs = zip(clips, stored.files, strict=False)
    if not 0 < len(clips) <= len(stored.files) or not all(
        is_as_analysed(clip.path, file, stored) for clip, file in pairs
    ):
        raise InputError(
            f"the run given as --detections holds the boxes of other footage ({stored.origin}): "
            "give a run of these same files, or leave the option out."
        )


class Reporter:
    """Keeps a source's status, in its folder and with whoever started it."""

    def __init__(self, writer: SourceWriter, report: Report) -> None:
        self.status = Status(source=writer.info.name)
        self._folder, self._report = writer.folder, report
        self._sent_at, self._lock = -REPORT_EVERY_S, threading.Lock()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._sent_at >= REPORT_EVERY_S

    def send(self, **changes: Any) -> None:
        with self._lock:
            self.status = self.status.model_copy(update={**changes, "updated": datetime.now(UTC)})
            self._sent_at = time.monotonic()
            save_status(self._folder, self.status)
            self._report(self.status)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except MENDABLE as error:
            failed = self.status.model_copy(update={"state": "failed", "problem": explain(error)})
            save_status(self._folder, failed)
            raise


def explain(error: ValueError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        where = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror.lower()}{where}. What was written before is kept."
    return str(error)


@contextmanager
def leave_cores_to_the_networks() -> Iterator[None]:
    """On arrays this small, BLAS's and OpenCV's own threads only spin against ONNX Runtime's."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)
