from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.cli.filters import with_filters

app = typer.Typer()


@app.command()
@with_filters
def thumbnails(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", show_default=False)],
    filters: dict[str, Any],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.", show_default="RUN-thumbnails")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(help="The recording, or its files' folder, if it has moved.")
    ] = None,
) -> None:
    """Write pictures of each track, and a CSV file in which to name them."""
    from analytics.cli.progress import show_progress
    from analytics.outputs.thumbnails import write_thumbnails
    from analytics.queries import Study

    # Beside the run, which then still holds no picture of anyone.
    out = out or Path(f"{runs[0].resolve()}-thumbnails")
    with show_progress("Reading") as advance:
        paths = write_thumbnails(Study(runs, **filters), out, video, advance)
    print(*paths, sep="\n")
