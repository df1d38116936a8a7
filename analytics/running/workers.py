"""Worker processes, each with one pipe to the process that started it."""

import atexit
import logging
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from analytics.errors import MENDABLE
from analytics.running.camera import follow_camera
from analytics.running.events.groups import Event
from analytics.running.jobs import Job, Report, explain
from analytics.running.networks import NetworkServer, NetworkService
from analytics.running.recording import analyse_recording
from analytics.running.spreading import Pool
from analytics.store.arrow import put_off_pandas
from analytics.store.status import Status

STOP, ALIVE = "stop", "alive"


@dataclass(frozen=True)
class Done:
    status: Status


@dataclass(frozen=True)
class LogLine:
    level: int
    text: str


Message = Status | Event | LogLine | Done | str


def work(job: Job, stop: threading.Event, report: Report, pool: Pool | None = None) -> Status:
    """An ordinary failure comes back as a status."""
    try:
        if job.source.address:
            return follow_camera(job, stop, report)
        return analyse_recording(job, stop, report, pool=pool)
    except MENDABLE as error:
        if os.environ.get("FFORMATION_DEBUG"):
            raise
        return Status(source=job.source.name, state="failed", problem=explain(error))


class Worker:
    """Does one job after another. Jobs travel through the pipe, so no password is an argument.

    Those `among_cameras` are forked from one further process, and share the 80 MB that it imported.
    """

    def __init__(self, among_cameras: bool) -> None:
        # Windows cannot fork, and macOS's own libraries may crash afterwards.
        forks = among_cameras and sys.platform == "linux"
        context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
        if forks:
            context.set_forkserver_preload(["analytics.running.preload"])
        self.pipe, theirs = context.Pipe()
        # Not a daemon, which could have no workers of its own. It ends when its pipe does.
        self._process = context.Process(target=_serve, args=(theirs,))
        # Ctrl-C reaches every process of a terminal. The worker inherits that it is ignored.
        is_main = threading.current_thread() is threading.main_thread()
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if is_main else None
        self._process.start()
        if is_main:
            signal.signal(signal.SIGINT, handler)
        theirs.close()
        atexit.register(self.pipe.close)  # or an exit after an error would wait for it for ever
        self._is_stopping = False

    def send(self, message: Job | NetworkService | str) -> None:
        with suppress(OSError):  # its death shows when the pipe is next read
            self.pipe.send(message)

    def stop(self) -> None:
        """Asks only once, since a worker that hangs would let the pipe fill up."""
        if not self._is_stopping:
            self._is_stopping = True
            self.send(STOP)

    def receive(self) -> Message | None:
        """None if the worker has died."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return None

    def close(self) -> int | None:
        """Ends the process, and gives its exit code."""
        atexit.unregister(self.pipe.close)
        self.pipe.close()
        self._process.join(timeout=2)
        self._process.kill()
        self._process.join()
        return self._process.exitcode


def _serve(pipe: Connection) -> None:
    put_off_pandas()
    stop, lock = threading.Event(), threading.Lock()
    jobs: SimpleQueue[Job | NetworkService] = SimpleQueue()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def send(message: Message) -> None:
        with lock, suppress(OSError):
            pipe.send(message)

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                message = pipe.recv()
                stop.set() if message == STOP else jobs.put(message)
        # An orphan would keep its source locked against the run that resumes it.
        os._exit(0)

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(LogLine(record.levelno, record.getMessage()))

    logging.getLogger().addHandler(Forwarder())
    for package in "analytics", "fformation", "trackers":
        logging.getLogger(package).setLevel(logging.INFO)
    threading.Thread(target=listen, daemon=True).start()
    while True:
        if isinstance(job := jobs.get(), NetworkService):
            NetworkServer(job).serve(lambda: send(ALIVE))  # until its pipe closes
        send(Done(work(job, stop, send)))
