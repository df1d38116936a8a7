from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

WARNING, CRITICAL = 1, 2  # exit codes, as Nagios and its kin read them


class StatusFormat(StrEnum):
    table = "table"
    json = "json"


@app.command()
def status(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    format: Annotated[StatusFormat, typer.Option(help="How to print it.")] = StatusFormat.table,
) -> None:
    """Show how each source is doing. Exits with 0 if all is well, 1 if one is late, 2 if down."""
    import json

    from analytics.cli.progress import format_duration
    from analytics.store.run import Run
    from analytics.store.status import find_status

    runs, found, worst = Run.open(run).list_with_cameras(), [], 0
    for opened, info in [(each, info) for each in runs for info in each.sources()]:
        now = find_status(opened.source_folder(info.number), info)
        is_down = now.state != "running" if info.is_live else now.state in ("failed", "dead")
        worst = max(worst, CRITICAL if is_down else WARNING if now.is_late else 0)
        found.append(now)
    if format == StatusFormat.json:
        print(json.dumps([now.model_dump(mode="json") for now in found], indent=2))
        raise typer.Exit(worst)
    rows = [["source", "state", "time", "fps", "delay_s", "skipped", "reconnects", "problem"]]
    rows += [
        [
            now.source,
            "late" if now.is_late and now.state == "running" else now.state,
            "-" if now.time_s is None else format_duration(now.time_s),
            f"{now.fps:.1f}",
            "-" if now.delay_s is None else f"{now.delay_s:.1f}",
            str(now.skipped),
            str(now.reconnects),
            now.problem or "",
        ]
        for now in found
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    raise typer.Exit(worst)
