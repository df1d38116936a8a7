"""How a source is doing right now. Its writer keeps this in a file for `fformation status`."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from analytics.store.files import write_atomically
from analytics.store.info import SourceInfo

STATUS_FILE = "status.json"
STALE_S = 15.0  # a status comes every second, but a seal or a calibration may hold it up

State = Literal["waiting", "starting", "running", "down", "stopped", "finished", "failed", "dead"]


class Status(BaseModel):
    source: str
    state: State = "starting"
    problem: str | None = None
    updated: datetime = Field(default_factory=lambda: datetime.now(UTC))
    time_s: float | None = None  # of the last frame taken in
    people: int | None = None  # in view then
    frames: int = 0  # taken in by this process
    done_s: float = 0.0  # of a recording's files
    fps: float = 0.0
    delay_s: float | None = None  # from a frame's arrival to its finished rows; the recent worst
    is_late: bool = False
    skipped: int = 0
    reconnects: int = 0

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running", "down")


def save_status(folder: Path, status: Status) -> None:
    """Neither synced nor insisted on: the next one follows in a second."""
    with suppress(OSError), write_atomically(folder / STATUS_FILE, sync=False) as file:
        file.write(status.model_dump_json(indent=2).encode())


def read_status(folder: Path) -> Status | None:
    """As last saved."""
    try:
        return Status.model_validate_json((folder / STATUS_FILE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def find_status(folder: Path, info: SourceInfo) -> Status:
    """As it is now, also if none was saved, or if its process has gone."""
    saved = read_status(folder)
    if saved is None:
        return Status(source=info.name, state="finished" if info.finished else "waiting")
    if saved.is_active and not is_alive(folder, saved):
        gone = {"state": "dead", "problem": "no process is analysing it", "delay_s": None}
        return saved.model_copy(update={**gone, "fps": 0.0, "people": None})
    return saved


def is_alive(folder: Path, status: Status) -> bool:
    """Whether the process that saved an active status is still at work."""
    if (datetime.now(UTC) - status.updated).total_seconds() > STALE_S:
        return False
    try:
        with FileLock(folder / "lock", timeout=0):
            return False
    except (Timeout, OSError):  # a monitor may not be allowed to touch the lock
        return True
