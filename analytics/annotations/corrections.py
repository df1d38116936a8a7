"""A run's corrections: making, listing, undoing and applying them."""

import builtins
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from analytics.annotations.correction import Correction
from analytics.annotations.file import FILE_NAME, CorrectionsFile, Line
from analytics.errors import CorrectionError
from analytics.store.info import IDS_PER_SOURCE, NEW_IDS
from analytics.store.run import Run
from analytics.store.source_rows import SourceRows

if TYPE_CHECKING:
    from analytics.annotations.edits import Edits

log = logging.getLogger(__name__)

LOCK_NAME = ".corrections.lock"


@dataclass(frozen=True)
class Outcome:
    """What the lines of a file come to."""

    lines: Sequence[Line] = ()  # the refused ones with their `problem`
    edits: "dict[int, Edits]" = field(default_factory=dict)  # by `src`
    applied: dict[int, list[Correction]] = field(default_factory=dict)  # likewise


class Corrections:
    """The corrections of one run, which are kept in its corrections.csv.

    Any number of programs may use them at once, also while the run is still being written.

    Args:
        run: The run's folder.

    Example:
        >>> corrections = Corrections("RUN")
        >>> [joined] = corrections.add(Correction("join_tracks", (4, 9)))
        >>> corrections.undo(joined.number)
    """

    def __init__(self, run: Path | str) -> None:
        self._run = Run.open(Path(run))
        self.path = self._run.path / FILE_NAME

    def add(self, *corrections: Correction) -> builtins.list[Correction]:
        """Checks and stores corrections, in order, and returns them with their numbers.

        One that was undone keeps its number when it is added again, if that is still free.

        Raises:
            CorrectionError: Says which were refused, and why. The others are stored all the same.
        """
        made = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        with self._lock():
            file = CorrectionsFile.read(self.path)
            lines = [*file.lines]
            taken = {line.number for line in lines}
            for correction in corrections:
                number = correction.number
                if number is None or number in taken:
                    number = max(taken, default=0) + 1
                taken.add(number)
                lines.append(file.to_line(replace(correction, number=number, made=made), 0))
            new = self._check(lines)[len(file.lines) :]
            if kept := [line for line in new if not line.problem]:
                file.write([*file.lines, *kept])
        refused = [(place, line) for place, line in enumerate(new) if line.problem]
        problems = [f"{corrections[i].action} is refused: {line.problem}" for i, line in refused]
        if problems:
            others = [f"The other {len(kept)} were stored."] if kept else []
            raise CorrectionError("\n".join(problems + others))
        return [line.correction for line in kept if line.correction]

    def list(self) -> builtins.list[Line]:
        """Every line, with its `number`, its `correction`, and the `problem` of a refused one."""
        return self._check(CorrectionsFile.read(self.path).lines)

    def undo(self, *numbers: int) -> builtins.list[Line]:
        """Removes the lines with these numbers, or else the last, and returns them.

        Later lines that relied on them are refused from then on, and `list` says so.
        """
        with self._lock():
            file = CorrectionsFile.read(self.path)
            if not file.lines:
                raise CorrectionError(f"{self._run.path} has no corrections to undo.")
            wanted = set(numbers or [file.lines[-1].number])
            for number in wanted - {line.number for line in file.lines}:
                raise CorrectionError(f"there is no correction {number}, so none was undone.")
            file.write([line for line in file.lines if line.number not in wanted])
        return [line for line in file.lines if line.number in wanted]

    def _check(self, lines: Sequence[Line]) -> builtins.list[Line]:
        return [*apply_lines(self._run.path, SourceRows.from_run(self._run), lines).lines]

    def _lock(self) -> FileLock:
        return FileLock(self._run.path / LOCK_NAME)


def read_corrections(run: Path, sources: Sequence[SourceRows]) -> Outcome:
    """What a run's file now comes to, for all of its sources."""
    return apply_lines(run, sources, CorrectionsFile.read(run / FILE_NAME).lines)


def copy_corrections(old: Path, new: Path) -> None:
    """To a run that was grouped anew from the same tracks, where stored groups have other ids."""
    file = CorrectionsFile.read(old / FILE_NAME)
    kept = [line for line in file.lines if not _names_found_group(line)]
    if kept:
        replace(file, path=new / FILE_NAME).write(kept)
    if left := len(file.lines) - len(kept):
        log.warning(
            f"{left} of the {len(file.lines)} corrections edit groups that are now found anew, so "
            f"they stay behind in {file.path}."
        )


def _names_found_group(line: Line) -> bool:
    group_id = line.correction.group_id if line.correction else None
    return group_id is not None and group_id % IDS_PER_SOURCE < NEW_IDS


def apply_lines(run: Path, sources: Sequence[SourceRows], lines: Sequence[Line]) -> Outcome:
    if not lines:
        return Outcome()
    # Imported here since they need pandas, which a run without corrections need not wait for.
    from analytics.annotations.edits import apply_corrections
    from analytics.annotations.lookups import Cache, Lookups

    problems: dict[int | None, str] = {}
    by_source: dict[SourceRows, list[Correction]] = {}
    for correction in (line.correction for line in lines if line.correction):
        try:
            by_source.setdefault(_find_source(correction, sources), []).append(correction)
        except CorrectionError as error:
            problems[correction.number] = str(error)
    cache, edits, applied = Cache(run), {}, {}
    for source, corrections in by_source.items():
        with closing(Lookups(source, cache)) as lookups:
            edits[source.src], refused = apply_corrections(source, corrections, lookups)
        applied[source.src] = [c for c in corrections if c.number not in refused]
        problems |= refused
    cache.save()
    new_ids = {number: i for each in edits.values() for number, i in each.new_ids.items()}
    checked = [
        replace(line, problem=problems[line.number])
        if line.number in problems
        else replace(line, new_id=new_ids.get(line.number))
        for line in lines
    ]
    return Outcome(checked, edits, applied)


def _find_source(correction: Correction, sources: Sequence[SourceRows]) -> SourceRows:
    """The one that it names, or else the one whose block holds its ids."""
    ids = [*correction.tracks, *([] if correction.group_id is None else [correction.group_id])]
    if correction.source:
        found = [source for source in sources if source.info.name == correction.source]
    elif len(sources) > 1 and ids:
        if len({i // IDS_PER_SOURCE for i in ids}) > 1:
            raise CorrectionError("its ids are of different sources; a names file can join those.")
        found = [source for source in sources if source.info.number == ids[0] // IDS_PER_SOURCE + 1]
    else:
        found = [*sources]
    if len(found) != 1:
        names = ", ".join(source.info.name for source in sources) or "none"
        raise CorrectionError(f"it is not about one of the run's sources: name one of {names}.")
    return found[0]
