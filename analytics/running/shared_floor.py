"""Cameras that the settings declare to share a floor. Their own run lies inside the floor's."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from analytics.errors import RunError, SettingsError
from analytics.running.events.groups import Event
from analytics.running.fuse import align_all, describe_floor, find_floor, record_floor
from analytics.running.jobs import Job, Report
from analytics.running.live_floor import LiveFloor
from analytics.running.stored_cameras import StoredCamera
from analytics.running.supervisor import register
from analytics.settings import Settings
from analytics.store.floor_info import CAMERAS_FOLDER
from analytics.store.run import Run
from analytics.store.status import Status
from trackers.errors import AlignmentError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SharedFloor:
    out: Path
    settings: Settings

    @property
    def cameras_out(self) -> Path:
        return self.out / CAMERAS_FOLDER

    def prepare(self, jobs: Sequence[Job]) -> None:
        """Makes both runs."""
        if len({bool(job.source.address) for job in jobs}) > 1:
            raise SettingsError("floor.cameras must be all live cameras, or all recordings.")
        if missing := set(self.settings.floor.cameras) - {job.source.name for job in jobs}:
            raise SettingsError(f"floor.cameras: '{min(missing)}' has no video that can be read.")
        run = Run.create(self.out, ["sightings"])
        register(jobs)
        if run.sources() and not find_floor(self._open_cameras(), self.out):
            raise RunError(f"{self.out} holds other sources than this floor: give another --out.")

    @contextmanager
    def fusing(
        self, jobs: Sequence[Job], stop: threading.Event, report: Report
    ) -> Iterator[Report]:
        """Fuses the jobs that are run within it, and gives what they are to report to."""
        if jobs[0].source.address:
            with self._following(stop, report) as passed_on:
                yield passed_on
        else:
            yield report
            self._fuse_recordings(stop)

    @contextmanager
    def _following(self, stop: threading.Event, report: Report) -> Iterator[Report]:
        lock, have_stopped = threading.Lock(), threading.Event()

        def tell(message: Status | Event) -> None:
            with lock:
                report(message)

        def pass_on(message: Status | Event) -> None:
            """A group that two cameras see is told once, by the floor."""
            if isinstance(message, Status) or not message["event"].startswith("group_"):
                tell(message)

        floor = LiveFloor(self._open_cameras(), self.out, self.settings, tell)
        with ThreadPoolExecutor(1) as thread:
            following = thread.submit(floor.follow, have_stopped)
            following.add_done_callback(lambda done: stop.set() if done.exception() else None)
            try:
                yield pass_on
            finally:
                have_stopped.set()
            following.result()

    def _fuse_recordings(self, stop: threading.Event) -> None:
        """As far as all cameras have got. Waiting for that gives the alignment all its evidence."""
        cameras = self._open_cameras()
        if stop.is_set():
            return
        if (info := find_floor(cameras, self.out)) is None:
            try:
                info = describe_floor(cameras, align_all(cameras, self.out, True), self.settings)
            except (AlignmentError, RunError) as error:
                if all(camera.info.finished for camera in cameras):
                    raise type(error)(
                        f"{error} Their own tables are in {self.cameras_out}."
                    ) from None
                log.warning("The cameras cannot be fused yet: %s", error)
                return
        record_floor(cameras, self.out, info, self.settings, stop=stop, waits_for_all=True)

    def _open_cameras(self) -> list[StoredCamera]:
        run = Run.open(self.cameras_out)
        infos = {info.name: info for info in run.sources()}
        return [StoredCamera(name, run, infos[name]) for name in self.settings.floor.cameras]


def choose_floor(given: Sequence[str], settings: Settings, out: Path) -> SharedFloor | None:
    """None unless two or more of the floor's cameras are to be run."""
    cameras, wanted = settings.floor.cameras, set(given or settings.sources)
    if unknown := [name for name in cameras if name not in settings.sources]:
        raise SettingsError(
            f"floor.cameras names '{unknown[0]}', but there is no [sources.{unknown[0]}]."
        )
    if len(set(cameras)) < len(cameras) or len(cameras) == 1:
        raise SettingsError("floor.cameras must name two or more cameras, each once.")
    if len(wanted.intersection(cameras)) < 2:
        return None
    if wanted != set(cameras):
        raise SettingsError(
            f"a floor's run holds its cameras and no others: give `run {' '.join(cameras)}`, and "
            "any other source another --out."
        )
    Run.check_usable(out)
    return SharedFloor(out, settings)
