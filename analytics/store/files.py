"""Writing files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def write_atomically(path: Path, sync: bool = True) -> Iterator[BinaryIO]:
    """With `sync`, the file also outlasts a power cut."""
    # Only this spelling is ignored by both pyarrow and DuckDB.
    draft = path.with_name(f".{path.name}.tmp")
    # What lies there is never written through: it may be a link to someone's file.
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if sync and os.name == "posix":
        # The rename must reach the disk before the journal forgets the same rows.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
