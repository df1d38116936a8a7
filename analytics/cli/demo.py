"""The demo: a rendered scene, analysed as any recording would be."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from analytics.annotations.file import FILE_NAME
from analytics.annotations.names import NAMES_FILE
from analytics.errors import SettingsError
from analytics.outputs.render.clips import Clip, render_clips
from analytics.outputs.report import write_report
from analytics.pipeline.models import load_models
from analytics.queries import Study
from analytics.running import run_video
from analytics.scenes.filming import film_scene
from analytics.scenes.reception import stage_reception
from analytics.scenes.scene import Scene
from analytics.settings import Settings
from analytics.store.guard import CHECKS_FOLDER
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.web.workspace import REVIEWED_FILE

log = logging.getLogger(__name__)

FPS = 9  # each frame must be rendered, so it trades smooth walks against the demo's time
SOURCE = "rendered-demo"
SCENE_FILE, ANNOTATED_FILE, REPORT_FILE = f"{SOURCE}.mp4", "annotated.mp4", "report.html"
NOTE = "This scene is rendered, not recorded. The analysis sees only its pixels."

ShowProgress = Callable[[str], AbstractContextManager[Callable[[float, float], None]]]


def run_demo(out: Path, model_dir: Path | None, show_progress: ShowProgress) -> Scene:
    """Fills `out` with the run, its videos and its report, and gives the scene that was staged."""
    _check_replaceable(out)
    log.info(NOTE)
    # First, so that a failed download costs neither time nor an earlier demo.
    load_models(Settings(), SOURCE, model_dir)
    for name in FILE_NAME, NAMES_FILE, REVIEWED_FILE:  # they are about the earlier demo's tracks
        (out / name).unlink(missing_ok=True)
    for folder in "sources", CHECKS_FOLDER, *SCHEMAS:
        if (out / folder).exists():
            shutil.rmtree(out / folder)
    Run.create(out)
    scene = stage_reception()
    with show_progress("1/3 Rendering the scene") as advance:
        film_scene(scene, out / SCENE_FILE, FPS, advance)
    with show_progress("2/3 Finding people and groups") as advance:
        run_video(
            out / SCENE_FILE,
            out,
            model_dir=model_dir,
            on_frame=lambda time_s: advance(time_s, scene.duration_s),
        )
    with show_progress("3/3 Drawing the result") as advance:
        render_clips(Study(out, kind="all"), [Clip(out / ANNOTATED_FILE)], on_progress=advance)
        write_report(Study(out), out / REPORT_FILE, title="Demo", note=NOTE)
    return scene


def list_staged(scene: Scene) -> list[tuple[float, float, int]]:
    """The start, end and largest size of each conversation in the script."""
    seen = defaultdict(list)
    for time_s in scene.times(FPS):
        for circle, members in scene.find_groups(time_s).items():
            seen[circle].append((time_s, len(members)))
    return [(rows[0][0], rows[-1][0], max(size for _, size in rows)) for rows in seen.values()]


def _check_replaceable(out: Path) -> None:
    Run.check_usable(out)
    names = [source.name for source in Run(out).sources()]
    if names and not (names == [SOURCE] and (out / SCENE_FILE).is_file()):
        raise SettingsError(f"{out} holds a run that is not the demo's: choose another --out.")
