import logging
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
logger = logging.getLogger(__name__)

DOUBTFUL = 0.8  # a link below this is worth a look


@app.command()
def link(
    run: Annotated[Path, typer.Argument(help="A run of a recording.")],
    out: Annotated[Path, typer.Option(help="The names file to write.")],
    people: Annotated[
        int | None, typer.Option(min=1, help="How many people there were in all, if you know.")
    ] = None,
    returns: Annotated[
        bool, typer.Option("--returns", help="Those who leave the view for long may come back.")
    ] = False,
    source: Annotated[str | None, typer.Option(help="Only this source.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="As in query.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="As in query.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="The recording, or its files' folder, if it has moved.")
    ] = None,
) -> None:
    """Propose which tracks are one person, as a names file."""
    from analytics.cli.progress import show_progress
    from analytics.outputs.export.tables import write_spreadsheet
    from analytics.outputs.link import check_replaceable, propose_links
    from analytics.queries import Study

    study = Study(run, source=source or (), start=start, end=end, names=False)
    check_replaceable(out, study)
    with show_progress("Reading") as advance:
        links = propose_links(study, people, returns, video, advance)
    write_spreadsheet(out, links)
    rows = links.to_pylist()
    logger.info(
        "%d tracks show %d people; %d of %d rows have a confidence under %g. "
        "Next: fformation query %s people --names %s",
        *(len({row[column] for row in rows}) for column in ("person_id", "name")),
        sum(row["confidence"] < DOUBTFUL for row in rows),
        len(rows),
        DOUBTFUL,
        run,
        out,
    )
