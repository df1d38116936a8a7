"""One process that runs the networks for every live camera.

A camera keeps its own process for all else, so that its faults stay its own. Each call says how
to make what it calls, so cameras carry on when this process is started again.
"""

import itertools
import os
import secrets
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import AuthenticationError
from multiprocessing.connection import (
    Client,
    Connection,
    Listener,
    answer_challenge,
    deliver_challenge,
)
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from analytics.pipeline.models import LoadedNetworks
from analytics.running.jobs import REPORT_EVERY_S, leave_cores_to_the_networks
from fformation.features import FeatureExtractor, Features
from fformation.solver.settings import OrientationSettings
from trackers.boxes import Detections
from trackers.detectors.base import Detector
from trackers.detectors.settings import DetectorSettings

LONGEST_CALL_S = 45.0  # the slowest setting takes some seconds for a picture
RECONNECT_EVERY_S = 0.1
MOST_TRIES = 2  # of one call, which may be the very thing that crashes the process

_numbers = itertools.count()


@dataclass(frozen=True)
class _Kept:
    """What a method gives, which stays in the networks' process."""

    owner: "_Kept | None"  # None: the loader
    method: str
    arguments: tuple = ()
    number: int = field(default_factory=lambda: next(_numbers))


def _choose_address() -> str:
    with Listener() as listener:  # a socket in a private folder, or a named pipe on Windows
        return listener.address


@dataclass(frozen=True)
class NetworkService:
    """Cameras load their networks from it, and a worker serves it."""

    threads: int  # of each call
    cores: int  # this many calls run at once, as each needs working memory
    address: str = field(default_factory=_choose_address)
    key: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)

    def load_detector(self, settings: DetectorSettings, folder: Path | None) -> Detector:
        return _RemoteDetector(_Caller(self), _Kept(None, "load_detector", (settings, folder)))

    def load_extractor(self, settings: OrientationSettings) -> FeatureExtractor:
        return _RemoteExtractor(_Caller(self), _Kept(None, "load_extractor", (settings,)))


class _Caller:
    def __init__(self, service: NetworkService) -> None:
        self._service, self._lock = service, threading.Lock()
        self._connection: Connection | None = None
        self.unwanted: deque[int] = deque()  # what the other process may forget

    def call(self, kept: _Kept, method: str, *arguments: object) -> Any:
        with self._lock:
            unwanted = [self.unwanted.popleft() for _ in range(len(self.unwanted))]
            for _ in range(MOST_TRIES):
                connection = self._connection = self._connection or self._connect()
                try:
                    connection.send((kept, method, arguments, unwanted))
                    result, error = connection.recv()
                except (EOFError, OSError):
                    connection.close()
                    self._connection = None
                    continue
                if error:
                    raise error
                return result
        raise OSError("the networks' process crashed twice on one picture.")

    def read(self, kept: _Kept, *names: str) -> list[Any]:
        return [self.call(kept, "__getattribute__", name) for name in names]

    def _connect(self) -> Connection:
        while True:
            with suppress(EOFError, OSError):  # it is being started
                return Client(self._service.address, authkey=self._service.key)
            time.sleep(RECONNECT_EVERY_S)


class _RemoteDetector(Detector):
    def __init__(self, caller: _Caller, kept: _Kept) -> None:
        self._caller, self._kept = caller, kept
        names = [n for n, value in vars(Detector).items() if n[0] != "_" and not callable(value)]
        vars(self).update(zip(names, caller.read(kept, *names), strict=True))

    def detect(self, image: np.ndarray) -> Detections:
        return self._caller.call(self._kept, "detect", image)

    def watch(self) -> Callable[..., Detections]:
        kept = _Kept(self._kept, "watch")

        def look(*arguments: object) -> Detections:
            return self._caller.call(kept, "__call__", *arguments)

        weakref.finalize(look, self._caller.unwanted.append, kept.number)
        return look


class _RemoteExtractor:
    def __init__(self, caller: _Caller, kept: _Kept) -> None:
        self._caller, self._kept = caller, kept
        names = "body_sums", "head_sums", "checksum", "conversions"
        self.body_sums, self.head_sums, self.checksum, self.conversions = caller.read(kept, *names)

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        return self._caller.call(self._kept, "extract", image, boxes)


class NetworkServer:
    """Answers each connection in a thread of its own. The networks release the interpreter."""

    def __init__(self, service: NetworkService) -> None:
        self._service, self._networks = service, LoadedNetworks(service.threads)
        self._turns = threading.Semaphore(service.cores)
        self._began: dict[Connection, float] = {}  # of the calls that are running

    def serve(self, beat: Callable[[], None]) -> NoReturn:
        """Calls `beat` every second, unless a call has hung."""
        if os.name == "posix":
            Path(self._service.address).unlink(missing_ok=True)  # left by a crash
        with leave_cores_to_the_networks(), Listener(self._service.address, backlog=64) as listener:
            accepting = threading.Thread(target=self._accept, args=[listener], daemon=True)
            accepting.start()
            while True:
                now = time.monotonic()
                waited_s = now - min(self._began.copy().values(), default=now)
                if accepting.is_alive() and waited_s < LONGEST_CALL_S:
                    beat()
                time.sleep(REPORT_EVERY_S)

    def _accept(self, listener: Listener) -> None:
        while True:
            threading.Thread(target=self._answer, args=[listener.accept()], daemon=True).start()

    def _answer(self, connection: Connection) -> None:
        made: dict[int, object] = {}
        with connection, suppress(EOFError, OSError, AuthenticationError):
            # Here and not in the listener, where one frozen camera would keep the others out.
            deliver_challenge(connection, self._service.key)
            answer_challenge(connection, self._service.key)
            while True:
                connection.send(self._call(connection, made, *connection.recv()))

    def _call(
        self,
        connection: Connection,
        made: dict[int, object],
        kept: _Kept,
        method: str,
        arguments: tuple,
        unwanted: list[int],
    ) -> tuple[object, Exception | None]:
        for number in unwanted:
            made.pop(number, None)
        try:
            function = getattr(self._make(kept, made), method)  # which may be a long download
            with self._turns:
                self._began[connection] = time.monotonic()
                return function(*arguments), None
        except Exception as error:  # the caller's to deal with
            return None, error
        finally:
            self._began.pop(connection, None)

    def _make(self, kept: _Kept | None, made: dict[int, object]) -> object:
        if kept is None:
            return self._networks
        if kept.number not in made:
            made[kept.number] = getattr(self._make(kept.owner, made), kept.method)(*kept.arguments)
        return made[kept.number]
