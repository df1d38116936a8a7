"""Publishing events to an MQTT broker, from the client's own thread."""

import logging
import re
import threading
from contextlib import suppress

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from analytics.errors import SettingsError
from analytics.sources.address import Address

log = logging.getLogger(__name__)

PASSWORD_ENV = "FFORMATION_MQTT_PASSWORD"
PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker:
    """While the broker is away, up to `most_waiting` events wait for it."""

    def __init__(self, url: str, most_waiting: int) -> None:
        self._address = address = Address.parse(url, tuple(PORTS)).with_password(None, PASSWORD_ENV)
        self._prefix = address.path.strip("/") or "fformation"
        if re.search("[+#]", self._prefix):
            raise SettingsError("an MQTT topic cannot hold + or #.")
        self._problem: str | None = None
        self._unconfirmed = 0
        self._changed = threading.Condition()
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2)
        if address.user:
            client.username_pw_set(address.user, address.password)
        if address.scheme == "mqtts":
            client.tls_set()
        client.max_queued_messages_set(most_waiting)
        client.reconnect_delay_set(1, 5)
        client.on_connect = lambda _, __, ___, code, ____: self._tell(
            f"refuses the connection ({code})" if code.is_failure else None
        )
        client.on_connect_fail = lambda *_: self._tell("cannot be reached")
        client.on_publish = lambda *_: self._count(-1)
        client.connect_async(address.host, address.port or PORTS[address.scheme], keepalive=15)
        client.loop_start()

    def publish(self, source: str, kind: str, payload: bytes) -> None:
        topic = f"{self._prefix}/{re.sub('[+#/]', '_', source)}/{kind}"
        if self._client.publish(topic, payload, qos=1).rc != mqtt.MQTT_ERR_QUEUE_SIZE:
            self._count(1)

    def close(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._unconfirmed <= 0, timeout=2):
                log.warning("%d events did not reach %s.", self._unconfirmed, self._address)
        # Its thread is not waited for, as it may be in the middle of connecting.
        with suppress(OSError):
            self._client.disconnect()

    def _count(self, change: int) -> None:
        with self._changed:
            self._unconfirmed += change
            self._changed.notify()

    def _tell(self, problem: str | None) -> None:
        if problem != self._problem:
            log.warning("The broker %s %s.", self._address, problem or "is back")
        self._problem = problem
