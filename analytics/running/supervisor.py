"""Many sources at once: every camera in a worker of its own, recordings as cores come free.

Two or more cameras share one further worker, which runs their networks.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from multiprocessing.connection import wait

from analytics.cores import count_cores, count_shared_threads
from analytics.running.jobs import Job, Report
from analytics.running.networks import NetworkService
from analytics.running.workers import Done, LogLine, Worker, work
from analytics.sources.backoff import Backoff, make_login_backoff
from analytics.store.run import Run
from analytics.store.status import Status

log = logging.getLogger(__name__)

LONGEST_RESTART_S = 30.0
HEALTHY_S = 60.0  # after running this long, a worker is restarted at once again
SILENCE_S = 120.0  # a worker reports every second, and loads its models in a few
NETWORKS_SILENCE_S = 30.0  # less, so that the cameras that wait for them are not taken to hang
MOST_HUNG_STARTS = 3  # of a recording; a camera is tried for ever


@dataclass
class _Supervised:
    job: Job
    start_at: float = 0.0
    first_frame_at: float | None = None
    heard_at: float = 0.0  # or when its worker was given the job
    has_reported: bool = False
    hung_starts: int = 0
    status: Status | None = None
    crashes: Backoff = field(default_factory=lambda: Backoff(0.5, LONGEST_RESTART_S))
    failures: Backoff = field(default_factory=make_login_backoff)  # it may be a refused login

    @property
    def has_hung(self) -> bool:
        silent_s = time.monotonic() - self.heard_at
        if self.has_reported:
            return self.is_live and silent_s > SILENCE_S  # a recording may have to seek for long
        # Each try gets twice as long, as the first start may be a slow download.
        return silent_s > SILENCE_S * 2**self.hung_starts

    @property
    def is_live(self) -> bool:
        return self.job.source.address is not None

    @property
    def remaining_s(self) -> float | None:
        """The duration to give a worker. A camera's runs on while its worker is restarted."""
        if self.is_live and self.job.duration_s is not None and self.first_frame_at is not None:
            return self.job.duration_s - (time.monotonic() - self.first_frame_at)
        return self.job.duration_s


def run_jobs(
    jobs: Sequence[Job], stop: threading.Event, report: Report, parallel: int | None = None
) -> list[Status]:
    """How each job ended. At most `parallel` recordings run at once; unset, one for each core."""
    if len(jobs) == 1 and jobs[0].source.address is None:
        return [work(replace(jobs[0], threads=count_cores()), stop, report)]
    if len(jobs) > 1:
        register(jobs)
    cameras = sum(bool(job.source.address) for job in jobs)
    with share_networks(cameras) if cameras > 1 else nullcontext() as service:
        jobs = [replace(job, networks=service) if job.source.address else job for job in jobs]
        return _Supervisor(jobs, stop, report, parallel).run()


@contextmanager
def share_networks(cameras: int) -> Iterator[NetworkService]:
    """Keeps a worker serving them, and starts another if it dies or hangs."""
    service = NetworkService(count_shared_threads(cameras), count_cores())
    is_over, crashes = threading.Event(), Backoff(0.1, LONGEST_RESTART_S)

    def keep(worker: Worker) -> None:
        while True:
            worker.send(service)
            began = time.monotonic()
            problem = _attend(worker, is_over)
            worker.close()
            if time.monotonic() - began > HEALTHY_S:
                crashes.reset()
            if is_over.wait(crashes.lengthen()):
                return
            log.warning("The cameras' networks %s, and are started again.", problem)
            worker = Worker(among_cameras=True)

    keeper = threading.Thread(target=keep, args=[Worker(among_cameras=True)])
    keeper.start()
    try:
        yield service
    finally:
        is_over.set()
        keeper.join()


def _attend(worker: Worker, is_over: threading.Event) -> str | None:
    """What became of the networks' worker."""
    due = time.monotonic() + SILENCE_S
    while not is_over.is_set():
        if worker.pipe.poll(0.1):
            if (message := worker.receive()) is None:
                return "crashed"
            if isinstance(message, LogLine):
                log.log(message.level, "%s", message.text)
            due = time.monotonic() + NETWORKS_SILENCE_S
        elif time.monotonic() > due:
            return "hung"
    return None


def register(jobs: Sequence[Job]) -> None:
    """Numbers the sources in order, so that ids do not depend on which worker is quickest."""
    Run.create(jobs[0].out).register(*(job.info for job in jobs))


class _Supervisor:
    def __init__(
        self, jobs: Sequence[Job], stop: threading.Event, report: Report, parallel: int | None
    ) -> None:
        self._stop, self._report = stop, report
        self._tasks = [_Supervised(job) for job in jobs]
        self._cameras = [task for task in self._tasks if task.is_live]  # those waiting to start
        # The longest first, so that none is left to run alone at the end.
        recordings = [task for task in self._tasks if not task.is_live]
        self._recordings = deque(sorted(recordings, key=lambda t: -t.job.source.duration_s))
        self._slots = parallel or max(count_cores() - len(self._cameras), 1)
        at_once = len(self._cameras) + min(self._slots, len(recordings))
        self._threads = max(count_cores() // at_once, 1)
        footage_s = sum(task.job.source.duration_s for task in recordings) or 1
        self._cores_per_s = (count_cores() - len(self._cameras)) / footage_s
        self._busy: dict[Worker, _Supervised] = {}

    def run(self) -> list[Status]:
        try:
            while self._busy or self._cameras or self._recordings:
                self._wind_down() if self._stop.is_set() else self._start_due()
                self._listen()
        finally:
            for worker in self._busy:
                worker.close()
        return [
            task.status or Status(source=task.job.source.name, state="stopped")
            for task in self._tasks
        ]

    def _start_due(self) -> None:
        for task in [task for task in self._cameras if task.start_at <= time.monotonic()]:
            self._cameras.remove(task)
            self._assign(Worker(among_cameras=bool(task.job.networks)), task)
        while self._recordings and sum(not t.is_live for t in self._busy.values()) < self._slots:
            self._assign(Worker(among_cameras=False), self._recordings.popleft())

    def _assign(self, worker: Worker, task: _Supervised) -> None:
        self._busy[worker], task.heard_at, task.has_reported = task, time.monotonic(), False
        # A recording that is most of the footage would otherwise end up alone, on a few cores.
        threads = self._threads
        if not task.is_live:
            threads = max(threads, round(self._cores_per_s * task.job.source.duration_s))
        worker.send(replace(task.job, threads=threads, duration_s=task.remaining_s))

    def _wind_down(self) -> None:
        self._cameras.clear()
        self._recordings.clear()
        for worker in self._busy:
            worker.stop()

    def _listen(self) -> None:
        if not self._busy:
            self._stop.wait(0.1)
            return
        ready = wait([worker.pipe for worker in self._busy], timeout=0.1)
        for worker, task in list(self._busy.items()):
            if worker.pipe in ready:
                self._receive(worker, task)
            elif task.has_hung:
                task.hung_starts += not task.has_reported
                self._bury(worker, task, has_hung=True)

    def _receive(self, worker: Worker, task: _Supervised) -> None:
        message = worker.receive()
        if message is None:
            self._bury(worker, task)
        elif isinstance(message, LogLine):
            name = f"{task.job.source.name}: " if len(self._tasks) > 1 else ""
            log.log(message.level, "%s%s", name, message.text)
        elif isinstance(message, Done):
            self._finish(worker, task, message.status)
        elif not isinstance(message, str):
            task.heard_at, task.has_reported, task.hung_starts = time.monotonic(), True, 0
            if isinstance(message, Status) and message.frames:
                task.failures.reset()
                task.first_frame_at = task.first_frame_at or time.monotonic()
            self._report(message)

    def _finish(self, worker: Worker, task: _Supervised, status: Status) -> None:
        del self._busy[worker]
        task.status = status
        self._report(status)
        if status.state == "failed" and len(self._tasks) > 1:
            log.warning("%s failed: %s", status.source, status.problem)
        if status.state == "finished" and self._recordings and not self._stop.is_set():
            self._assign(worker, self._recordings.popleft())
            return
        worker.close()
        # A lone camera's failure ends the run, where it is seen. Among others it would not be.
        has_others = self._busy or self._cameras
        has_worked = task.is_live and task.first_frame_at is not None
        if has_worked and status.state == "failed" and has_others:
            self._restart(task, status.problem or "", task.failures)

    def _bury(self, worker: Worker, task: _Supervised, has_hung: bool = False) -> None:
        del self._busy[worker]
        code = worker.close()
        problem = "its worker hung." if has_hung else f"its worker crashed (exit code {code})."
        if has_hung and not task.is_live and task.hung_starts < MOST_HUNG_STARTS:
            log.warning("%s: %s Starting it again.", task.job.source.name, problem)
            self._recordings.appendleft(task)
            return
        task.status = Status(source=task.job.source.name, state="failed", problem=problem)
        self._report(task.status)
        log.warning("%s: %s", task.job.source.name, problem)
        if task.is_live:
            if time.monotonic() - task.start_at > HEALTHY_S:
                task.crashes.reset()
            self._restart(task, problem, task.crashes)

    def _restart(self, task: _Supervised, problem: str, backoff: Backoff) -> None:
        name, now, remaining_s = task.job.source.name, time.monotonic(), task.remaining_s
        event = {"event": "camera_down", "source": name, "timestamp": datetime.now(UTC).isoformat()}
        self._report({**event, "reason": problem.rstrip(".")})
        wait_s = backoff.lengthen()
        if self._stop.is_set() or (remaining_s is not None and remaining_s <= wait_s):
            return
        log.warning("%s: restarting it in %g s.", name, wait_s)
        task.start_at = now + wait_s
        self._cameras.append(task)
