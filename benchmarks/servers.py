"""Real servers on 127.0.0.1, and a camera that publishes to one. Tests use them too."""

import getpass
import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from urllib.parse import quote

import av

USER, PASSWORD = "viewer", "Xy#7q@Zk!9w"


def find_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=60):
    """The condition's first true value. The timeout only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def has_password(text):
    return any(form in text for form in (PASSWORD, quote(PASSWORD, safe=""), PASSWORD[-5:]))


class Server:
    """A context manager."""

    def __init__(self, command, port, folder):
        self.command, self.port, self.folder = command, port, folder

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        wait_for(self._is_listening)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def _is_listening(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Mosquitto(Server):
    """`certificate` (and its key) adds mqtts."""

    def __init__(self, folder, certificate=None):
        port, self.tls_port, config = find_port(), find_port(), folder / "mosquitto.conf"
        # Started by root, it would become a user who cannot read the folder.
        lines = [f"user {getpass.getuser()}", "allow_anonymous true", f"listener {port} 127.0.0.1"]
        if certificate:
            lines += [f"listener {self.tls_port} 127.0.0.1", f"certfile {certificate[0]}"]
            lines += [f"keyfile {certificate[1]}"]
        config.write_text("\n".join([*lines, ""]))
        super().__init__(["mosquitto", "-c", config], port, folder)


class MediaMtx(Server):
    """Anyone may publish; reading takes the password. `certificate` (and its key) adds rtsps."""

    def __init__(self, folder, certificate=None):
        port, self.tls_port, udp = find_port(), find_port(), find_port() // 4 * 4
        config = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics"], False),
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspsAddress": f"127.0.0.1:{self.tls_port}",
            "rtspTransports": ["tcp", "udp"],
            **{
                f"{name}Address": f"127.0.0.1:{udp + step}"
                for step, name in enumerate(["rtp", "rtcp", "srtp", "srtcp"])
            },
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": USER, "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            config["rtspEncryption"] = "optional"
            config["rtspServerCert"], config["rtspServerKey"] = map(str, certificate)
        (folder / "mediamtx.yml").write_text(json.dumps(config))
        super().__init__(["mediamtx", folder / "mediamtx.yml"], port, folder)

    def url(self, path, login=f"{USER}:{PASSWORD}"):
        return f"rtsp://{login}@127.0.0.1:{self.port}/{path}"


def start_cluster(workers, folder):
    """Dask, with no port open to other computers. A context manager."""
    import distributed  # an extra

    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=find_port(),
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
    )


def film(path, images, fps, codec="libx264", keyframe_every=None):
    """Codes RGB pictures as a camera does: no B-frames, and a keyframe each second."""
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "crf": "20", "bf": "0", "g": str(keyframe_every or fps)}
        if codec == "libx265":
            options["x265-params"] = "log-level=none:open-gop=0"
        stream = container.add_stream(codec, fps, options)
        for index, image in enumerate(images):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            picture = av.VideoFrame.from_ndarray(image, format="rgb24")
            picture.pts, picture.time_base = index, Fraction(1, fps)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


class Publisher:
    """Plays a file from `film` round and round in real time, as a camera would. A context manager.

    While `is_dead`, only sound is sent. `began` is the `time.time()` of the first frame.
    """

    def __init__(self, server, path, video, with_sound=False):
        self._url = f"rtsp://127.0.0.1:{server.port}/{path}"
        self._video, self._with_sound = video, with_sound
        self.is_dead, self.began = False, None
        self._closed, self._connected = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_publishing, daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._connected.wait(30)
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join(10)

    def _keep_publishing(self):
        with av.open(str(self._video)) as source:
            stream = source.streams.video[0]
            packets = [bytes(packet) for packet in source.demux(stream) if packet.size]
            while not self._closed.is_set():
                with suppress(av.FFmpegError):
                    self._publish(stream, packets)
                self._closed.wait(0.1)

    def _publish(self, template, packets):
        fps = round(float(template.average_rate))
        options = {"rtsp_transport": "tcp", "max_interleave_delta": "1"}
        with av.open(self._url, "w", "rtsp", container_options=options) as output:
            video = output.add_stream_from_template(template)
            sound = None
            if self._with_sound:
                sound = output.add_stream("pcm_mulaw", 8000, layout="mono")
            output.start_encoding()
            self.began = self.began or time.time()
            self._connected.set()
            first = index = int((time.time() - self.began) * fps)
            while not self._closed.wait(self.began + index / fps - time.time()):
                contents = [(sound, b"\xff" * (8000 // fps))] if sound else []
                contents += [] if self.is_dead else [(video, packets[index % len(packets)])]
                for stream, content in contents:
                    packet = av.Packet(content)
                    packet.stream, packet.time_base = stream, Fraction(1, fps)
                    packet.pts = packet.dts = index - first
                    output.mux(packet)
                index += 1
