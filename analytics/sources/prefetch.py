"""Reading ahead in a thread, so that decoding overlaps with inference."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import Empty, Queue
from typing import TypeVar

Item = TypeVar("Item")

# How far decoding may run ahead of the networks, and they ahead of tracking.
MOST_WAITING_FRAMES = 32
MOST_WAITING_PIXELS = 25_000_000


def count_waiting(size: tuple[int, int]) -> int:
    return min(max(MOST_WAITING_PIXELS // (size[0] * size[1]), 2), MOST_WAITING_FRAMES)


def read_ahead(
    items: Generator[Item], most: int, prepare: Callable[[Item], None] = lambda item: None
) -> Generator[Item]:
    """The same items and errors, with at most `most` of them waiting, each one prepared."""
    waiting: Queue[tuple[Item] | Exception | None] = Queue(most)
    unwanted = threading.Event()

    def read() -> None:
        try:
            with closing(items):
                for item in items:
                    prepare(item)
                    waiting.put((item,))
                    if unwanted.is_set():
                        return
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    try:
        while (entry := waiting.get()) is not None:
            if isinstance(entry, Exception):
                raise entry
            yield entry[0]
    finally:
        unwanted.set()
        while thread.is_alive():
            with suppress(Empty):
                waiting.get(timeout=0.01)
