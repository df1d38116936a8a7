"""Progress on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Self

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

if TYPE_CHECKING:
    from analytics.store.status import Status

log = logging.getLogger(__name__)

LINE_EVERY_S = 15.0  # where there is no terminal for a bar


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a function to call with how much is done, and of how much."""
    with _open_bar() as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class RunProgress:
    """One bar for all recordings, whose seconds `lengths` gives. A context manager."""

    def __init__(self, lengths: Mapping[str, float]) -> None:
        self._lengths = lengths
        self._done = dict.fromkeys(lengths, 0.0)
        self._found_done_s = 0.0  # by earlier runs
        self._heard: set[str] = set()
        self._peopled: set[str] = set()
        self._began = self._printed_at = time.monotonic()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._bar = self._stack.enter_context(_open_bar(disable=not self._lengths))
        self._task = self._bar.add_task("Starting", total=sum(self._lengths.values()))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def update(self, status: "Status") -> None:
        name = status.source
        is_first = name not in self._heard and (status.frames or not status.is_active)
        if is_first:
            self._heard.add(name)
        if status.people is not None and (
            is_first or (status.people and name not in self._peopled)
        ):
            self._peopled |= {name} if status.people else set()
            people = "1 person" if status.people == 1 else f"{status.people} people"
            log.info("%s: %s in view at %s.", name, people, format_duration(status.time_s or 0))
        if name not in self._lengths:
            return
        is_over = status.state in ("finished", "failed")
        self._done[name] = (
            self._lengths[name] if is_over else min(status.done_s, self._lengths[name])
        )
        self._found_done_s += self._done[name] if is_first else 0
        done_s, total_s = sum(self._done.values()), sum(self._lengths.values())
        text = f"{format_duration(done_s)} of {format_duration(total_s)}"
        if len(self._lengths) == 1 and status.people is not None:
            text += f", {status.people} in view"
        self._bar.update(self._task, completed=done_s, description=text)
        now = time.monotonic()
        if self._bar.disable and now - self._printed_at >= LINE_EVERY_S and done_s < total_s:
            self._printed_at = now
            speed = (done_s - self._found_done_s) / (now - self._began)
            left = (
                f", about {format_duration((total_s - done_s) / speed)} left" if speed > 0 else ""
            )
            log.info("%.0f%%: %s%s.", 100 * done_s / total_s, text, left)


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


@contextmanager
def _open_bar(disable: bool = False) -> Iterator[Progress]:
    console = Console(stderr=True)
    disable = disable or not console.is_terminal
    handlers = [
        handler
        for handler in logging.getLogger().handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr
    ]
    plain = sys.stderr
    with Progress(console=console, transient=True, redirect_stdout=False, disable=disable) as bar:
        # The bar has replaced sys.stderr, so that lines appear above it.
        for handler in handlers:
            handler.setStream(sys.stderr)
        try:
            yield bar
        finally:
            for handler in handlers:
                handler.setStream(plain)
