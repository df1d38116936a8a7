"""Publishing events to an MQTT broker, from the clients' own threads."""

import json
import logging
import re
import ssl
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from queue import Full, Queue

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from analytics.errors import SettingsError
from analytics.running.events.groups import Event
from analytics.settings.sources import EventSettings
from analytics.sources.address import Address
from analytics.sources.certificates import explain_distrust, make_context

log = logging.getLogger(__name__)

PASSWORD_ENV = "FFORMATION_MQTT_PASSWORD"
PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S = 15  # after half as long again without a word, the broker publishes the last will
CLOSING_S = 2.0  # how long the end of a run waits for the broker


class Broker:
    """While the broker is away, up to `most_waiting` events of each source wait for it."""

    def __init__(self, url: str, settings: EventSettings, most_waiting: int) -> None:
        self.address = address = Address.parse(url, tuple(PORTS)).with_password(None, PASSWORD_ENV)
        self.prefix = address.path.strip("/") or "fformation"
        if re.search("[+#]", self.prefix):
            raise SettingsError("an MQTT topic cannot hold + or #.")
        self.context = make_context(settings.ca_file) if address.scheme == "mqtts" else None
        self._ca_file, self._most_waiting = settings.ca_file, most_waiting
        self._channels: dict[str, _Channel] = {}
        self._problem: str | None = None

    def publish(self, event: Event) -> None:
        if (source := event["source"]) not in self._channels:
            self._channels[source] = _Channel(self, source, self._most_waiting)
        self._channels[source].put(event)

    def close(self) -> None:
        # Subscribers cannot see the end of the output, as a reader of standard output can.
        for source, channel in self._channels.items():
            if channel.up:
                channel.put(_make_down(source, "the run stopped", datetime.now(UTC).isoformat()))
        deadline = time.monotonic() + CLOSING_S
        if lost := sum(channel.close(deadline) for channel in self._channels.values()):
            log.warning(
                "%d events did not reach %s; the run keeps them.", lost, self.address.server
            )

    def tell(self, problem: str | None) -> None:
        if problem != self._problem:
            log.warning("The broker %s %s.", self.address.server, problem or "is back")
        self._problem = problem

    def tell_failure(self) -> None:
        # The client calls this while it handles the error, and does not pass it.
        if isinstance(error := sys.exception(), ssl.SSLCertVerificationError):
            self.tell("is not used, as " + explain_distrust(error, self._ca_file, "events.ca_file"))
        else:
            self.tell("cannot be reached")


class _Channel:
    """One source's connection: a connection has only one last will."""

    def __init__(self, broker: Broker, source: str, most_waiting: int) -> None:
        self.up: Event | None = None  # its `camera_up`, until it goes down
        self._broker, address = broker, broker.address
        self._topic = f"{broker.prefix}/{re.sub('[+#/]', '_', source)}"
        self._waiting: Queue[Event | None] = Queue(most_waiting)
        self._dropped = 0
        self._has_connected, self._confirmed = threading.Event(), threading.Semaphore(0)
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2)
        if address.user:
            client.username_pw_set(address.user, address.password)
        if broker.context:
            client.tls_set_context(broker.context)
        client.will_set(*self._pack(_make_down(source, "the run was killed or cut off")), qos=1)
        client.reconnect_delay_set(1, 5)
        client.on_connect = lambda _, __, ___, code, ____: self._on_connect(code)
        client.on_connect_fail = lambda *_: broker.tell_failure()
        client.on_publish = lambda *_: self._confirmed.release()
        port = address.port or PORTS[address.scheme]
        client.connect_async(address.host.strip("[]"), port, KEEPALIVE_S)
        client.loop_start()
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()

    def put(self, event: Event) -> None:
        self.up = {"camera_up": event, "camera_down": None}.get(event["event"], self.up)
        try:
            self._waiting.put_nowait(event)
        except Full:
            self._dropped += 1

    def close(self, deadline: float) -> int:
        """How many events were not confirmed."""
        unconfirmed = self._waiting.unfinished_tasks
        with suppress(Full):
            self._waiting.put_nowait(None)
            self._sender.join(deadline - time.monotonic())
            unconfirmed = self._waiting.unfinished_tasks - 1
        # Its thread is not waited for, as it may be in the middle of connecting.
        with suppress(OSError):
            self._client.disconnect()
        return unconfirmed + self._dropped

    def _on_connect(self, code: ReasonCode) -> None:
        self._broker.tell(f"refuses the connection ({code})" if code.is_failure else None)
        if not code.is_failure:
            if self._has_connected.is_set() and (up := self.up):
                self.put(up)  # the lost connection's last will has said otherwise
            self._has_connected.set()

    def _send(self) -> None:
        """One at a time, since the client reorders those that it gets while it connects."""
        while (event := self._waiting.get()) is not None:
            self._has_connected.wait()
            self._client.publish(*self._pack(event), qos=1)
            self._confirmed.acquire()
            self._waiting.task_done()

    def _pack(self, event: Event) -> tuple[str, str]:
        return f"{self._topic}/{event['event']}", json.dumps(event, ensure_ascii=False)


def _make_down(source: str, reason: str, timestamp: str | None = None) -> Event:
    return {"event": "camera_down", "source": source, "timestamp": timestamp, "reason": reason}
