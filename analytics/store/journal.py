"""One source's journal: rows not yet in Parquet, and the state that goes with them.

Batches are numbered. Those up to `sealed` are in Parquet parts; later ones are here.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

_SCHEMA = """
BEGIN;
CREATE TABLE batches (name TEXT, batch INTEGER, rows BLOB, PRIMARY KEY (name, batch));
CREATE TABLE progress (committed INTEGER, sealing INTEGER, sealed INTEGER);
CREATE TABLE checkpoint (state BLOB);
INSERT INTO progress VALUES (0, 0, 0);
INSERT INTO checkpoint VALUES (NULL);
COMMIT;
"""


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        self._path.unlink(missing_ok=True)
        with self._connect() as database:
            database.execute("PRAGMA auto_vacuum = FULL")
            database.executescript(_SCHEMA)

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
            return database.execute("SELECT state FROM checkpoint").fetchone()[0]

    def read_unsealed(self) -> tuple[int, list[tuple[str, pa.Table]]]:
        """The last sealed batch's number, and every later batch with its table's name."""
        with self._connect() as database:
            database.execute("BEGIN")
            (sealed,) = database.execute("SELECT sealed FROM progress").fetchone()
            batches = database.execute("SELECT name, rows FROM batches ORDER BY batch").fetchall()
        return sealed, [(name, _from_bytes(rows)) for name, rows in batches]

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
            database = sqlite3.connect(self._path, timeout=60)
            try:
                # A replaced state must not linger: it describes people's clothes.
                database.execute("PRAGMA secure_delete = ON")
                with database:
                    yield database
            finally:
                database.close()
        except sqlite3.DatabaseError as error:
            raise OSError(f"cannot use the journal {self._path}: {error}") from error


def _to_bytes(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, rows.schema, options=options) as stream:
        stream.write_table(rows)
    return sink.getvalue().to_pybytes()


def _from_bytes(rows: bytes) -> pa.Table:
    return pa.ipc.open_stream(rows).read_all()
