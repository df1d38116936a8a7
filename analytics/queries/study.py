"""Runs opened for questions: their tables in DuckDB, and the working tables made from them."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from analytics.annotations.corrections import Outcome, read_corrections
from analytics.annotations.names import NAMES_FILE
from analytics.durations import parse_duration
from analytics.errors import QueryError
from analytics.queries import clock
from analytics.queries.filters import Filters
from analytics.store.run import Run, name_runs
from analytics.store.source_rows import SourceRows, open_database, quote, reading_run

if TYPE_CHECKING:
    from analytics.annotations.edits import Edits

# Columns that users match against `time_s`, which rounding would spoil.
_EXACT = {"start_s", "end_s", "joined_s", "left_s"}
_FROM_TIMES = ("_s", "_minutes", "in_group_share")
_SPARING_MB = 500  # a batch of frames needs about a third of it

Rows: TypeAlias = str | pa.Table | Iterator[pa.Table]  # SQL, or rows whole or in parts


class Study:
    """One or more runs as they stand now, seen through filters: the fields of `Filters`.

    Every query takes a study. Queries on the same study share their work.
    """

    def __init__(self, runs: Path | str | Sequence[Path | str], **filters: Any) -> None:
        paths = [Path(run) for run in ([runs] if isinstance(runs, Path | str) else runs)]
        self.runs = name_runs(paths)
        self._all_sources: list[SourceRows] = []
        self.shortfalls: dict[str, dict[str, list[str]]] = {}  # in words, by run and source
        for name, path in self.runs.items():
            run = Run.open(path)
            self.shortfalls[name] = run.find_shortfalls()
            self._all_sources += SourceRows.from_run(run, name, len(self._all_sources))
        self._corrections: dict[str, Outcome] = {}  # by run
        self.told: set[str] = set()  # the notes that were logged
        self._only: SourceRows | None = None
        self.file_zones: dict[SourceRows, dict] = {}  # as read from the config file
        self.filters = Filters(**filters)
        self._connect(self.filters)

    def narrow(self, **changes: Any) -> Self:
        """The same rows through other filters."""
        study = copy(self)
        study._connect(replace(self.filters, **changes))
        return study

    def reread_corrections(self) -> None:
        """Takes in what was corrected or undone since the study was opened."""
        self._corrections = {}
        self._connect(self.filters)

    def split(self) -> Iterator[Self]:
        """A study of each source in turn. Names and filters are checked against all of them.

        Each is closed when the next is asked for, since it holds memory and threads.
        """
        if len(self.sources) == 1 and not self.filters.sum_sources:
            yield self
            return
        for source in self.sources:
            part = copy(self)
            part._only = source
            part._connect(replace(self.filters, sum_sources=False))
            with part.db:
                yield part

    def get_corrections(self, run: str) -> Outcome:
        if not self.filters.corrections:
            return Outcome()
        if run not in self._corrections:
            own = [source for source in self._all_sources if source.run == run]
            self._corrections[run] = read_corrections(self.runs[run], own)
        return self._corrections[run]

    def get_edits(self, source: SourceRows) -> "Edits | None":
        return self.get_corrections(source.run).edits.get(source.src)

    def adopt(self, other: Self, *tables: Callable[[Self], str]) -> None:
        """Takes over working tables of a study whose filters would give the same ones."""
        for table in tables:
            self.store(table.__name__, other.fetch(f"FROM {table(other)}"))
            self.made.add(table.__name__)

    def fetch(self, sql: str) -> pa.Table:
        with reading_run(*self.sources):
            return self.db.sql(sql).to_arrow_table()

    def answer(self, sql: str) -> pa.Table:
        """A query's result. It starts with `run` and `source`, and its units end its names."""
        table = self.fetch(sql)
        timed = pa.array([True] * len(table), pa.bool_())
        for source in self.untimed:
            other = pc.or_(
                pc.not_equal(table["run"], source.run),
                pc.not_equal(table["source"], source.info.name),
            )
            timed = pc.and_(timed, other)
        for place, name in enumerate(table.column_names):
            column = table[name]
            if pa.types.is_float64(column.type) and name not in _EXACT:
                column = pc.round(column, 6)
            if name.endswith(_FROM_TIMES):
                column = pc.if_else(timed, column, None)
            table = table.set_column(place, name, column)
        return table

    def store(self, name: str, rows: Rows) -> str:
        """Makes rows, or the result of SQL, a working table. Returns its name."""
        for number, part in enumerate(rows if isinstance(rows, Iterator) else [rows]):
            if isinstance(part, pa.Table):
                self.db.register("incoming", part)
                part = "FROM incoming"
            start = "INSERT INTO work.{}" if number else "CREATE OR REPLACE TABLE work.{} AS"
            with reading_run(*self.sources):
                self.db.execute(f"{start.format(name)} {part}")
        return f"work.{name}"

    @contextmanager
    def sparing_memory(self) -> Iterator[None]:
        """For work in small batches. Working tables move to the disk as they outgrow the limit."""
        self.db.execute(f"SET threads = 2; SET memory_limit = '{_SPARING_MB}MB'")
        try:
            yield
        finally:
            self.db.execute("RESET memory_limit; RESET threads")

    def require_times(self, purpose: str) -> None:
        if self.untimed:
            raise QueryError(
                f"{purpose} needs times, and the source {self.untimed[0].info.name!r} has none: "
                "give `fformation groups` a time_s column."
            )

    def require_one_source(self, purpose: str) -> SourceRows:
        if len(self.sources) != 1:
            names = ", ".join(source.info.name for source in self.sources) or "none"
            raise QueryError(
                f"{purpose} holds one source of one run: choose with --source (here: {names})."
            )
        return self.sources[0]

    def _connect(self, filters: Filters) -> None:
        if filters.config != self.filters.config or filters.calibration != self.filters.calibration:
            self.file_zones = {}
        self.filters = filters
        self.time_zone = clock.parse_time_zone(filters.tz) if filters.tz else None
        self.min_duration_s = parse_duration(filters.min_duration)
        self.bridge_s = parse_duration(filters.bridge)
        # Those among which names, persons and zones are looked up, and those that are answered for.
        self.known_sources = _choose_sources(self._all_sources, filters.source)
        self.sources = [self._only] if self._only else self.known_sources
        self.names_files = _find_names_files(self.runs, filters)
        for run in self.runs:
            self.get_corrections(run)
        self.made: set[str] = set()  # the working tables
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.db = open_database(temp_directory=self._scratch.name)
        self.db.execute(f"SET TimeZone = {quote(filters.tz or 'UTC')}; CREATE SCHEMA work")
        # Our SQL puts the smaller side of a join, which is held in memory, on the right.
        # DuckDB misjudges filtered Parquet, and would at times hold all of `people` instead.
        self.db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        for source in self.sources:
            source.attach(self.db)
        self._add_sources()
        self.untimed = [
            source
            for source in self.sources
            if self.fetch(f"SELECT time_s FROM {source.rows('frames')} LIMIT 1")[0].null_count
        ]
        if filters.limits_time or filters.sum_sources or self.min_duration_s or self.bridge_s:
            self.require_times("filtering or summing by time")

    def _add_sources(self) -> None:
        """`work.sources`. Totals are per `unit`: one source, or all when they are summed."""
        rows = "".join(f", ({s.src}, {quote(s.run)}, {quote(s.info.name)})" for s in self.sources)
        apart = not self.filters.sum_sources
        self.db.execute(f"""
            CREATE TABLE work.sources AS SELECT *, if({apart}, src, 0) AS unit
            FROM (VALUES (-1, '', ''){rows}) AS listed(src, run, source) WHERE src >= 0;
            CREATE TABLE work.units AS
            SELECT DISTINCT unit, if({apart}, run, NULL) AS run, if({apart}, source, NULL) AS source
            FROM work.sources""")


def working_table(build: Callable[[Study], Rows]) -> Callable[[Study], str]:
    """Turns a function that gives SQL or rows into one that stores them once and names them."""

    @functools.wraps(build)
    def get_name(study: Study) -> str:
        name = build.__name__
        if name not in study.made:
            study.store(name, build(study))
            study.made.add(name)
        return f"work.{name}"

    return get_name


def _find_names_files(runs: dict[str, Path], filters: Filters) -> dict[str, Path]:
    """By run, for those that have one."""
    if filters.names is not None:
        return dict.fromkeys(runs, Path(filters.names)) if filters.names else {}
    return {run: path / NAMES_FILE for run, path in runs.items() if (path / NAMES_FILE).is_file()}


def _choose_sources(sources: list[SourceRows], names: Sequence[str]) -> list[SourceRows]:
    known = [source.info.name for source in sources]
    for name in names:
        if name not in known:
            listed = ", ".join(dict.fromkeys(known)) or "none"
            raise QueryError(f"there is no source {name!r}. The sources are: {listed}.")
    return [source for source in sources if not names or source.info.name in names]
