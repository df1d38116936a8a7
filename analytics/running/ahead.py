"""Processes that work ahead of their caller, through loky, which imports no user's script again."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_items: Iterator[Any]  # in the worker


def start_workers(count: int) -> Any:
    """An executor. Only the parent answers Ctrl-C, and no worker outlives it."""
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(count, initializer=_follow_parent, initargs=(os.getpid(),))


def run_ahead(generate: Callable[[], Iterator[T]]) -> Generator[T]:
    """Another process makes each item while the caller uses the one before. None ends them."""
    executor = start_workers(1)
    try:
        coming = executor.submit(_begin, generate)
        while (item := coming.result()) is not None:
            coming = executor.submit(_go_on)
            yield item
    finally:
        executor.shutdown(kill_workers=True)


def _begin(generate: Callable[[], Iterator[T]]) -> T | None:
    global _items
    _items = generate()
    return _go_on()


def _go_on() -> Any:
    return next(_items, None)


def _follow_parent(pid: int) -> None:
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                threading.Event().wait(1)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
