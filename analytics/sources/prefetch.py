"""Reading ahead in a thread, so that decoding overlaps with inference."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import Empty, Queue
from typing import TypeVar

Item = TypeVar("Item")

# How far decoding may run ahead of the networks, and they ahead of tracking.
MOST_WAITING_PICTURES = 16
MOST_WAITING_PIXELS = 16_000_000
MOST_IN_BATCH = 50  # items without a picture cost less than handing them from thread to thread


def count_waiting(size: tuple[int, int]) -> int:
    return min(max(MOST_WAITING_PIXELS // (size[0] * size[1]), 2), MOST_WAITING_PICTURES)


def read_ahead(
    items: Generator[Item], most: int, prepare: Callable[[Item], bool] = lambda item: True
) -> Generator[Item]:
    """The same items and errors, each one prepared.

    `prepare` says whether the item now holds a picture. At most `most` of those are kept waiting.
    """
    waiting: Queue[list[Item] | Exception | None] = Queue(most)
    unwanted = threading.Event()

    def read() -> None:
        batch: list[Item] = []
        failure = None
        try:
            with closing(items):
                for item in items:
                    has_picture = prepare(item)
                    batch.append(item)
                    if has_picture or len(batch) == MOST_IN_BATCH:
                        waiting.put(batch)
                        batch = []
                    if unwanted.is_set():
                        return
        except Exception as error:
            failure = error
        waiting.put(batch)
        waiting.put(failure)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    try:
        while (entry := waiting.get()) is not None:
            if isinstance(entry, Exception):
                raise entry
            yield from entry
    finally:
        unwanted.set()
        while thread.is_alive():
            with suppress(Empty):
                waiting.get(timeout=0.01)
