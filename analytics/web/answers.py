"""The questions and the exports. There is no SQL here, and no filter that names a file."""

import re
import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask
from starlette.responses import FileResponse

from analytics.errors import QueryError
from analytics.outputs.charts.occupancy import MOST_INTERVALS, choose_interval
from analytics.queries import QUERIES, Study
from analytics.queries.episodes import memberships
from analytics.queries.notes import list_notes, list_warnings
from analytics.queries.presence import sightings
from analytics.queries.ranges import add_ranges
from analytics.queries.show import hide_details
from analytics.queries.ticks import stretches
from analytics.queries.tracks import persons
from analytics.web.workspace import Workspace

PAGE_ROWS = 100  # as in questions.js
MOST_BARS = 12  # which leave the table's start in view
_USUAL_COLUMNS = 100  # of the timeline, which then fits one page of the table
_BARS = {
    **dict.fromkeys(["episodes", "memberships", "stops", "coverage"], "duration_s"),
    **{"pairs": "together_s", "people": "in_group_s", "paths": "length_m"},
    **{"zones": "person_minutes", "compare": "in_group_minutes_per_hour"},
}
# Unlike times of day, places and ids.
_AMOUNT = re.compile(
    r"(?!(start|end|joined|left)_s$).*_(s|minutes|share|hour|hours)|(length|mean_distance)_m"
    r"|meetings|partners|size|max_size|episodes|tracks|frames"
)
_SUFFIXES = {"gexf": ".gexf", "graphml": ".graphml", "sociopatterns": ".tsv", "elan": ".eaf"}
_SUFFIXES |= {"mot": ".txt", "report": ".html", "answer": ".csv", "methods": ".txt"}


class AskedFilters(BaseModel, extra="forbid"):
    source: list[str] = []
    start: str | None = None
    end: str | None = None
    tz: str | None = None
    hours: str | None = None
    weekdays: str | None = None
    calibration: int | None = None
    person: list[str] = []
    zone: list[str] = []
    posture: str | None = None
    kind: str = "formation"
    size: str | None = None
    min_duration: str = "0"
    bridge: str = "0"
    sum_sources: bool = False
    corrections: bool = True


class Question(BaseModel, extra="forbid"):
    name: str
    filters: AskedFilters = AskedFilters()
    every: str | None = None
    periods: list[str] = []
    ranges: bool = False


class Answers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last: tuple[Study, Question, pa.Table] | None = None

    def ask(
        self,
        question: Question,
        sort: str | None = None,
        descending: bool = False,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> dict:
        """A page of the answer, and what its chart shows."""
        with self._narrow(question) as study:
            answer = self._compute(study, question)
            ordered, sort = answer, sort if sort in answer.column_names else None
            if sort:
                order = f'"{sort}" {"DESC" if descending else "ASC"} NULLS LAST'
                ordered = study.db.from_arrow(answer).order(order).to_arrow_table()
            return {
                "columns": hide_details(study, answer).column_names,
                "count": len(answer),
                "rows": ordered[offset : offset + PAGE_ROWS].to_pylist(),
                "warnings": (warnings := list_warnings(study)),
                "notes": list_notes(study)[len(warnings) :],
                "chart": _gather_chart(study, question.name, answer, sort),
            }

    def find_moment(self, question: Question, source: str | None, people: list[str]) -> dict:
        """Of the longest time that two spent together, or in which one was seen."""
        with self._narrow(question) as study:
            table = sightings(study) if len(people) == 1 else memberships(study)
            own = f"""(
                FROM {table} JOIN {persons(study)} p USING (who) JOIN work.sources USING (src)
                WHERE p.person = ? AND source = coalesce(?, source))"""
            found = study.db.execute(
                f"""SELECT a.source, greatest(a.start_s, b.start_s) AS from_s FROM {own} a
                    JOIN {own} b USING (src, {"start_s" if len(people) == 1 else "episode"})
                    ORDER BY least(a.end_s, b.end_s) - from_s DESC LIMIT 1""",
                [people[0], source, people[-1], source],
            ).fetchall()
        if not found:
            raise QueryError("there is no such moment within these filters.")
        return {"source": found[0][0], "at": found[0][1]}

    def export(self, question: Question, form: str) -> FileResponse:
        """One of the exports, "report", "methods", or this "answer". None holds a picture."""
        folder = Path(tempfile.mkdtemp())
        try:
            with self._narrow(question) as study:
                paths = self._write(study, question, form, folder)
            if len(paths) > 1:
                with zipfile.ZipFile(folder / f"{form}.zip", "w", zipfile.ZIP_DEFLATED) as packed:
                    for path in paths:
                        packed.write(path, path.name)
                paths = [folder / f"{form}.zip"]
        except BaseException:
            shutil.rmtree(folder)
            raise
        remove = BackgroundTask(shutil.rmtree, folder)
        return FileResponse(paths[0], filename=paths[0].name, background=remove)

    def _write(self, study: Study, question: Question, form: str, folder: Path) -> list[Path]:
        # Slow to import, and seldom needed.
        from analytics.outputs.export import EXPORTS, WITH_INTERVALS, export
        from analytics.outputs.export.tables import write_spreadsheet
        from analytics.outputs.methods import describe_methods
        from analytics.outputs.report import write_report

        if form not in EXPORTS and form not in _SUFFIXES:
            raise QueryError(f"there is no format {form!r}.")
        answer = self._compute(study, question) if form == "answer" else None
        path = folder / f"{form if answer is None else question.name}{_SUFFIXES.get(form, '')}"
        if form in EXPORTS:
            return export(study, path, form, question.every if form in WITH_INTERVALS else None)
        if answer is not None:
            write_spreadsheet(path, answer)
        elif form == "report":
            write_report(study, path, None, None, periods=question.periods)
        else:
            path.write_text("\n\n".join(map(describe_methods, study.split())), encoding="utf-8")
        return [path]

    def _narrow(self, question: Question) -> Any:
        self._workspace.refresh()
        return self._workspace.narrow(**question.filters.model_dump(exclude_defaults=True))

    def _compute(self, study: Study, question: Question) -> pa.Table:
        if (last := self._last) and last[0] is study and last[1] == question:
            return last[2]
        if question.name not in QUERIES:
            raise QueryError(f"there is no question {question.name!r}.")
        compute = QUERIES[question.name]
        if question.name == "timeline":
            compute = partial(compute, every=question.every or _choose_interval(study))
        if question.name == "compare":
            compute = partial(compute, periods=question.periods)
        answer = add_ranges(study, question.name, compute) if question.ranges else compute(study)
        self._last = study, question, answer
        return answer


def _choose_interval(study: Study) -> int:
    """One in which the whole time fits the chart."""
    spans = study.fetch(f"SELECT max(end_s) - min(start_s) FROM {stretches(study)} GROUP BY src")
    return choose_interval(max(spans[0].to_pylist(), default=0), _USUAL_COLUMNS)


def _gather_chart(study: Study, name: str, answer: pa.Table, sort: str | None) -> Any:
    """From the whole answer. Bars show the column that it is sorted by, if that is an amount."""
    if name == "network" and len(study.sources) == 1:
        from analytics.outputs.charts.network import lay_out_network  # slow to import

        return lay_out_network(study)
    if name == "timeline":
        rows = answer[:MOST_INTERVALS].to_pylist()
        return [row for row in rows if row["source"] == rows[0]["source"]]
    if name not in _BARS:
        return None
    column = sort if sort and _AMOUNT.fullmatch(sort) else _BARS[name]
    greatest = answer.sort_by([(column, "descending")])[:MOST_BARS]
    return {"column": column, "rows": (answer if name == "compare" else greatest).to_pylist()}
