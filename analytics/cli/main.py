"""Gathers the commands, and turns ordinary failures into one message."""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
from typing import Annotated

import typer

import fformation
from analytics.cli import commands
from analytics.errors import MENDABLE

app = typer.Typer(
    help="Fixed-camera video in; people, orientations and conversational groups out, as Parquet.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Rich would take the brackets of mqtt://HOST[/TOPIC], or of a file's name, for markup.
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        typer.echo(f"fformation {fformation.__version__}")
        raise typer.Exit


@app.callback()
def _take_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    atexit.register(gc.freeze)  # Python's last collections take 0.2 s, for memory that goes anyway
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    for package in "analytics", "fformation", "trackers":
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except MENDABLE as error:
        if os.environ.get("FFORMATION_DEBUG"):
            raise
        sys.exit(f"Error: {error}")
