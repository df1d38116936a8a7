import logging
import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
logger = logging.getLogger(__name__)


@app.command()
def fuse(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Runs of cameras over one floor. None is changed."),
    ],
    out: Annotated[Path, typer.Option(help="The fused run's folder.")],
    config: Annotated[
        Path | None, typer.Option(help="Floor, grouping, output or zone settings, as TOML.")
    ] = None,
) -> None:
    """Join cameras into one floor, aligned by the people who walk through it."""
    # BLAS starts its threads when it is loaded, and they would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from analytics.cli.progress import show_progress
    from analytics.running.fuse import fuse_runs
    from analytics.settings import load_settings
    from analytics.store.guard import refuse_inside_run

    refuse_inside_run(out)
    with show_progress("Fusing") as show:
        fuse_runs(runs, out, load_settings(config), show)
    logger.info("Wrote %s. Next: fformation query %s episodes", out, out)
