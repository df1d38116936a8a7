"""The user's own SQL, over the stored tables and every query's answer."""

import re
from collections.abc import Callable, Iterator, Mapping

import duckdb
import pyarrow as pa

from analytics.errors import QueryError
from analytics.queries.catalog import QUERIES
from analytics.queries.company import checked_tracks
from analytics.queries.names import persons
from analytics.queries.sources import quote
from analytics.queries.study import Study
from analytics.queries.ticks import is_near, ticks
from analytics.store.schema import SCHEMAS

_BATCH_ROWS = 50_000


def run_sql(study: Study, sql: str) -> pa.Table:
    """The result of one SELECT. The `people` query is `people_summary`, as `people` is stored."""
    return stream_sql(study, sql).read_all()


def stream_sql(
    study: Study, sql: str, queries: Mapping[str, Callable[[Study], pa.Table]] = QUERIES
) -> pa.RecordBatchReader:
    """The same in batches, for results of any size."""
    study = study.narrow()  # so that the user's SQL shares no names or settings with ours
    views = {f"{name}_summary" if name in SCHEMAS else name: q for name, q in queries.items()}
    views["tracks"] = _list_tracks
    try:
        _refuse_writing(study, sql)
        for name in SCHEMAS:
            study.db.execute(f"CREATE OR REPLACE VIEW {name} AS {_select_stored(study, name)}")
        # An answer is worked out only when DuckDB misses it.
        while True:
            try:
                return _start(study, sql)
            except duckdb.CatalogException as error:
                missed = re.search(r'Table with name "?(\w+)"? does not exist', str(error))
                if not missed:
                    raise
                if (name := missed[1].lower()) not in views:
                    known = ", ".join([*SCHEMAS, *views])
                    raise QueryError(f"there is no table {name!r}: choose from {known}.") from None
                answer = study.store(f"answer_{name}", views.pop(name)(study))
                study.db.execute(f"CREATE VIEW {name} AS FROM {answer}")
    except duckdb.Error as error:
        raise QueryError(f"the SQL cannot be run. {error}") from None


def _start(study: Study, sql: str) -> pa.RecordBatchReader:
    # The extra SELECT makes repeated column names unique.
    relation = study.db.sql(sql).select("*")
    study.db.execute("RESET disabled_optimizers")
    reader = relation.to_arrow_reader(_BATCH_ROWS)

    def read() -> Iterator[pa.RecordBatch]:
        with study.db:
            try:
                yield from reader
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise QueryError(f"the SQL cannot be run. {error}") from None

    return pa.RecordBatchReader.from_batches(reader.schema, read())


def _refuse_writing(study: Study, sql: str) -> None:
    kinds = [statement.type for statement in study.db.extract_statements(sql)]
    if kinds != [duckdb.StatementType.SELECT]:
        raise QueryError(
            "--sql takes one SELECT, since queries never change a run. "
            "To save the result, add --format csv and redirect it to a file."
        )


def _select_stored(study: Study, table: str) -> str:
    """A stored table within the chosen sources and times. Several runs add a `run` column."""
    parts = [f"SELECT *, '' AS run FROM {study.store(f'no_{table}', SCHEMAS[table].empty_table())}"]
    for source in study.sources:
        rows = source.stored(table)
        if study.filters.limits_time or study.filters.calibration is not None:
            kept = f"SELECT frame FROM {ticks(study)} WHERE src = {source.src}"
            rows += f" WHERE {is_near(study, source)} AND frame IN ({kept})"
        parts.append(f"SELECT *, {quote(source.run)} AS run FROM {rows}")
    columns = "*" if len(study.runs) > 1 else "* EXCLUDE (run)"
    return f"SELECT {columns} FROM ({' UNION ALL BY NAME '.join(parts)})"


def _list_tracks(study: Study) -> pa.Table:
    return study.answer(f"""
        SELECT run, source, person_id, p.person, p.role
        FROM {checked_tracks(study)} JOIN {persons(study)} p USING (who)
        JOIN work.sources USING (src) WHERE p.chosen ORDER BY src, person_id""")
