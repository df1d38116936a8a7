"""The one writer of a source: commits to its journal, and seals that into Parquet parts."""

import time
from collections.abc import Mapping
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from analytics.errors import RunError
from analytics.store.files import write_atomically
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS

# Sealing holds the journal's rows in memory, so a fast source seals early.
_MOST_UNSEALED_ROWS = 1_000_000
# A killed run's workers take a moment to notice, and `status` touches the lock too.
_LOCK_WAIT_S = 1.5


class SourceWriter:
    """A context manager. `info` is the stored one if the run already knows the source's name."""

    def __init__(self, run: Run, info: SourceInfo, seal_every_s: float = 600) -> None:
        self._run = run
        [self.info] = run.register(info)
        self._journal = run.journal(self.info.number)
        self.folder = run.source_folder(self.info.number)
        self._lock = FileLock(self.folder / "lock", timeout=_LOCK_WAIT_S)
        self._seal_every_s = seal_every_s

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout:
            raise RunError(
                f"another process is writing the source '{self.info.name}' in {self._run.path}."
            ) from None
        try:
            self.info = self._run.read_info(self.info.number)
            self.seal()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.seal()
        finally:
            self._lock.release()

    def read_state(self) -> bytes | None:
        """The state of the last commit."""
        return self._journal.read_state()

    def update_info(self, **changes: Any) -> None:
        info = self.info.model_copy(update=changes)
        if info != self.info:
            self._run.save_info(info)
            self.info = info

    def commit(self, tables: Mapping[str, pa.Table], state: bytes | None = None) -> None:
        """Store new rows of any of the tables, together with the state that follows them."""
        self._journal.commit(
            {name: rows.cast(SCHEMAS[name]) for name, rows in tables.items()}, state
        )
        self._unsealed_rows += sum(map(len, tables.values()))
        self.seal_if_due()

    def seal_if_due(self) -> None:
        if self._unsealed_rows > _MOST_UNSEALED_ROWS or time.monotonic() > self._next_seal:
            self.seal()

    def seal(self) -> None:
        """Move everything committed into new parts. A visible part is never written again."""
        while (last_batch := self._journal.begin_seal()) is not None:
            for name in SCHEMAS:
                self._write_part(name, last_batch)
            self._journal.end_seal()
        # Arrow would keep the seal's working memory, idle, until the next one.
        pa.default_memory_pool().release_unused()
        self._unsealed_rows: int = 0
        self._next_seal: float = time.monotonic() + self._seal_every_s

    def _write_part(self, name: str, last_batch: int) -> None:
        part = self._run.part_path(name, self.info.number, last_batch)
        if not part.exists() and (batches := self._journal.read_sealing(name)):
            with write_atomically(part) as file:
                rows = pa.concat_tables(batches)
                pq.write_table(rows, file, compression="zstd", row_group_size=122_880)
