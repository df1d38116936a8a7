"""Events, against a real broker."""

import json
import socket
import sys
import threading
from contextlib import closing, contextmanager

import paho.mqtt.client as mqtt
import pytest

from analytics.running.events.outlets import Outlets
from analytics.settings.sources import EventSettings
from analytics.store.run import Run
from benchmarks.servers import Mosquitto, wait_for
from tests.mock_cameras import make_certificate
from tests.programs import require

UP = {"event": "camera_up", "source": "hall"}


@pytest.fixture(autouse=True)
def _mosquitto():
    require("mosquitto")


@contextmanager
def listen(broker):
    """Gives the list of the topics and payloads that are heard."""
    heard, subscribed = [], threading.Event()
    listener = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    listener.on_message = lambda _, __, message: heard.append((message.topic, message.payload))
    listener.on_subscribe = lambda *_: subscribed.set()
    listener.connect("127.0.0.1", broker.port)
    listener.subscribe("#", qos=1)
    listener.loop_start()
    assert subscribed.wait(30)
    yield heard
    listener.disconnect()


def open_outlets(folder, url, **settings):
    return closing(Outlets(folder, EventSettings(mqtt=url, **settings)))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_events_wait_for_a_broker_that_is_away(tmp_path):
    Run.create(tmp_path)
    broker = Mosquitto(tmp_path)
    with broker, open_outlets(tmp_path, f"mqtt://127.0.0.1:{broker.port}/site") as outlets:
        with listen(broker) as heard:
            broker.freeze()
            for number in range(300):
                outlets.send({"event": "group_formed", "source": "a/b", "group_id": number})
            broker.thaw()
            wait_for(lambda: len(heard) >= 300)
        broker.stop()
        outlets.send({"event": "camera_down", "source": "a/b"})
    lines = (tmp_path / "events.jsonl").read_bytes().splitlines()
    assert heard == [("site/a_b/group_formed", line) for line in lines[:-1]]
    assert len(lines) == 301


def test_subscribers_hear_when_a_run_is_cut_off_comes_back_and_stops(tmp_path):
    def list_heard(source):
        events = [json.loads(payload) for topic, payload in heard if f"/{source}/" in topic]
        return [event.get("reason", event["event"]) for event in events]

    with Mosquitto(tmp_path) as broker, listen(broker) as heard:
        with open_outlets(tmp_path, f"mqtt://127.0.0.1:{broker.port}") as outlets:
            outlets.send(UP)
            outlets.send(UP | {"source": "door"})
            wait_for(lambda: len(heard) == 2)
            # All that the broker sees of a kill.
            outlets._broker._channels["hall"]._client.socket().shutdown(socket.SHUT_RDWR)
            wait_for(lambda: len(heard) >= 4)
        wait_for(lambda: list_heard("hall")[-1] == list_heard("door")[-1] == "the run stopped")
    assert heard[2][0] == "fformation/hall/camera_down"
    assert list_heard("hall")[:2] == ["camera_up", "the run was killed or cut off"]
    assert list_heard("hall")[-2:] == list_heard("door") == ["camera_up", "the run stopped"]


def test_a_private_authority_is_asked_for_and_then_trusted(tmp_path, caplog):
    certificate = make_certificate(tmp_path / "broker", "broker", "IP:127.0.0.1")
    with Mosquitto(tmp_path, certificate) as broker, listen(broker) as heard:
        url = f"mqtts://127.0.0.1:{broker.tls_port}"
        with open_outlets(tmp_path, url) as outlets:
            outlets.send(UP | {"source": "distrusted"})
            wait_for(lambda: "as events.ca_file" in caplog.text)
        with open_outlets(tmp_path, url, ca_file=certificate[0]) as outlets:
            outlets.send(UP)
            assert wait_for(lambda: heard)[0][0] == "fformation/hall/camera_up"
