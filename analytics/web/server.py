"""Serves the pages' files, and answers their calls."""

import functools
import json
import logging
import os
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from analytics.errors import MENDABLE, SettingsError
from analytics.queries.formats import to_plain
from analytics.web.assets import list_assets
from analytics.web.guard import Guard

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "FFORMATION_TOKEN"
Call = Callable[..., Any]  # it takes JSON's values by name, and gives them or a Response
FindCall = Callable[[str], Call | None]


class WebServer:
    """It listens from the moment it is made, and answers once it is `run`."""

    def __init__(self, page: str, calls: FindCall, host: str = "127.0.0.1", port: int = 0) -> None:
        token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
        if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
            raise SettingsError(f"{TOKEN_VARIABLE} must be 16 or more letters, digits, - or _.")
        self._socket = _listen(host, port)
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
        shown = f"[{shown}]" if ":" in shown else shown
        self._origin = f"http://{shown}:{self._socket.getsockname()[1]}"
        self.address = f"{self._origin}/{token}/"
        self._guard = Guard(_build_app(page, calls), token, host)
        # The access log would hold the token.
        options: dict[str, Any] = {"access_log": False, "log_config": None, "proxy_headers": False}
        config = uvicorn.Config(
            self._guard, ws="none", lifespan="off", timeout_graceful_shutdown=2, **options
        )
        self._server = uvicorn.Server(config)

    def announce_and_run(self, opens_browser: bool) -> None:
        print(self.address, flush=True)
        log.info("Whoever has this address sees the pictures. Ctrl+C stops it.")
        if opens_browser:
            self._guard.ticket = secrets.token_urlsafe(24)
            address = f"{self._origin}/{self._guard.ticket}"
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        self.run()

    def run(self) -> None:
        """Until Ctrl+C, or `stop`."""
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise OSError(
            f"cannot listen on {host}, port {port} ({error.strerror}): give another --port, or 0 "
            "for any that is free."
        ) from None
    # Connections inherit it. Without it, each small answer would wait 40 ms to be sent.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _build_app(page: str, find_call: FindCall) -> Starlette:
    assets = list_assets()

    async def send_asset(request: Request) -> Response:
        """Names are looked up, and never become paths."""
        if asset := assets.get(request.path_params["name"] or page):
            return Response(asset.text, media_type=asset.media_type)
        return PlainTextResponse("There is no such page.", 404)

    async def answer(request: Request) -> Response:
        if not (call := find_call(request.path_params["name"])):
            return PlainTextResponse("There is no such call.", 404)
        try:
            arguments = dict(json.loads(await request.body()))
        except (ValueError, TypeError, RecursionError):
            return PlainTextResponse("A call takes a JSON object.", 400)
        return await run_in_threadpool(_call, call, arguments)

    return Starlette(
        routes=[Route("/call/{name}", answer, methods=["POST"]), Route("/{name:path}", send_asset)]
    )


@functools.lru_cache(64)
def _validating(call: Call) -> Call:
    return validate_call(config={"allow_inf_nan": False})(call)


def _call(call: Call, arguments: dict) -> Response:
    """What users can mend is an answer like any other, which the page shows them."""
    try:
        result = _validating(call)(**arguments)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return JSONResponse({"problem": f"{place}: {first['msg']}."})
    except MENDABLE as error:
        return JSONResponse({"problem": str(error)})
    if isinstance(result, Response):
        return result
    return Response(json.dumps({"result": to_plain(result)}), media_type="application/json")
