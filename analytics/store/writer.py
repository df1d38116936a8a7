"""The one writer of a source: commits to its journal, and seals that into Parquet parts."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from analytics.store.info import SourceInfo
from analytics.store.losses import Loss, find_losses
from analytics.store.migrations import migrate
from analytics.store.parts import (
    Stretch,
    add_unlisted,
    index_parts,
    name_part,
    read_part,
    read_stretches,
    write_part,
    write_stretches,
)
from analytics.store.run import Run
from analytics.store.schema import conform

FRAMES_PER_COMMIT = 2000  # of rows made without a video: few enough to hold as Python objects
# Sealing holds the journal's rows in memory, so a fast source seals early.
MOST_UNSEALED_ROWS = 1_000_000


class SourceWriter:
    """A context manager. `info` is the stored one if the run already knows the source's name.

    `after_seal` is called now and then, when every row is in Parquet.
    """

    def __init__(
        self,
        run: Run,
        info: SourceInfo,
        seal_every_s: float = 600,
        after_seal: Callable[["SourceWriter"], object] = lambda writer: None,
    ) -> None:
        self.run = run
        [self.info] = run.register(info)
        self.folder = run.source_folder(self.info.number)
        self.stretches: list[Stretch] = []
        self._journal = run.journal(self.info.number)
        self._seal_every_s, self._after_seal = seal_every_s, after_seal
        self._sealed = 0

    def __enter__(self) -> Self:
        with self.run.lock_source(self.info) as lock:
            self.info = self.run.read_info(self.info.number)
            self._take_stock()
            self._seal_journal()
            migrate(self)
            self.seal()
            self._lock = lock.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.seal()

    def read_state(self) -> bytes | None:
        """The state of the last commit."""
        return self._journal.read_state()

    def erase_state(self) -> None:
        self._journal.erase_state()

    def update_info(self, **changes: Any) -> None:
        info = self.info.model_copy(update=changes)
        if info != self.info:
            self.run.save_info(info)
            self.info = info

    def commit(self, tables: Mapping[str, pa.Table], state: bytes | None = None) -> None:
        """Store new rows of any of the tables, together with the state that follows them."""
        self._journal.commit({name: conform(name, rows) for name, rows in tables.items()}, state)
        self._unsealed_rows += sum(map(len, tables.values()))
        self.seal_if_due()

    def seal_if_due(self) -> None:
        if self._unsealed_rows > MOST_UNSEALED_ROWS or time.monotonic() > self._next_seal:
            self.seal()

    def seal(self) -> None:
        """Move everything committed into new parts."""
        self._seal_journal()
        self._after_seal(self)
        # Arrow would keep the seal's working memory, idle, until the next one.
        pa.default_memory_pool().release_unused()
        self._unsealed_rows: int = 0
        self._next_seal: float = time.monotonic() + self._seal_every_s

    def list_parts(self) -> dict[int, dict[str, Path]]:
        return index_parts(self.run.path, self.run.list_tables())[self.info.number]

    def find_losses(self) -> list[Loss]:
        return find_losses(self.info, self.stretches, self.list_parts(), self._sealed)

    def find_last(self) -> Stretch | None:
        """The latest sealed stretch that has or had frames."""
        return next((stretch for stretch in reversed(self.stretches) if stretch.last), None)

    def add_stretch(self, batch: int, read: Callable[[str], list[pa.Table]]) -> None:
        """`read` gives a table's rows. A part that a cut-short seal left is kept."""
        tables, rows = [], None
        for name in sorted(self.run.list_tables(), key=lambda name: name == "frames"):
            pieces = [conform(name, piece) for piece in read(name) if len(piece)]
            rows = pa.concat_tables(pieces) if pieces else None
            if rows is not None:
                tables.append(name)
                if not (part := name_part(self.run.path, name, self.info.number, batch)).exists():
                    write_part(part, rows)
        others = [stretch for stretch in self.stretches if stretch.batch != batch]
        self.save_stretches([*others, Stretch.describe(batch, tables, rows)])

    def save_stretches(self, stretches: list[Stretch]) -> None:
        stretches = sorted(stretches, key=lambda stretch: stretch.batch)
        if stretches != self.stretches:
            write_stretches(self.run.stretches_path(self.info.number), stretches)
            self.stretches = stretches

    def _seal_journal(self) -> None:
        while (batch := self._journal.begin_seal()) is not None:
            self.add_stretch(batch, self._journal.read_sealing)
            self._journal.end_seal()
            self._sealed = batch

    def _take_stock(self) -> None:
        """Makes the journal, the parts and their list agree, after any loss or a bad copy."""
        journal, parts = self._journal.read(), self.list_parts()
        self.stretches = read_stretches(self.run.stretches_path(self.info.number))
        listed = {stretch.batch for stretch in self.stretches}
        reach = max([0, *listed, *(batch for batch in parts if "frames" in parts[batch])])
        if journal is None:
            self._journal.set_aside()
        if journal is None or journal.committed < reach:
            self._journal.create(sealed=reach)
            self._sealed = committed = reach
        else:
            self._sealed, committed = journal.sealed, journal.committed
        for batch in [batch for batch in parts if batch > committed]:
            for path in parts.pop(batch).values():
                path.unlink()  # the beginning of a seal whose other rows are gone
        sealed = {batch: tables for batch, tables in parts.items() if batch <= self._sealed}
        stretches = add_unlisted(self.stretches, sealed)
        for place, stretch in enumerate(stretches):
            if stretch.batch not in listed and "frames" in parts[stretch.batch]:
                frames = read_part(parts[stretch.batch]["frames"])
                stretches[place] = Stretch.describe(stretch.batch, stretch.tables, frames)
        self.save_stretches(stretches)
