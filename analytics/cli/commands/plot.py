from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters
from analytics.errors import SettingsError

app = typer.Typer()

Subject = StrEnum("Subject", "floor timeline network still")


@app.command()
@with_filters
def plot(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    subject: Annotated[Subject, typer.Argument(show_default=False)],
    filters: dict[str, Any],
    out: Annotated[
        Path | None,
        typer.Option(help="The .svg, .png or .pdf file to write.", show_default="RUN-SUBJECT.png"),
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The moment of a still, written as --from.")
    ] = None,
    blur: Annotated[bool, typer.Option("--blur", help="In a still, blur everyone.")] = False,
    plan_only: Annotated[
        bool, typer.Option("--plan-only", help="A still of the floor plan alone.")
    ] = False,
    floor_picture: Annotated[
        bool, typer.Option("--floor-picture", help="Put a picture of the room behind the floor.")
    ] = False,
    video: Annotated[
        Path | None, typer.Option(help="The recording, or its files' folder, if it has moved.")
    ] = None,
) -> None:
    """Write a figure for a paper: the floor map, the timeline, the network, or one moment."""
    from analytics.outputs import plots
    from analytics.outputs.plots.figure import choose_format
    from analytics.queries import Study

    is_still = subject == Subject.still
    if is_still != (at is not None):
        raise SettingsError("--at gives the moment of a still: a still needs it, and nothing else.")
    out = out or Path(f"{run.resolve()}-{subject}.png")
    choose_format(out)
    study = Study(run, **{"kind": "all" if is_still else "formation", **filters})
    if at is not None:
        figure = plots.plot_still(study, at, video=video, plan_only=plan_only, blur=blur)
    elif subject == Subject.floor:
        figure = plots.plot_floor(study, floor_picture, video)
    else:
        figure = (plots.plot_timeline if subject == Subject.timeline else plots.plot_network)(study)
    plots.save_figure(figure, out)
    print(out)
