import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters
from analytics.cli.scores import TableFormat, print_agreement

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
@with_filters
def check(
    run: Annotated[Path, typer.Argument(help="The run to check.")],
    filters: dict[str, Any],
    answers: Annotated[
        Path | None, typer.Argument(help="The filled-in answers.csv, to be scored.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the stills.", show_default="RUN-check")
    ] = None,
    moments: Annotated[
        int | None, typer.Option(help="How many to draw.", show_default="50")
    ] = None,
    anew: Annotated[
        bool, typer.Option("--anew", help="Replace the run's sample, its answers and its result.")
    ] = False,
    video: Annotated[
        Path | None, typer.Option(help="The recording, or its files' folder, if it has moved.")
    ] = None,
    output: TableFormat = "table",
) -> None:
    """Check a run blind: say who is with whom in random stills, and get its scores."""
    from analytics.checking import blind, sheet
    from analytics.cli.progress import show_progress
    from analytics.errors import SettingsError
    from analytics.queries import Study

    study = Study(run, **filters)
    if answers:
        blind.record_answers(study, sheet.read_answers(answers, blind.get_check(study)))
        print_agreement(blind.score_check(study), output)
        return
    # Beside the run, which then still holds no picture of anyone.
    out = out or Path(f"{run.resolve()}-check")
    if anew and (out / sheet.SHEET_NAME).exists():
        raise SettingsError(f"{out} holds an earlier sample: give another --out, or delete it.")
    drawn = blind.draw_check(study, blind.MOMENTS if moments is None else moments, anew)
    if moments not in (None, len(drawn.moments)):
        logger.warning("The run's sample has %d moments; --anew replaces it.", len(drawn.moments))
    with show_progress("Reading") as advance:
        path = sheet.write_sheet(study, drawn, out, video, advance)
    typer.echo(path)
    logger.info(
        "For each still, write its groups in the last column, as 'A B C; D E'. Write ? for someone "
        "with no letter, none for no groups, and skip if you cannot tell. Then: "
        f"fformation check {run} {path}"
    )
