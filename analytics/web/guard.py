"""What every request must pass, since the app shows pictures of people."""

import ipaddress
import re
import secrets
import socket

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_REQUEST_BYTES = 2_000_000  # a thousand shapes of a hundred corners
_HEADERS = {
    "cache-control": "no-store",  # or the browser would keep pictures on disk
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """The token is the first step of every path. A cookie would also go to the host's other ports.

    `ticket` leads to the token once. It is what a browser is started with, because other users
    of a computer can read a command line.
    """

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token = app, token
        self._names = {"localhost", host.lower()}
        self._is_local = host == "localhost" or _is_loopback(host)
        if not self._is_local:
            own = socket.gethostname().lower()
            self._names |= {own, f"{own}.local"}
        self.ticket: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(scope) or self._app
        await answer(dict(scope) | {"root_path": f"/{self._token}"}, receive, send_guarded)

    def _answer(self, scope: Scope) -> Response | None:
        """None lets the request through."""
        headers = Headers(scope=scope)
        host, given = headers.get("host", ""), scope["path"].removeprefix("/").partition("/")[0]
        if not self._is_own(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This request came by way of another site.", 403)
        if self.ticket and _is_same(given, self.ticket):
            self.ticket = None
            return RedirectResponse(f"/{self._token}/")
        if not _is_same(given, self._token):
            return PlainTextResponse("Open the whole address that fformation printed.", 403)
        if scope["path"] == f"/{given}":
            return RedirectResponse(f"/{given}/")
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request must state its length.", 411)
        if int(headers.get("content-length", 0)) > MOST_REQUEST_BYTES:
            return PlainTextResponse(f"The limit is {MOST_REQUEST_BYTES // 10**6} MB.", 413)
        return None

    def _is_own(self, host: str) -> bool:
        """A name that someone else pointed at this computer would make their page one of ours."""
        name = re.sub(r":\d+$", "", host.lower()).strip("[]")
        try:
            return (
                name in self._names or ipaddress.ip_address(name).is_loopback or not self._is_local
            )
        except ValueError:
            return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
