"""What must be known before an answer is believed. Every answer, export and picture says it."""

import functools
import logging
import re
from collections.abc import Callable
from typing import Concatenate, ParamSpec

import pyarrow as pa

from analytics.annotations.file import FILE_NAME
from analytics.annotations.names import NAMES_FILE
from analytics.queries.overlaps import list_overlaps
from analytics.queries.study import Study, working_table
from analytics.queries.ticks import select_near, stretches, ticks
from analytics.store.info import SWUNG
from analytics.store.source_rows import SourceRows

log = logging.getLogger(__name__)

# A little time is unplaced in most runs, as by someone beyond the horizon. `totals` gives it all.
NOTED_UNPLACED_SHARE = 0.1
MOST_REFUSALS = 10  # `fformation correct RUN list` gives the rest

_Arguments = ParamSpec("_Arguments")


def list_warnings(study: Study) -> list[str]:
    """Plain sentences on what the runs lack, what could not be measured, and what was refused."""
    notes = []
    for run in study.runs:
        refused = [line for line in study.get_corrections(run).lines if line.problem]
        lacking = [
            study.shortfalls[run].get(s.info.name, []) for s in study.sources if s.run == run
        ]
        own = [note for each in lacking for note in each] + [
            f"{FILE_NAME}, line {line.place} is left out: {line.problem}"
            for line in refused[:MOST_REFUSALS]
        ]
        if more := refused[MOST_REFUSALS:]:
            own.append(f"{len(more):,} more lines of {FILE_NAME} are left out.")
        notes += [f"{run}: {note}" if len(study.runs) > 1 else note for note in own]
    notes += [note for source in study.sources for note in _describe_footage(study, source)]
    notes += list_overlaps(study)
    return notes + study.fetch(f"FROM {floor_notes(study)}")[0].to_pylist()


def describe_corrections(study: Study) -> list[str]:
    """A sentence on how many apply, if there are any."""
    if not study.filters.corrections:
        has_some = any((path / FILE_NAME).exists() for path in study.runs.values())
        return ["The corrections are left out."] * has_some
    count = count_corrections(study)
    return [f"{count:,} correction{' was' if count == 1 else 's were'} applied."] * bool(count)


def count_corrections(study: Study) -> int:
    return sum(len(study.get_corrections(s.run).applied.get(s.src, ())) for s in study.sources)


def list_notes(study: Study) -> list[str]:
    has_own_names = study.filters.names is None and bool(study.names_files)
    named = [f"The names in the run's {NAMES_FILE} were applied."] * has_own_names
    return list_warnings(study) + describe_corrections(study) + named


def tell_notes(study: Study) -> None:
    """Logs them, once for a study and all that are narrowed from it."""
    for note in list_notes(study):
        if note not in study.told:
            study.told.add(note)
            log.warning(note)


def question(
    compute: Callable[Concatenate[Study, _Arguments], pa.Table],
) -> Callable[Concatenate[Study, _Arguments], pa.Table]:
    """Marks a function that answers users, so that no answer comes without its notes."""

    @functools.wraps(compute)
    def answer(study: Study, /, *more: _Arguments.args, **named: _Arguments.kwargs) -> pa.Table:
        table = compute(study, *more, **named)
        tell_notes(study)
        return table

    return answer


@working_table
def floor_notes(study: Study) -> pa.Table:
    notes = [note for source in study.sources for note in _describe_floor(study, source)]
    return pa.table({"note": pa.array(notes, pa.string())})


def _name_source(study: Study, source: SourceRows) -> str:
    return repr(source.info.name) + (f" of {source.run}" if len(study.runs) > 1 else "")


def _describe_footage(study: Study, source: SourceRows) -> list[str]:
    if not (lost := source.info.list_lost_footage()):
        return []
    first = re.split(r"[/\\]", lost[0])[-1]  # answers are shared, so they name no folders
    more = f" Its source.json lists {len(lost) - 1:,} more such losses." * (len(lost) > 1)
    return [f"Footage of {_name_source(study, source)} is missing: {first}{more}"]


def _describe_floor(study: Study, source: SourceRows) -> list[str]:
    name, notes = _name_source(study, source), []
    if (share := _measure_unplaced(study, source)) >= NOTED_UNPLACED_SHARE:
        notes.append(
            f"In {name}, people have no place on the floor for {share:.0%} of the time that they "
            "are seen. No group can be found then, so meetings are missing. "
            f"{source.info.calibration_problem or ''}".strip()
        )
    if source.info.has_swung:
        notes.append(f"In {name}: {SWUNG}")
    if study.filters.posture and not _knows_posture(study, source):
        notes.append(f"In {name}, nobody's posture is known, so --posture leaves everyone out.")
    moves = {c["id"] for c in source.info.calibrations if c.get("after_move")}
    used = study.fetch(f"SELECT calibration_id FROM {stretches(study)} WHERE src = {source.src}")
    if count := len(moves & set(used[0].to_pylist())):
        notes.append(
            f"The camera of {name} moved {'once' if count == 1 else f'{count} times'}. Each move "
            "ends all episodes and gives the floor new coordinates. Zones hold only before the "
            "first, unless --calibration chooses another floor."
        )
    return notes


def _measure_unplaced(study: Study, source: SourceRows) -> float:
    """The share of people's time. Parquet knows where no position is missing, so this is quick."""
    unplaced = f"""
        SELECT frame, count(*) AS unplaced FROM {select_near(study, source, "people")}
        WHERE x_m IS NULL GROUP BY frame"""
    # The tiny term counts a lone frame, which has no duration.
    step_s, own = "(end_s - start_s + 1e-9)", f"(FROM {ticks(study)} WHERE src = {source.src})"
    sums = study.fetch(f"""
        SELECT sum(unplaced * {step_s}), sum(head_count * {step_s})
        FROM {own} LEFT JOIN ({unplaced}) USING (frame)""")
    unplaced_s, seen_s = (column[0].as_py() or 0 for column in sums.columns)
    return unplaced_s and unplaced_s / max(seen_s, unplaced_s)


def _knows_posture(study: Study, source: SourceRows) -> bool:
    return bool(study.fetch(f"FROM {source.rows('people')} WHERE posture IS NOT NULL LIMIT 1"))
