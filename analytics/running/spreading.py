"""A long recording's picture work, spread over workers and put back in order.

Only the stages after it carry anything from one stretch to the next, and they run in one place.
"""

import logging
import math
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Protocol

from analytics.media.frames import Bookmark, Size
from analytics.pipeline.models import Models
from analytics.running.stretches import Findings, Piece, SeenFrame, Viewer, look_ahead

log = logging.getLogger(__name__)

WAKE_EVERY_S = 0.1  # to notice a stop while waiting for a worker


class Pool(Protocol):
    """Workers that look at stretches."""

    def count_ahead(self) -> int:
        """How many stretches to ask for before they are needed."""

    def submit(self, viewer: Viewer, pieces: Sequence[Piece]) -> Future[list[Findings]]: ...

    def close(self) -> None:
        """Gives up whatever is not done."""


class LocalPool:
    """Through loky, whose processes do not import the caller's script again."""

    def __init__(self, cores: int, stretches: int) -> None:
        from loky import ProcessPoolExecutor

        self._workers = max(min(cores, stretches - 1), 1)
        self._threads = max(cores // stretches, 1)
        self._executor = ProcessPoolExecutor(
            self._workers, initializer=_follow_parent, initargs=(os.getpid(),)
        )

    def count_ahead(self) -> int:
        return 2 * self._workers  # so that a slow stretch leaves no worker idle

    def submit(self, viewer: Viewer, pieces: Sequence[Piece]) -> Future[list[Findings]]:
        return self._executor.submit(look_ahead, viewer, pieces, self._threads)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _follow_parent(pid: int) -> None:
    """Only the parent answers Ctrl-C, and no worker outlives it."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                threading.Event().wait(1)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Interrupted(Exception):
    """For `on_wait` to raise."""


class SpreadRecording:
    """Looks at the first stretch itself, so that rows come at once, and at any that fails.

    `on_wait` is called again and again while it has no frame to give.
    """

    def __init__(
        self,
        viewer: Viewer,
        models: Models,
        stretches: Iterable[list[Piece]],
        until_s: float,
        pool: Pool,
        on_wait: Callable[[], None],
    ) -> None:
        self._viewer, self._models, self._pool, self._on_wait = viewer, models, pool, on_wait
        self._pieces = self._list_findings(iter(stretches))
        self._until_s, self._has_warned = until_s, False

    def close(self) -> None:
        self._pool.close()

    def open(self, _: object) -> "SeenVideo":
        """The next file."""
        return SeenVideo(self._list_pieces_of_file(), self._look_again, self._on_wait)

    def _list_pieces_of_file(self) -> Iterator[tuple[Piece, Findings | None]]:
        for piece, findings in self._pieces:
            yield piece, findings
            if piece.to_s == math.inf:
                return

    def _look_again(self, piece: Piece, after: Bookmark | None) -> Findings:
        piece = piece if after else replace(piece, from_s=0.0)
        return next(self._viewer.look([piece], self._models, after))

    def _list_findings(
        self, stretches: Iterator[list[Piece]]
    ) -> Iterator[tuple[Piece, Findings | None]]:
        asked: deque[tuple[list[Piece], Future[list[Findings]] | None]] = deque()
        pieces = next(stretches, [])
        found = self._viewer.look(pieces, self._models)
        while pieces:
            while len(asked) < self._pool.count_ahead() and (later := next(stretches, None)):
                asked.append((later, self._ask(later)))
            for piece in pieces:
                yield piece, next(found, None)
            pieces, future = asked.popleft() if asked else ([], None)
            found = self._collect(future) if future else self._viewer.look(pieces, self._models)

    def _ask(self, pieces: list[Piece]) -> Future[list[Findings]] | None:
        if pieces[0].start_s >= self._until_s:
            return None
        try:
            return self._pool.submit(self._viewer, pieces)
        except RuntimeError as error:  # the pool is broken
            self._warn(error)
            return None

    def _collect(self, future: Future[list[Findings]]) -> Iterator[Findings]:
        while not wait([future], WAKE_EVERY_S).done:
            self._on_wait()
        if error := future.exception():
            # A fault of the input shows again here, once all that comes before it is stored.
            self._warn(error)
            return iter([])
        return iter(future.result())

    def _warn(self, error: BaseException) -> None:
        if not self._has_warned:
            self._has_warned, reason = True, str(error).partition("\n")[0].rstrip(".")
            log.warning("A worker failed (%s), so its stretches are done more slowly.", reason)


@dataclass
class SeenVideo:
    """Stands in for a `VideoFile`. Frames are numbered here, as no worker can count them."""

    pieces: Iterator[tuple[Piece, Findings | None]]
    look_again: Callable[[Piece, Bookmark | None], Findings]
    on_wait: Callable[[], None]
    problems: list[str] = field(default_factory=list)
    ended_early: bool = False
    _last: Bookmark | None = None

    def read(self, size: Size, after: Bookmark | None) -> Generator[SeenFrame]:
        self._last, is_over = after, False
        for piece, findings in self.pieces:
            if is_over:  # the file is shorter than it declares
                continue
            if findings is None or not (yield from self._follow(piece, findings, after)):
                findings = self.look_again(piece, self._last)
                yield from self._follow(piece, findings, self._last)
            is_over, self.ended_early = findings.ends_file, findings.video.ended_early

    def _follow(
        self, piece: Piece, findings: Findings, after: Bookmark | None
    ) -> Generator[SeenFrame, None, bool]:
        """Whether it joined on at the very frame where the last piece ended, and gave them all."""
        is_joined = piece.from_s == 0 or self._last is after
        try:
            with closing(_iterate(findings.frames)) as frames:
                for frame in frames:
                    last, own = self._last, frame.bookmark
                    if not is_joined:
                        if not (is_joined := _is_same_frame(own, last)):
                            return False
                    elif last is None or own.time_s > last.time_s:
                        self._last = Bookmark(last.index + 1 if last else 0, own.time_s, own.pts)
                        yield SeenFrame(self._last, frame.taken)
                    else:
                        self.on_wait()
        finally:
            self.problems += findings.video.problems if is_joined else []
        return findings.is_whole


def _is_same_frame(own: Bookmark, last: Bookmark | None) -> bool:
    """After damage, times are rounded a little differently."""
    return last is not None and own.pts == last.pts and abs(own.time_s - last.time_s) < 1e-3


def _iterate(frames: Iterable[SeenFrame]) -> Generator[SeenFrame]:
    yield from frames
