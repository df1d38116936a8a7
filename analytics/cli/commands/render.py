import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from analytics.errors import SettingsError

if TYPE_CHECKING:
    from analytics.store.info import SourceInfo

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def render(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    out: Annotated[
        Path | None,
        typer.Option(
            help="The .mp4 file to write, or with --episodes the folder.",
            show_default="RUN-annotated.mp4 or RUN-episodes",
        ),
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which source, if the run has several.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", "--start", metavar="TIME", help="An offset: 90, 15m or 0:01:30."),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", "--end", metavar="TIME", help="Where to stop, likewise.")
    ] = None,
    episodes: Annotated[
        bool, typer.Option("--episodes", help="Write one clip for each standing group's episode.")
    ] = False,
    min_duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --episodes, leave out shorter ones.")
    ] = None,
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
    from analytics.outputs.render.clips import Clip, render_clips
    from analytics.outputs.render.episodes import list_episode_clips
    from analytics.queries import Study
    from analytics.settings.durations import parse_duration
    from analytics.store.run import Run

    opened = Run.open(run)
    info = _choose_source(opened.sources(), source)
    start_s, end_s = (None if time is None else parse_duration(time) for time in (start, end))
    if video and not info.files:
        raise SettingsError(f"the source {info.name!r} was not a recording, so --video has no use.")
    # Beside the run, which then still holds no picture of anyone.
    beside = f"{run.resolve()}" + ("" if source is None else f"-{info.number}")
    if episodes:
        study = Study(
            run, source=info.name, start=start_s, end=end_s, min_duration=min_duration or 0
        )
        clips = list_episode_clips(study, out or Path(f"{beside}-episodes"))
    elif min_duration:
        raise SettingsError("--min-duration chooses among episodes: add --episodes.")
    elif out and out.suffix.lower() != ".mp4":
        raise SettingsError(f"--out must name an .mp4 file, not {out}.")
    else:
        clips = [Clip(out or Path(f"{beside}-annotated.mp4"), start_s, end_s)]
    if not clips:
        log.info("There are no episodes, so nothing was written.")
        return
    if not info.files and not plan_only:
        log.info("This source has no recording, so the video shows the floor plan alone.")
    with show_progress("Drawing") as advance:
        render_clips(
            opened, info, clips, video=video, plan_only=plan_only, blur=blur, on_progress=advance
        )
    for clip in clips:
        print(clip.path)


def _choose_source(sources: "list[SourceInfo]", name: str | None) -> "SourceInfo":
    chosen = [source for source in sources if name in (None, source.name)]
    if len(chosen) == 1:
        return chosen[0]
    if not sources:
        raise SettingsError("this run has no sources yet.")
    names = ", ".join(source.name for source in sources)
    problem = "this run has several sources" if chosen else f"there is no source {name!r}"
    raise SettingsError(f"{problem}: choose one of {names} with --source.")
