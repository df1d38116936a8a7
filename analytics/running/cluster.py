"""Recordings spread over Dask workers, which must see the files and the run at the same paths.

Each recording is a task, which hands out its stretches as further tasks. One that Dask runs again
after a worker's death is a resumed run.
"""

import logging
import math
import threading
import uuid
from collections import deque
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import replace

import distributed

from analytics.errors import SettingsError
from analytics.running.jobs import REPORT_EVERY_S, Job, Report
from analytics.running.stretches import Findings, Piece, Viewer, look_ahead
from analytics.running.supervisor import register
from analytics.running.workers import work
from analytics.store.guard import MARKER
from analytics.store.run import Run
from analytics.store.status import Status, read_status

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10  # Dask's own 30 s is long to wait on a mistyped address


def run_on_cluster(
    jobs: Sequence[Job], address: str, stop: threading.Event, report: Report
) -> list[Status]:
    if any(job.source.address for job in jobs):
        raise SettingsError("--cluster takes recordings only: run live cameras without it.")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise OSError(f"no Dask scheduler answers at {address}.") from None
    with client:
        if not client.nthreads():
            log.info("The cluster has no workers yet, so the recordings wait for some.")
        register(jobs)
        run = Run(jobs[0].out.resolve())
        folders = {info.name: run.source_folder(info.number) for info in run.sources()}
        halt = distributed.Event(f"fformation-{uuid.uuid4().hex}", client)
        # The longest first, so that none is left to run alone at the end.
        waiting = deque(sorted(range(len(jobs)), key=lambda i: -jobs[i].source.duration_s))
        total_s = sum(job.source.duration_s for job in jobs) or 1
        futures: dict[int, distributed.Future] = {}
        ends: dict[int, Status] = {}
        while futures or waiting:
            threads = sum(client.nthreads().values())
            # A task that waits for its stretches frees its slot, so Dask would begin them all.
            while waiting and (len(futures) < max(threads, 1) or stop.is_set()):
                job = replace(jobs[index := waiting.popleft()], out=run.path)
                share, key = job.source.duration_s / total_s, f"{halt.name}-{index}"
                futures[index] = client.submit(_work, job, halt.name, share, pure=False, key=key)
            if stop.is_set():
                halt.set()
                if not threads:
                    client.cancel(list(futures.values()))
            with client.as_current(), suppress(TimeoutError, CancelledError):
                distributed.wait(list(futures.values()), REPORT_EVERY_S / 2, "FIRST_COMPLETED")
            for index, future in list(futures.items()):
                job = jobs[index]
                if future.done():
                    ends[index] = _collect(job, futures.pop(index), stop)
                    report(ends[index])
                elif (status := read_status(folders[job.source.name])) and status.is_active:
                    report(status)
        return [ends[index] for index in range(len(jobs))]


def _collect(job: Job, future: distributed.Future, stop: threading.Event) -> Status:
    try:
        return future.result()
    except Exception as error:  # whatever the task raised, or that its workers kept dying
        if future.cancelled() and stop.is_set():
            return Status(source=job.source.name, state="stopped")
        problem = f"the cluster could not finish it ({type(error).__name__}: {error})"
        return Status(source=job.source.name, state="failed", problem=problem)


class _ClusterPool:
    """For a task, whose recording is that share of all the footage."""

    def __init__(self, share: float) -> None:
        self._share, self._client = share, distributed.get_client()
        self._executor = self._client.get_executor(pure=False)

    def count_ahead(self) -> int:
        """Twice its share of the workers there are now, so that a slow stretch leaves none idle."""
        return max(math.ceil(2 * self._share * sum(self._client.nthreads().values())), 2)

    def submit(self, viewer: Viewer, pieces: Sequence[Piece]) -> Future[list[Findings]]:
        return self._executor.submit(look_ahead, viewer, pieces)

    def close(self) -> None:
        self._executor.shutdown(wait=False)


def _work(job: Job, halt_name: str, share: float) -> Status:
    if not (job.out / MARKER).exists():
        problem = f"a worker cannot see {job.out}: put the run and the files on a shared disk."
        return Status(source=job.source.name, state="failed", problem=problem)
    halt, stop = distributed.Event(halt_name), threading.Event()
    if halt.is_set():
        return Status(source=job.source.name, state="stopped")
    distributed.secede()  # or its stretches might wait for ever for this very slot
    return work(job, stop, lambda _: stop.set() if halt.is_set() else None, _ClusterPool(share))
