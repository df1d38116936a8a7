"""Answers as the terminal shows them."""

import sys

import pyarrow as pa
import pyarrow.compute as pc

from analytics.queries.episodes import compute_episodes
from analytics.queries.formats import write_table
from analytics.queries.people import compute_totals
from analytics.queries.study import Study

# Left to CSV and JSON, to keep the table within a terminal's width.
_DETAILS = {"first_frame", "last_frame", "person_ids", "end_time", "left_time"}


def print_episodes(study: Study) -> None:
    print_answer(study, compute_episodes(study))


def print_answer(study: Study, answer: pa.Table) -> None:
    write_table(hide_details(study, answer), sys.stdout)


def hide_details(study: Study, answer: pa.Table) -> pa.Table:
    """The answer without the columns that say nothing here."""
    hidden = set() if study.untimed else set(_DETAILS)
    if len(study.runs) == 1:
        hidden.add("run")
    if len(study.sources) <= 1:
        hidden.add("source")
    if "frames" not in answer.column_names and all(
        len(s.info.calibrations) < 2 for s in study.sources
    ):
        hidden.add("calibration_id")
    if len(answer):
        hidden |= {name for name in answer.column_names if answer[name].null_count == len(answer)}
        for name in {"unplaced_s", "unplaced_minutes"} & set(answer.column_names):
            hidden |= set() if pc.max(answer[name]).as_py() else {name}
    return answer.select([name for name in answer.column_names if name not in hidden])


def describe_tracks(study: Study) -> list[str]:
    """What to know before reading rows about unnamed tracks as if they were people."""
    lines = []
    for row in compute_totals(study).to_pylist():
        if row["unnamed_tracks"] and row["person_minutes"]:
            lines.append(
                f"{row['source'] or 'All sources'}: {row['person_minutes']:,.1f} person-minutes, "
                f"{row['in_group_minutes']:,.1f} in groups. "
                f"{row['tracks']:,} tracks, lasting {row['median_track_s']:,.1f} s at the median."
            )
    if lines:
        lines.append("One person may have several tracks. To name and merge them, see --names.")
    return lines
