import logging
import sys
from functools import partial
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters
from analytics.cli.scores import TableFormat
from analytics.errors import SettingsError

app = typer.Typer()


@app.command()
@with_filters
def query(
    words: Annotated[list[str], typer.Argument(metavar="RUN... [QUESTION]", show_default=False)],
    filters: dict[str, Any],
    sql: Annotated[
        str | None, typer.Option(help="A SELECT over the tables and the questions' answers.")
    ] = None,
    output: TableFormat = "table",
    every: Annotated[str, typer.Option(metavar="TIME", help="The interval of timeline.")] = "1m",
    period: Annotated[
        list[str] | None, typer.Option(metavar="FROM..TO", help="For compare. Repeat it.")
    ] = None,
    ranges: Annotated[
        bool,
        typer.Option(
            "--range", help="For totals, people, pairs and compare: how much doubtful cases matter."
        ),
    ] = False,
) -> None:
    """Answer a question about one or more runs.

    QUESTION is totals, episodes, memberships, pairs, people, timeline, zones, network, coverage,
    stops, paths or compare.
    """
    from analytics.queries import QUERIES, Study, show
    from analytics.queries.formats import WRITERS
    from analytics.queries.ranges import RANGED, add_ranges
    from analytics.queries.sql import stream_sql
    from analytics.store.arrow import put_off_pandas

    put_off_pandas()
    queries = QUERIES | {
        "timeline": partial(QUERIES["timeline"], every=every),
        "compare": partial(QUERIES["compare"], periods=period or ()),
    }
    if ranges:
        asked = RANGED if sql is not None else queries
        queries |= {name: partial(add_ranges, name=name, compute=queries[name]) for name in asked}
    if sql is not None:
        WRITERS[output](stream_sql(Study(words, **filters), sql, queries), sys.stdout)
        return
    *runs, question = words
    if question not in queries or not runs:
        raise SettingsError(f"after the run, give --sql or a question: {', '.join(queries)}.")
    study = Study(runs, **filters)
    answer = queries[question](study)
    if output != "table":
        WRITERS[output](answer, sys.stdout)
        return
    if question in ("people", "network"):
        for line in show.describe_tracks(study):
            logging.getLogger(__name__).info(line)
    show.print_answer(study, answer)
