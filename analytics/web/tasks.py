"""Work that takes longer than a request, one piece at a time."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from analytics.errors import MENDABLE, RunError

log = logging.getLogger(__name__)

Progress = Callable[[float, float], None]  # done, and of how much


@dataclass
class Task:
    number: int
    label: str
    share: float = 0.0
    outcome: str | None = None  # a sentence, once it is over
    has_failed: bool = False


class Tasks:
    def __init__(self) -> None:
        self.last: Task | None = None
        self._lock = threading.Lock()

    def start(self, label: str, work: Callable[[Progress], str]) -> None:
        with self._lock:
            if self.last and self.last.outcome is None:
                raise RunError(f"wait for what is under way: {self.last.label}.")
            self.last = Task(self.last.number + 1 if self.last else 1, label)
            threading.Thread(target=_work, args=(self.last, work), daemon=True).start()


def _work(task: Task, work: Callable[[Progress], str]) -> None:
    def advance(done: float, total: float) -> None:
        task.share = float(done / (total or 1))

    try:
        task.outcome = work(advance)
    except MENDABLE as error:
        task.has_failed, task.outcome = True, str(error)
    except Exception:
        log.exception("%s failed.", task.label)
        task.has_failed, task.outcome = True, "It failed. The terminal says why."
