from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    run: Annotated[Path, typer.Argument(help="The run's folder. It may still be growing.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    video: Annotated[
        Path | None, typer.Option(help="The recording, or its files' folder, if it has moved.")
    ] = None,
    names: Annotated[
        Path | None, typer.Option(help="The names file to show and change. Default: RUN/names.csv.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="Where to listen. Any other than this computer is not encrypted.")
    ] = "127.0.0.1",
) -> None:
    """Watch, correct, name, calibrate and question a run in the browser."""
    from analytics.store.guard import refuse_inside_run
    from analytics.web.app import App
    from analytics.web.server import WebServer

    if names:
        refuse_inside_run(names)
    if video and not video.exists():
        raise FileNotFoundError(f"there is no recording {video}.")
    WebServer("index.html", App(run, video, names).find_call, host, port).announce_and_run(browser)
