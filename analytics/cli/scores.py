"""Prints how well two accounts of groups agree."""

import json
import logging
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from analytics.checking.agreement import Agreement

TableFormat = Annotated[Literal["table", "csv", "json"], typer.Option("--format")]


def print_agreement(agreement: "Agreement", output: str) -> None:
    from analytics.queries.formats import WRITERS

    for note in agreement.notes:
        logging.getLogger(__name__).warning("%s", note)
    if output == "json":
        typer.echo(json.dumps(agreement.to_dict(), indent=2))
    else:
        WRITERS[output](agreement.to_table(), sys.stdout)
