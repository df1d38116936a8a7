"""The user's own SQL, over the stored tables and every query's answer."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import duckdb
import pyarrow as pa

from analytics.errors import QueryError
from analytics.queries.catalog import QUERIES
from analytics.queries.notes import tell_notes
from analytics.queries.presence import check_names
from analytics.queries.study import Study
from analytics.queries.tables import select_table
from analytics.queries.tracks import persons, tracks
from analytics.store.schema import ALL_SCHEMAS, SCHEMAS

_BATCH_ROWS = 50_000  # a few megabytes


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
        sql = _check_select(study, sql)
        tell_notes(study)
        # A table or an answer is worked out only when DuckDB misses it.
        while True:
            try:
                return _start(study, sql)
            except duckdb.CatalogException as error:
                missed = re.search(r'Table with name "?(\w+)"? does not exist', str(error))
                if not missed:
                    raise
                if (name := missed[1].lower()) in ALL_SCHEMAS:
                    study.db.execute(f"CREATE VIEW {name} AS {select_table(study, name)}")
                    continue
                if name not in views:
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


def _check_select(study: Study, sql: str) -> str:
    """The one statement, if it only reads."""
    if [each.type for each in study.db.extract_statements(sql)] == [duckdb.StatementType.SELECT]:
        return sql
    # A PIVOT counts as several statements, but unlike a write it can stand as a subquery.
    code = sql.encode()  # tokens are placed in bytes
    is_end = {at: code[at : at + 1] == b";" for at, _ in duckdb.tokenize(sql)}
    end = next((at for at in is_end if is_end[at]), len(code))
    if all(is_end[at] for at in is_end if at > end):
        subquery = f"FROM (\n{code[:end].decode()}\n)"
        with suppress(duckdb.ParserException):
            study.db.extract_statements(subquery)
            return subquery
    raise QueryError(
        "--sql takes one SELECT, since queries never change a run. "
        "To save the result, add --format csv and redirect it to a file."
    )


def _list_tracks(study: Study) -> pa.Table:
    """A track with several names has a row for each, with the range in which that holds."""
    check_names(study)
    return study.answer(f"""
        SELECT run, source, person_id, p.person, p.role,
               if(count(*) OVER own > 1, min(from_s), NULL) AS from_s,
               if(count(*) OVER own > 1, max(to_s), NULL) AS to_s, p.chosen
        FROM {tracks(study)} JOIN {persons(study)} p USING (who) JOIN work.sources USING (src)
        GROUP BY src, run, source, person_id, p.person, p.role, p.chosen
        WINDOW own AS (PARTITION BY src, person_id) QUALIFY p.chosen
        ORDER BY src, person_id, from_s""").drop_columns("chosen")
