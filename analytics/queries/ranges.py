"""How much a figure depends on doubtful cases: the same question under three readings."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from analytics.errors import QueryError
from analytics.queries.notes import floor_notes
from analytics.queries.presence import stored_person_spans
from analytics.queries.readings import has_readings
from analytics.queries.study import Study
from analytics.queries.tracks import tracks

# For each question that can have ranges: the columns that name a row, and the figures.
RANGED = {
    "totals": (
        ("run", "source"),
        (
            *("in_group_minutes", "alone_minutes", "in_group_share", "group_minutes"),
            *("episodes", "median_episode_s"),
        ),
    ),
    "people": (("run", "source", "person"), ("in_group_s", "alone_s", "partners")),
    "pairs": (("run", "source", "person_a", "person_b"), ("together_s", "meetings")),
    "compare": (
        ("run", "source", "period"),
        ("in_group_minutes_per_hour", "episodes_per_hour", "in_group_change", "episodes_change"),
    ),
}


def add_ranges(study: Study, name: str, compute: Callable[[Study], pa.Table]) -> pa.Table:
    """A question's answer, in which each figure is followed by its `_low` and `_high`.

    `pairs` gains rows of zeros, for those who are together only under the looser reading.
    """
    if name not in RANGED:
        raise QueryError(f"{name} has no ranges; {', '.join(RANGED)} have.")
    if study.filters.kind == "walking":
        raise QueryError("walking groups have no ranges: doubt is recorded only for formations.")
    if not has_readings(study):
        raise QueryError(
            "this run was made before doubtful cases were recorded, so it has no ranges. "
            "`fformation regroup RUN --out NEW` records them, without the video."
        )
    keys, figures = RANGED[name]
    found = compute(study)
    others = [_answer_under(study, reading, compute) for reading in ("strict", "loose")]
    missing = 0 if name == "pairs" else None
    rows = [{_name_row(row, keys): row for row in t.to_pylist()} for t in (found, *others)]
    for key, row in rows[2].items():
        if key not in rows[0]:
            about = {c: row[c] for c in row if c in keys or c.startswith("role")}
            rows[0][key] = about | dict.fromkeys(figures, missing)
    table = pa.Table.from_pylist(list(rows[0].values()), found.schema)
    for figure in figures:
        values = [[r[key][figure] if key in r else missing for r in rows] for key in rows[0]]
        known = [[value for value in three if value is not None] for three in values]
        for end, choose in ("high", max), ("low", min):
            column = pa.array([choose(v, default=None) for v in known], table[figure].type)
            table = table.add_column(
                table.column_names.index(figure) + 1, f"{figure}_{end}", column
            )
    return table


def _answer_under(study: Study, reading: str, compute: Callable[[Study], pa.Table]) -> pa.Table:
    other = study.narrow(reading=reading)
    # Who was seen when does not depend on the reading.
    shared = stored_person_spans, tracks, floor_notes
    other.adopt(study, *(table for table in shared if table.__name__ in study.made))
    with other.db:
        return compute(other)


def _name_row(row: dict, keys: Sequence[str]) -> tuple:
    return tuple(row[key] for key in keys)
