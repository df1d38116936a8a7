"""The thread that stays connected to a camera. It only receives, so it is never behind."""

import ssl
import threading
import time
from dataclasses import dataclass, field
from queue import SimpleQueue

import av

from analytics.errors import InputError
from analytics.media.video import LENIENT_METADATA, limit_size
from analytics.settings.sources import LiveSettings
from analytics.sources.address import Address

OPEN_TIMEOUT_S = 5.0
FIRST_RETRY_S = 0.25
LONGEST_RETRY_S = 3.0


@dataclass
class Session:
    """One connection."""

    decoder: av.VideoCodecContext
    pixel_aspect: float | None
    abandoned: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Arrival:
    session: Session
    packet: av.Packet
    at: float  # time.monotonic()


@dataclass(frozen=True)
class Loss:
    reason: str
    is_mistake: bool = False  # trying again will not help


class Connection:
    """Fills `inbox`. With `is_proven`, this address has worked before, so its path is right."""

    def __init__(self, address: Address, settings: LiveSettings, is_proven: bool) -> None:
        self.inbox: SimpleQueue[Arrival | Loss] = SimpleQueue()
        self._address, self._settings, self._is_proven = address, settings, is_proven
        self._options = _list_options(address, settings)
        self._has_connected = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        # Long enough to say goodbye to a camera that listens; they allow few connections.
        self._thread.join(timeout=1)

    def _stay_connected(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closed.is_set():
            began = time.monotonic()
            try:
                loss = self._receive()
            except av.FFmpegError as error:
                loss = self._explain(error)
            except ValueError as error:
                loss = Loss(str(error).rstrip("."), is_mistake=not self._has_connected)
            self.inbox.put(loss)
            if loss.is_mistake:
                return
            # A camera that was only starting up may not offer its paths at once.
            self._is_proven = True
            has_lasted = time.monotonic() - began > OPEN_TIMEOUT_S
            retry_s = FIRST_RETRY_S if has_lasted else min(2 * retry_s, LONGEST_RETRY_S)
            self._closed.wait(retry_s)

    def _receive(self) -> Loss:
        with av.open(
            self._address.reveal(),
            format="rtsp",
            options=self._options,
            timeout=(max(OPEN_TIMEOUT_S, self._settings.timeout_s), self._settings.timeout_s),
            **LENIENT_METADATA,
        ) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError("it sends no video that can be decoded")
            stream = container.streams.video[0]
            limit_size(stream, "it")
            self._has_connected = True
            session = Session(stream.codec_context, float(stream.sample_aspect_ratio or 1))
            for packet in container.demux(stream):
                if session.abandoned.is_set() or self._closed.is_set():
                    break
                if packet.size:
                    self.inbox.put(Arrival(session, packet, time.monotonic()))
        return Loss("the stream ended")

    def _explain(self, error: av.FFmpegError) -> Loss:
        """The error's own text holds the password, so only its code's description is used."""
        is_start = not self._has_connected
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return Loss("it refused the user name or password", is_start)
        if isinstance(error, av.HTTPNotFoundError | av.HTTPBadRequestError):
            return Loss("it has no stream at that path", not self._is_proven)
        if isinstance(error, av.ExitError | av.InvalidDataError):
            return Loss("it does not answer")
        if self._options.get("tls_verify") == "1" and error.errno == 5:
            reason = (
                "its certificate cannot be verified: give it as live.ca_file, or set "
                "live.verify_certificate = false"
            )
            return Loss(reason, not self._is_proven)
        return Loss(str(error.strerror).lower())


def _list_options(address: Address, settings: LiveSettings) -> dict[str, str]:
    options = {
        "rtsp_transport": settings.transport,
        # Sound is never fetched, so it cannot make dead video look alive either.
        "allowed_media_types": "video",
        # Whatever is read while probing arrives late.
        "analyzeduration": "200000",
        "fpsprobesize": "0",
        "buffer_size": str(2**22),  # of the UDP socket: a keyframe comes in one burst
    }
    if address.scheme == "rtsps":
        options["tls_verify"] = str(int(settings.verify_certificate))
        if settings.ca_file and not settings.ca_file.is_file():
            raise FileNotFoundError(f"there is no certificate file {settings.ca_file}.")
        if trusted := settings.ca_file or ssl.get_default_verify_paths().cafile:
            options["ca_file"] = str(trusted)
    return options
