"""The thread that stays connected to a camera. It only receives, so it is never behind."""

import ssl
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

import av

from analytics.errors import InputError
from analytics.media.frames import limit_size
from analytics.media.video import LENIENT_METADATA
from analytics.settings.sources import LiveSettings
from analytics.sources.address import Address
from analytics.sources.backoff import Backoff, make_login_backoff
from analytics.sources.certificates import read_certificates
from analytics.sources.diagnosis import Failure, diagnose

# Some servers send nothing until the next keyframe, and some cameras a frame in ten seconds.
LONGEST_SILENCE_S = 25.0
LASTING_S = 5.0  # after a connection this long, the next is tried at once


@dataclass(frozen=True)
class Session:
    """One connection."""

    decoder: av.VideoCodecContext
    is_timed: bool  # Motion JPEG has no timestamps, and FFmpeg makes some up
    abandoned: threading.Event


@dataclass(frozen=True)
class Arrival:
    session: Session
    packet: av.Packet
    at: float  # time.monotonic()


@dataclass(frozen=True)
class Disconnection:
    reason: str
    is_mistake: bool = False  # trying again will not help


class Connection:
    """Fills `inbox`. With `is_proven`, this address has worked before, so its path is right."""

    def __init__(self, address: Address, settings: LiveSettings, is_proven: bool) -> None:
        self.inbox: SimpleQueue[Arrival | Disconnection] = SimpleQueue()
        self._address, self._settings, self._is_proven = address, settings, is_proven
        self._format = "rtsp" if address.scheme.startswith("rtsp") else "mpjpeg"
        self._folder: TemporaryDirectory | None = None
        self._options = self._list_options()
        self._has_worked = False
        self._retries, self._logins = Backoff(first_s=0.25, longest_s=3), make_login_backoff()
        self._start()

    def reconnect(self) -> None:
        """A read cannot be interrupted, so the old thread is left to end by itself."""
        self._abandoned.set()
        self._start()

    def close(self) -> None:
        self._abandoned.set()
        # Long enough to say goodbye to a camera that listens; they allow few connections.
        self._thread.join(timeout=1)
        if self._folder:
            self._folder.cleanup()

    def _start(self) -> None:
        self._abandoned = abandoned = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, args=[abandoned], daemon=True)
        self._thread.start()

    def _stay_connected(self, abandoned: threading.Event) -> None:
        while not abandoned.is_set():
            began, failure = time.monotonic(), self._try(abandoned)
            if abandoned.is_set():
                return
            is_first = not (self._is_proven if failure.cause == "address" else self._has_worked)
            if failure.cause and is_first:
                self.inbox.put(Disconnection(failure.reason, is_mistake=True))
                return
            # A camera that was only starting up may not offer its paths at once.
            self._is_proven = True
            if time.monotonic() - began > LASTING_S:
                self._retries.reset()
            wait_s, reason = self._retries.lengthen(), failure.reason
            if failure.cause == "login":
                wait_s = self._logins.lengthen()
                reason += f" (next try in {wait_s / 60:.0f} minutes, so as not to be locked out)"
            self.inbox.put(Disconnection(reason))
            abandoned.wait(wait_s)

    def _try(self, abandoned: threading.Event) -> Failure:
        has_received = False
        try:
            for arrival in self._receive(abandoned):
                has_received = self._has_worked = self._is_proven = True
                self.inbox.put(arrival)
        except av.FFmpegError as error:
            if not has_received:
                return diagnose(error, self._address, self._settings)
        except InputError as error:
            return Failure(str(error).rstrip("."), "stream")
        return Failure("the stream ended")

    def _receive(self, abandoned: threading.Event) -> Iterator[Arrival]:
        with av.open(
            self._address.reveal(),
            format=self._format,
            options=self._options,
            timeout=max(LONGEST_SILENCE_S, self._settings.timeout_s),
            **LENIENT_METADATA,
        ) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError("it sends no video that can be decoded")
            stream = container.streams.video[0]
            limit_size(stream, "it")
            session = Session(stream.codec_context, self._format == "rtsp", abandoned)
            self._logins.reset()
            for packet in container.demux(stream):
                if abandoned.is_set():
                    break
                if packet.size:
                    yield Arrival(session, packet, time.monotonic())

    def _list_options(self) -> dict[str, str]:
        settings = self._settings
        options = {
            # The least there is: whatever is read while probing arrives late.
            "probesize": "32",
            "fpsprobesize": "0",
            "tls_verify": str(int(settings.verify_certificate)),
        }
        if self._format == "rtsp":
            options |= {
                "rtsp_transport": settings.transport,
                # Sound is never fetched, so it cannot make dead video look alive either.
                "allowed_media_types": "video",
                "buffer_size": str(2**22),  # of the UDP socket: a keyframe comes in one burst
            }
        else:
            options["http_proxy"] = ""  # the environment's proxy would see the login
        if settings.certificate_name:
            options["verifyhost"] = settings.certificate_name
        if settings.ca_file:
            # FFmpeg reads only PEM, and only from a file.
            certificates = read_certificates(settings.ca_file)
            self._folder = TemporaryDirectory(ignore_cleanup_errors=True)
            (path := Path(self._folder.name, "trusted.pem")).write_text(certificates)
            options["ca_file"] = str(path)
        elif trusted := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = trusted
        return options
