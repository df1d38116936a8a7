"""Runs opened for questions: their tables in DuckDB, and the working tables made from them."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from analytics.errors import QueryError
from analytics.queries import clock
from analytics.queries.filters import Filters
from analytics.queries.sources import Source, quote
from analytics.store.run import MARKER, Run
from analytics.store.schema import SCHEMAS

# Columns that users match against `time_s`, which rounding would spoil.
_EXACT = {"start_s", "end_s", "joined_s", "left_s"}
_FROM_TIMES = ("_s", "_minutes", "_share")


class Study:
    """One or more runs as they stand now, seen through filters: the fields of `Filters`.

    Every query takes a study. Queries on the same study share their work.
    """

    def __init__(self, runs: Path | str | Sequence[Path | str], **filters: Any) -> None:
        paths = [Path(run) for run in ([runs] if isinstance(runs, Path | str) else runs)]
        self.runs = _name_runs(paths)
        self._all_sources: list[Source] = []
        for name, path in self.runs.items():
            run = Run.open(path)
            infos = run.sources()
            tables = run.snapshot()
            for info in infos:
                src = len(self._all_sources)
                self._all_sources.append(Source.from_snapshot(src, name, info, tables))
        self._only: Source | None = None
        self._connect(Filters(**filters))

    def narrow(self, **changes: Any) -> Self:
        """The same rows through other filters."""
        study = copy(self)
        study._connect(replace(self.filters, **changes))
        return study

    def split(self) -> list[Self]:
        """A study of each source alone. Names and filters are checked against all of them."""
        if len(self.sources) == 1 and not self.filters.sum_sources:
            return [self]
        parts = [copy(self) for _ in self.sources]
        for part, source in zip(parts, self.sources, strict=True):
            part._only = source
            part._connect(replace(self.filters, sum_sources=False))
        return parts

    def adopt(self, other: Self, *tables: Callable[[Self], str]) -> None:
        """Takes over working tables of a study whose filters would give the same ones."""
        for table in tables:
            self.store(table.__name__, other.fetch(f"FROM {table(other)}"))
            self.made.add(table.__name__)

    def fetch(self, sql: str) -> pa.Table:
        with _reading():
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

    def store(self, name: str, rows: pa.Table | str) -> str:
        """Makes rows, or the result of SQL, a working table. Returns its name."""
        if isinstance(rows, pa.Table):
            self.db.register("incoming", rows)
            rows = "FROM incoming"
        with _reading():
            self.db.execute(f"CREATE OR REPLACE TABLE work.{name} AS {rows}")
        return f"work.{name}"

    def require_times(self, purpose: str) -> None:
        if self.untimed:
            raise QueryError(
                f"{purpose} needs times, and the source {self.untimed[0].info.name!r} has none: "
                "give `fformation groups` a time_s column."
            )

    def require_one_source(self, purpose: str) -> Source:
        if len(self.sources) != 1:
            names = ", ".join(source.info.name for source in self.sources) or "none"
            raise QueryError(
                f"{purpose} holds one source of one run: choose with --source (here: {names})."
            )
        return self.sources[0]

    def require_outside(self, out: Path) -> None:
        """Refuses a path among a run's own files, where anything else would break its readers."""
        for run in self.runs.values():
            if any(
                out.resolve().is_relative_to(run / name) for name in (*SCHEMAS, "sources", MARKER)
            ):
                raise QueryError(f"{out} is part of the run itself: choose another --out.")

    def _connect(self, filters: Filters) -> None:
        self.filters = filters
        self.time_zone = clock.parse_time_zone(filters.tz) if filters.tz else None
        self.min_duration_s = clock.parse_duration(filters.min_duration)
        self.bridge_s = clock.parse_duration(filters.bridge)
        # Those among which names, persons and zones are looked up, and those that are answered for.
        self.known_sources = _choose_sources(self._all_sources, filters.source)
        self.sources = [self._only] if self._only else self.known_sources
        self.made: set[str] = set()
        # DuckDB would otherwise spill into the current folder, which may be the run.
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.db = duckdb.connect(config={"temp_directory": self._scratch.name})
        self.db.execute(f"""
            SET enable_progress_bar = false; SET autoinstall_known_extensions = false;
            SET parquet_metadata_cache = true; SET TimeZone = {quote(filters.tz or "UTC")};
            CREATE SCHEMA work""")
        # Our SQL puts the smaller side of a join, which is held in memory, on the right.
        # DuckDB misjudges filtered Parquet, and would at times hold all of `people` instead.
        self.db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        for source in self.known_sources:
            for name, rows in source.list_unsealed().items():
                self.store(name, rows)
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


def working_table(build: Callable[[Study], str | pa.Table]) -> Callable[[Study], str]:
    """Turns a function that gives SQL or rows into one that stores them once and names them."""

    @functools.wraps(build)
    def get_name(study: Study) -> str:
        name = build.__name__
        if name not in study.made:
            study.store(name, build(study))
            study.made.add(name)
        return f"work.{name}"

    return get_name


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise OSError(f"cannot read the run: {error}") from error


def _name_runs(paths: list[Path]) -> dict[str, Path]:
    """Each run under its folder's name, or under as much of its path as tells it apart."""
    paths = [path if not path.exists() else path.resolve() for path in paths]
    if not paths:
        raise QueryError("name at least one run.")
    if len(set(paths)) < len(paths):
        raise QueryError("the same run is named twice, which would count everything twice.")
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        named = {"/".join(path.parts[-depth:]): path for path in paths}
        if len(named) == len(paths):
            return named
    return {os.fspath(path): path for path in paths}


def _choose_sources(sources: list[Source], names: Sequence[str]) -> list[Source]:
    known = [source.info.name for source in sources]
    for name in names:
        if name not in known:
            listed = ", ".join(dict.fromkeys(known)) or "none"
            raise QueryError(f"there is no source {name!r}. The sources are: {listed}.")
    return [source for source in sources if not names or source.info.name in names]
