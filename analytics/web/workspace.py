"""The run that is being served, kept up with what is written to it and beside it."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analytics.annotations.file import FILE_NAME
from analytics.annotations.names import NAMES_FILE
from analytics.errors import QueryError
from analytics.queries import Study
from analytics.store.run import Run
from analytics.store.source_rows import SourceRows
from analytics.web import names_file
from analytics.web.reel import Reel

REVIEWED_FILE = "reviewed.json"
GROWTH_EVERY_S = 3.0  # taking in new rows costs a long run about a second
MOST_STUDIES = 6  # each has a database; watching uses two, the timeline one, the questions one


@dataclass
class _KeptStudy:
    study: Study | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Workspace:
    """`rows_version` and `edits_version` rise as the run grows, and as it is corrected or named."""

    study: Study  # of the whole run, which `narrow` copies for each thread

    def __init__(self, run: Path, video: Path | None = None, names: Path | None = None) -> None:
        self.run, self.video = Run.open(run), video
        self.given_names, self.names_path = names, names or run / NAMES_FILE
        self.rows_version = self.edits_version = 0
        self._lock = threading.RLock()
        self._studies: OrderedDict[tuple, _KeptStudy] = OrderedDict()
        self._edits_stamp = self._stamp_edits()
        self._open_rows()

    def refresh(self, at_once: bool = False) -> None:
        with self._lock:
            is_due = at_once or time.monotonic() - self._opened > GROWTH_EVERY_S
            if is_due and self._stamp_rows() != self._rows_stamp:
                self._open_rows()
            if (stamp := self._stamp_edits()) != self._edits_stamp or at_once:
                self.reread_edits(stamp)

    def reread_edits(self, stamp: list | None = None) -> None:
        """After a change of our own, which a coarse file clock may not show."""
        with self._lock:
            self._edits_stamp = stamp or self._stamp_edits()
            self.edits_version += 1
            self._studies.clear()
            study = copy(self.study)
            study.reread_corrections()
            self.study = study

    def get_source(self, name: str) -> SourceRows:
        for source in self.study.sources:
            if source.info.name == name:
                return source
        raise QueryError(f"the run has no source {name!r}.")

    def get_reel(self, name: str) -> Reel:
        with self._lock:
            if name not in self._reels:
                self._reels[name] = Reel(self.get_source(name))
            return self._reels[name]

    def read_names(self) -> list[dict]:
        """Every row of the names file. The run's own needs no `run`, unless it tells runs apart."""
        rows = names_file.read_rows(self.names_path)
        if self.given_names or len({row.get("run") for row in rows}) > 1:
            return rows
        return [{key: row[key] for key in row if key != "run"} for row in rows]

    @contextmanager
    def narrow(self, *, is_complete: bool = False, **filters: Any) -> Iterator[Study]:
        """A study for this thread alone, with the names. It is kept for its working tables.

        One that `is_complete` lies before the run's end, and outlasts its growth.
        """
        is_unwritten = self.given_names and not self.given_names.exists()
        filters.setdefault("names", False if is_unwritten else self.given_names)
        with self._lock:
            key = repr(filters), None if is_complete else self.rows_version
            kept, whole = self._studies.setdefault(key, _KeptStudy()), self.study
            self._studies.move_to_end(key)
            while len(self._studies) > MOST_STUDIES:
                self._studies.popitem(last=False)
        with kept.lock:
            kept.study = kept.study or whole.narrow(**filters)
            yield kept.study

    @contextmanager
    def excerpt(self, source: str, from_s: float, to_s: float, **filters: Any) -> Iterator[Study]:
        """Everyone and every group of a source, in the frames from one time up to another."""
        reel = self.get_reel(source)
        if reel.is_timed:
            filters |= {"start": max(from_s, 0), "end": max(from_s, to_s, 0) + 1e-6}
        is_complete = reel.is_timed and to_s < reel.span_s[1]
        with self.narrow(is_complete=is_complete, source=source, kind="all", **filters) as study:
            yield study

    def _open_rows(self) -> None:
        self._rows_stamp = self._stamp_rows()
        self.study = Study(self.run.path, names=False)
        self._reels: dict[str, Reel] = {}
        self._opened = time.monotonic()
        self.rows_version += 1

    def _stamp_rows(self) -> list:
        patterns = "source.json", "parts.json", "journal.sqlite", "journal.sqlite-wal"
        found = (path for name in patterns for path in self.run.path.glob(f"sources/*/{name}"))
        return _stamp(sorted(found))

    def _stamp_edits(self) -> list:
        return _stamp([self.run.path / FILE_NAME, self.run.path / REVIEWED_FILE, self.names_path])


def _stamp(paths: Iterable[Path]) -> list:
    stamps = []
    for path in paths:
        with suppress(FileNotFoundError):
            about = path.stat()
            if about.st_size:  # a reader of the journal makes an empty file
                stamps.append((path, about.st_ino, about.st_mtime_ns, about.st_size))
    return stamps
