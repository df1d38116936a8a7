"""One source's journal: rows not yet in Parquet, and the state that goes with them.

Batches are numbered. Those up to `sealed` are in Parquet parts; later ones are here.
"""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

_SCHEMA = """
BEGIN;
CREATE TABLE batches (name TEXT, batch INTEGER, rows BLOB, PRIMARY KEY (name, batch));
CREATE TABLE progress (committed INTEGER, sealing INTEGER, sealed INTEGER);
CREATE TABLE checkpoint (state BLOB);
INSERT INTO progress VALUES ({0}, {0}, {0});
INSERT INTO checkpoint VALUES (NULL);
COMMIT;
"""
LOCK_WAIT_S = 60  # far longer than any commit
# SQLITE_ERROR is what a file without our tables gives.
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


@dataclass(frozen=True)
class JournalContents:
    committed: int
    sealed: int
    batches: list[tuple[str, int, pa.Table]]  # the table's name, the batch's number, its rows


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._rollback = path.with_name(f"{path.name}-journal")

    def create(self, sealed: int = 0) -> None:
        """An empty journal, whose first batch will follow `sealed`."""
        self._path.unlink(missing_ok=True)
        self._rollback.unlink(missing_ok=True)
        with self._connect() as database:
            database.execute("PRAGMA auto_vacuum = FULL")
            database.executescript(_SCHEMA.format(sealed))

    def set_aside(self) -> None:
        """Keeps a damaged journal under another name, since its rows may be the only copy."""
        if self._path.exists():
            self._path.replace(self._path.with_name("damaged-journal.sqlite"))

    def commit(self, tables: Mapping[str, pa.Table], state: bytes | None) -> None:
        """Store rows and the state that follows them, all or nothing."""
        with self._connect() as database:
            database.execute("UPDATE progress SET committed = committed + 1")
            database.execute("UPDATE checkpoint SET state = ?", [state])
            database.executemany(
                "INSERT INTO batches SELECT ?, committed, ? FROM progress",
                [(name, _to_bytes(rows)) for name, rows in tables.items() if len(rows)],
            )

    def read_state(self) -> bytes | None:
        with self._connect() as database:
            query = "SELECT CAST(state AS BLOB) FROM checkpoint"
            return database.execute(query).fetchone()[0]

    def erase_state(self) -> None:
        with self._connect() as database:
            database.execute("UPDATE checkpoint SET state = NULL")

    def read(self, after: int = 0) -> JournalContents | None:
        """With the batches after that one. None if the journal is missing or damaged.

        Nothing in the run is written.
        """
        if not self._path.is_file():
            return None
        try:
            return _read(self._path, "ro", after)
        except sqlite3.DatabaseError as error:
            if not self._rollback.exists():
                raise OSError(f"cannot read the journal {self._path}: {error}") from error
        # A kill in mid-commit left something to roll back, which only a writer can do.
        with TemporaryDirectory() as folder:
            for path in self._rollback, self._path:
                shutil.copyfile(path, Path(folder, path.name))
            return _read(Path(folder, self._path.name), "rw", after)

    def begin_seal(self) -> int | None:
        """The batch to seal up to, if any. An interrupted seal gets the same one again."""
        with self._connect() as database:
            database.execute("UPDATE progress SET sealing = committed WHERE sealing = sealed")
            sealing, sealed = database.execute("SELECT sealing, sealed FROM progress").fetchone()
        return sealing if sealing > sealed else None

    def read_sealing(self, name: str) -> list[pa.Table]:
        query = """SELECT rows FROM batches, progress
                   WHERE name = ? AND batch <= sealing ORDER BY batch"""
        with self._connect() as database:
            return [_from_bytes(rows) for (rows,) in database.execute(query, [name])]

    def end_seal(self) -> None:
        with self._connect() as database:
            database.execute("DELETE FROM batches WHERE batch <= (SELECT sealing FROM progress)")
            database.execute("UPDATE progress SET sealed = sealing")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """One transaction. No write-ahead log: readers would leave its files in the run."""
        try:
            with closing(sqlite3.connect(self._path, timeout=LOCK_WAIT_S)) as database:
                # A replaced state must not linger: it describes people's clothes.
                database.execute("PRAGMA secure_delete = ON")
                with database:
                    yield database
        except sqlite3.DatabaseError as error:
            raise OSError(f"cannot use the journal {self._path}: {error}") from error


def _read(path: Path, mode: str, after: int) -> JournalContents | None:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(address, timeout=LOCK_WAIT_S, uri=True)) as database:
            database.execute("BEGIN")
            progress = database.execute("SELECT committed, sealed FROM progress").fetchone()
            query = "SELECT * FROM batches WHERE batch > ? ORDER BY batch"
            rows = database.execute(query, [after]).fetchall()
        batches = [(name, batch, _from_bytes(blob)) for name, batch, blob in rows]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in _DAMAGED:
            return None
        raise
    except (pa.ArrowException, OSError):
        return None
    return JournalContents(progress[0], progress[1], batches) if progress else None


def _to_bytes(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, rows.schema, options=options) as stream:
        stream.write_table(rows)
    return sink.getvalue().to_pybytes()


def _from_bytes(rows: bytes) -> pa.Table:
    return pa.ipc.open_stream(rows).read_all()
