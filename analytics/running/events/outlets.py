"""Where events go: a file in the run, standard output, and MQTT. None of them can hold up a run."""

import json
import logging
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Full, Queue

from analytics.errors import SettingsError
from analytics.running.events.groups import Event
from analytics.settings.sources import EventSettings
from analytics.store.guard import EVENTS_FILE, MARKER
from analytics.store.run import Run

log = logging.getLogger(__name__)

MOST_WAITING = 10_000  # a busy camera's day, in a few megabytes


class Outlets:
    def __init__(self, out: Path, settings: EventSettings) -> None:
        self._path, self._lock = out / EVENTS_FILE, Run(out).lock_events()
        self._broker = None
        if settings.mqtt is not None:
            try:
                from analytics.running.events.mqtt import Broker
            except ModuleNotFoundError:
                raise SettingsError("MQTT needs the extra: install 'fformation[mqtt]'.") from None
            self._broker = Broker(settings.mqtt.get_secret_value(), settings, MOST_WAITING)
        self._unprinted: Queue[bytes | None] = Queue(MOST_WAITING)
        self._printer = threading.Thread(target=self._print, daemon=True)
        self._printer.start()

    def send(self, event: Event) -> None:
        line = json.dumps(event, ensure_ascii=False).encode()
        if self._broker:
            self._broker.publish(event)
        with suppress(Full):
            self._unprinted.put_nowait(line + b"\n")
        # A worker may crash before it has made the run, and its successor needs the folder empty.
        if not self._path.with_name(MARKER).exists():
            return
        try:
            with self._lock, self._path.open("ab") as file:
                file.write(line + b"\n")
        except OSError as error:
            log.warning("An event is missing from %s: %s.", self._path, error.strerror)

    def close(self) -> None:
        with suppress(Full):
            self._unprinted.put_nowait(None)
        self._printer.join(timeout=2)
        if self._broker:
            self._broker.close()

    def _print(self) -> None:
        # Unbuffered, or a reader that has stopped reading would keep Python from exiting.
        with suppress(OSError):
            while (line := self._unprinted.get()) is not None:
                os.write(sys.stdout.fileno(), line)
