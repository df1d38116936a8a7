"""Many sources at once: every camera in a worker of its own, recordings as cores come free."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from multiprocessing.connection import wait

from analytics.running.jobs import Job, Report, count_cores
from analytics.running.workers import STOP, Done, LogLine, Worker, work
from analytics.store.run import Run
from analytics.store.status import Status

log = logging.getLogger(__name__)

FIRST_RESTART_S = 0.5
LONGEST_RESTART_S = 30.0
SILENCE_S = 120.0  # a camera's worker that reports nothing for this long has hung


@dataclass
class _Task:
    job: Job
    start_at: float = 0.0
    restart_s: float = FIRST_RESTART_S
    first_frame_at: float | None = None
    heard_at: float | None = None
    status: Status | None = None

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
    return _Supervisor(jobs, stop, report, parallel).run()


def register(jobs: Sequence[Job]) -> None:
    """Numbers the sources in order, so that ids do not depend on which worker is quickest."""
    Run.create(jobs[0].out).register(*(job.info for job in jobs))


class _Supervisor:
    def __init__(
        self, jobs: Sequence[Job], stop: threading.Event, report: Report, parallel: int | None
    ) -> None:
        self._stop, self._report = stop, report
        self._tasks = [_Task(job) for job in jobs]
        self._cameras = [task for task in self._tasks if task.is_live]  # those waiting to start
        # The longest first, so that none is left to run alone at the end.
        recordings = [task for task in self._tasks if not task.is_live]
        self._recordings = deque(sorted(recordings, key=lambda t: -t.job.source.duration_s))
        self._slots = parallel or max(count_cores() - len(self._cameras), 1)
        at_once = len(self._cameras) + min(self._slots, len(recordings))
        self._threads = max(count_cores() // at_once, 1)
        self._busy: dict[Worker, _Task] = {}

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
            self._assign(Worker(), task)
        while self._recordings and sum(not t.is_live for t in self._busy.values()) < self._slots:
            self._assign(Worker(), self._recordings.popleft())

    def _assign(self, worker: Worker, task: _Task) -> None:
        self._busy[worker], task.heard_at = task, None
        worker.send(replace(task.job, threads=self._threads, duration_s=task.remaining_s))

    def _wind_down(self) -> None:
        self._cameras.clear()
        self._recordings.clear()
        for worker in self._busy:
            worker.send(STOP)

    def _listen(self) -> None:
        if not self._busy:
            self._stop.wait(0.1)
            return
        ready = wait([worker.pipe for worker in self._busy], timeout=0.1)
        for worker, task in list(self._busy.items()):
            if worker.pipe in ready:
                self._receive(worker, task)
            elif task.is_live and task.heard_at and time.monotonic() - task.heard_at > SILENCE_S:
                self._bury(worker, task)

    def _receive(self, worker: Worker, task: _Task) -> None:
        message = worker.receive()
        if message is None:
            self._bury(worker, task)
        elif isinstance(message, LogLine):
            name = f"{task.job.source.name}: " if len(self._tasks) > 1 else ""
            log.log(message.level, "%s%s", name, message.text)
        elif isinstance(message, Done):
            self._finish(worker, task, message.status)
        else:
            task.heard_at = time.monotonic()
            if isinstance(message, Status) and message.frames:
                task.first_frame_at = task.first_frame_at or time.monotonic()
            self._report(message)

    def _finish(self, worker: Worker, task: _Task, status: Status) -> None:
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
        if task.is_live and task.first_frame_at and status.state == "failed" and self._busy:
            self._restart(task, status.problem or "")

    def _bury(self, worker: Worker, task: _Task) -> None:
        del self._busy[worker]
        problem = f"its worker crashed (exit code {worker.close()})."
        task.status = Status(source=task.job.source.name, state="failed", problem=problem)
        self._report(task.status)
        log.warning("%s: %s", task.job.source.name, problem)
        if task.is_live:
            self._restart(task, problem)

    def _restart(self, task: _Task, problem: str) -> None:
        name, now, remaining_s = task.job.source.name, time.monotonic(), task.remaining_s
        event = {"event": "camera_down", "source": name, "timestamp": datetime.now(UTC).isoformat()}
        self._report({**event, "reason": problem.rstrip(".")})
        if now - task.start_at > 2 * LONGEST_RESTART_S:
            task.restart_s = FIRST_RESTART_S
        if self._stop.is_set() or (remaining_s is not None and remaining_s <= task.restart_s):
            return
        log.warning("%s: restarting it in %.0f s.", name, task.restart_s + 0.01)
        task.start_at, task.restart_s = (
            now + task.restart_s,
            min(2 * task.restart_s, LONGEST_RESTART_S),
        )
        self._cameras.append(task)
