"""Why a camera could not be opened.

FFmpeg gives only a code, and its text holds the password. So where one code has several causes, the
camera is asked once more, without a login.
"""

import errno
import http.client
import re
import socket
import ssl
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Literal

import av

from analytics.settings.sources import LiveSettings
from analytics.sources.address import Address
from analytics.sources.certificates import (
    explain_distrust,
    fetch_certificate_name,
    is_for_another_name,
    make_context,
)

PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
ANSWER_S = 5.0  # a camera that has just answered FFmpeg will answer again within this
# FFmpeg answers only the last digest that is offered. 9.1 knows SHA-2; 8.1 does not.
_HAS_SHA_2 = av.library_versions["libavformat"] >= (63, 16)
DIGESTS = {"MD5", *(("SHA-256", "SHA-512-256") if _HAS_SHA_2 else ())}


@dataclass(frozen=True)
class Failure:
    reason: str
    # What must be mended, if waiting will not do.
    cause: Literal["login", "address", "stream"] | None = None


def diagnose(error: av.FFmpegError, address: Address, settings: LiveSettings) -> Failure:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return Failure(_explain_refusal(address, settings), "login")
    if isinstance(error, av.HTTPNotFoundError | av.HTTPBadRequestError):
        return Failure("it has no stream at that path", "address")
    if isinstance(error, av.ExitError):
        return Failure("it does not answer")
    if error.errno != errno.EIO and not isinstance(error, av.InvalidDataError | av.EOFError):
        return Failure(str(error.strerror).lower())
    try:
        headers = _ask(address, settings)
    except ssl.SSLCertVerificationError as distrust:
        return Failure(_explain_certificate(distrust, address, settings), "address")
    except (socket.gaierror, UnicodeError):
        return Failure("its host name is not known")
    except (OSError, http.client.HTTPException):
        return Failure("it does not answer")
    if address.scheme.startswith("http") and headers.get_content_maintype() != "multipart":
        return Failure(
            "it sends no Motion JPEG: give the address of its stream, not of a page or a snapshot, "
            "and download a video file first",
            "address",
        )
    return Failure("it sends no pictures")


def _explain_refusal(address: Address, settings: LiveSettings) -> str:
    offers: list[str] = []
    if address.user:  # otherwise the login may be in the path, and asking would repeat it
        with suppress(OSError, http.client.HTTPException):
            offers = _ask(address, settings).get_all("WWW-Authenticate", [])
    digests = [offer for offer in offers if offer.lower().startswith("digest")]
    named = digests and re.search(r'algorithm="?([\w-]+)', digests[-1], re.IGNORECASE)
    algorithm = named[1].upper().removesuffix("-SESS") if named else "MD5"
    if algorithm in DIGESTS:
        return "it refused the user name or password"
    upgrade = "" if _HAS_SHA_2 else ", or use PyAV 19.1, which knows SHA-256 and needs Python 3.12"
    return (
        f"it asks for a {algorithm} digest of the password, which this FFmpeg cannot make: set "
        f"the camera's digest algorithm to MD5 alone{upgrade}"
    )


def _explain_certificate(
    error: ssl.SSLCertVerificationError, address: Address, settings: LiveSettings
) -> str:
    if is_for_another_name(error):
        with suppress(OSError), _connect(address) as server:
            name = fetch_certificate_name(server, settings.ca_file)
            return (
                f"its certificate is for {name!r}, not {settings.certificate_name or address.host}"
                f": if that is this camera, set live.certificate_name = {name!r}"
            )
    return explain_distrust(error, settings.ca_file, "live.ca_file")


def _ask(address: Address, settings: LiveSettings) -> http.client.HTTPMessage:
    """The headers of the answer to a request for the stream."""
    with ExitStack() as stack:
        server = stack.enter_context(_connect(address))
        if address.scheme.endswith("s"):
            context = make_context(settings.ca_file)
            if not settings.verify_certificate:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            name = settings.certificate_name or address.host.strip("[]")
            server = stack.enter_context(context.wrap_socket(server, server_hostname=name))
        if address.scheme.startswith("http"):
            request = f"GET /{address.path.removeprefix('/')} HTTP/1.0\r\nHost: {address.host}"
        else:
            request = f"DESCRIBE {address.server}{address.path} RTSP/1.0\r\nCSeq: 1"
        server.sendall(f"{request}\r\n\r\n".encode())
        answer = stack.enter_context(server.makefile("rb"))
        if not answer.readline(1000):
            raise ConnectionResetError
        return http.client.parse_headers(answer)


def _connect(address: Address) -> socket.socket:
    port = address.port or PORTS[address.scheme]
    return socket.create_connection((address.host.strip("[]"), port), ANSWER_S)
