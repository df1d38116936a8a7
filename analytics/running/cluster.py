"""Recordings spread over Dask workers, which must see the files and the run at the same paths.

A task that Dask runs again after a worker's death is a resumed run, and an exact one.
"""

import logging
import threading
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace

import distributed

from analytics.errors import SettingsError
from analytics.running.jobs import REPORT_EVERY_S, Job, Report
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
        futures = [
            client.submit(
                _work,
                replace(job, out=run.path, is_exact=True),
                halt.name,
                pure=False,
                key=f"{halt.name}-{i}",
            )
            for i, job in enumerate(jobs)
        ]
        ends: dict[int, Status] = {}
        while len(ends) < len(jobs):
            if stop.is_set():
                halt.set()
                if not client.nthreads():
                    client.cancel(futures)
            time.sleep(REPORT_EVERY_S / 2)
            for index, (job, future) in enumerate(zip(jobs, futures, strict=True)):
                if index in ends:
                    continue
                if future.done():
                    ends[index] = _collect(job, future, stop)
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


def _work(job: Job, halt_name: str) -> Status:
    if not (job.out / MARKER).exists():
        problem = f"a worker cannot see {job.out}: put the run and the files on a shared disk."
        return Status(source=job.source.name, state="failed", problem=problem)
    halt, stop = distributed.Event(halt_name), threading.Event()
    if halt.is_set():
        return Status(source=job.source.name, state="stopped")
    return work(job, stop, lambda status: stop.set() if halt.is_set() else None)
