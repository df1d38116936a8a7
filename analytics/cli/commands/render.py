from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters

app = typer.Typer()


@app.command()
@with_filters
def render(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    filters: dict[str, Any],
    out: Annotated[
        Path | None,
        typer.Option(
            help="The .mp4 file to write, or with --episodes the folder.",
            show_default="RUN-annotated.mp4 or RUN-episodes",
        ),
    ] = None,
    episodes: Annotated[
        bool, typer.Option("--episodes", help="Write one clip for each episode.")
    ] = False,
    blur: Annotated[bool, typer.Option("--blur", help="Blur everyone who was detected.")] = False,
    plan_only: Annotated[
        bool, typer.Option("--plan-only", help="The floor plan alone, which needs no video.")
    ] = False,
    video: Annotated[
        Path | None, typer.Option(help="The recording, or its files' folder, if it has moved.")
    ] = None,
) -> None:
    """Draw people, their directions and their groups over the video, beside a floor plan."""
    from analytics.cli.progress import show_progress
    from analytics.outputs.render.videos import write_videos
    from analytics.queries import Study

    study = Study(run, **{"kind": "formation" if episodes else "all", **filters})
    number = study.require_one_source("a video").info.number
    # Beside the run, which then still holds no picture of anyone.
    beside = f"{run.resolve()}" + (f"-{number}" if study.filters.source else "")
    out = out or Path(f"{beside}-episodes" if episodes else f"{beside}-annotated.mp4")
    with show_progress("Drawing") as advance:
        paths = write_videos(
            study,
            out,
            episodes=episodes,
            video=video,
            plan_only=plan_only,
            blur=blur,
            on_progress=advance,
        )
    for path in paths:
        print(path)
