"""A generator in a process of its own, which makes each item while the caller uses the last."""

import signal
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from analytics.errors import MENDABLE, RunError

T = TypeVar("T")


def run_ahead(generate: Callable[[], Iterable[T]]) -> Generator[T]:
    """`generate` and its items, none of them None, are pickled."""
    # loky's processes do not import the caller's script again. Its executor is of no use here, as
    # it replaces a worker whose memory has grown.
    from loky.backend import get_context

    context = get_context("loky")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_send_all, args=(generate, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        while (item := ours.recv()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    except EOFError:
        raise RunError("a worker process died. The same command carries on.") from None
    finally:
        process.terminate()
        process.join()
        ours.close()


def _send_all(generate: Callable[[], Iterable[object]], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller answers it
    with suppress(BrokenPipeError):  # the caller has gone
        try:
            for item in generate():
                pipe.send(item)
            pipe.send(None)
        except MENDABLE as error:
            pipe.send(error)
