"""Writes one or many videos of a source, in a single pass over its rows and its recording."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from analytics.errors import QueryError
from analytics.media.video import VideoWriter
from analytics.outputs.render.canvas import Canvas
from analytics.outputs.render.colours import Palette
from analytics.outputs.render.frames import ShownFrame, count_frames, read_frames
from analytics.outputs.render.marks import Marks
from analytics.outputs.render.recording import open_pictures
from analytics.outputs.render.views import open_views
from analytics.queries import Study
from analytics.queries.notes import tell_notes
from analytics.store.guard import refuse_inside_run
from analytics.store.run import Run

UNTIMED_STEP_S = 0.5  # how long a frame shows when the run has no times
OUTAGE_S = 1.0  # an outage is cut down to this
SHORTEST_STEP_S = 0.001  # the encoder needs times that rise


@dataclass(frozen=True)
class Clip:
    path: Path
    start_s: float | None = None
    end_s: float | None = None
    focus: frozenset[int] | None = None  # if given, only groups among these people are coloured


def render_clips(
    study: Study,
    clips: list[Clip],
    *,
    video: Path | None = None,
    plan_only: bool = False,
    blur: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """`clips` are in order of start. Each file appears whole or not at all."""
    source = study.require_one_source("a video").info
    recording = (
        None if plan_only or source.floor else open_pictures(source, video, study.sources[0])
    )
    views = None if plan_only else open_views(study, video, blur)
    _refuse_overwriting(study, clips, video, views.files if views else [])
    if not (total := count_frames(study)):
        where = " in that time range" if study.filters.limits_time else ""
        raise QueryError(f"the source {source.name!r} has no frames{where}.")
    canvas = Canvas(study, recording is not None, blur, views)
    fps, frames = _peek_rate(read_frames(study, blur and recording is not None))
    waiting, films = deque(clips), list[_Film]()
    tell_notes(study)
    with ExitStack() as stack:
        if recording:
            stack.enter_context(closing(recording))
        if views:
            stack.enter_context(closing(views))
        stack.callback(_discard, films)
        for done, shown in enumerate(frames):
            on_progress(done, total)
            time_s = shown.time_s or 0
            while films and films[0].end_s <= time_s:
                films.pop(0).finish()
            while waiting and (waiting[0].start_s is None or waiting[0].start_s <= time_s):
                films.append(_Film(waiting.popleft(), canvas.size, fps))
                films.sort(key=lambda film: film.end_s)
            picture = None
            if films and recording and shown.file and shown.file_frame is not None:
                picture = canvas.prepare(recording.read(shown.file, shown.file_frame), shown)
            for film in films:
                marks = Marks.from_rows(
                    shown.people, source.id_offset, film.palette, film.clip.focus
                )
                film.add(canvas.draw(shown, marks, picture), shown)
        while films:
            films.pop().finish()


def _refuse_overwriting(
    study: Study, clips: list[Clip], video: Path | None, others: list[Path]
) -> None:
    for clip in clips:
        refuse_inside_run(clip.path)
    sources = [source for run in study.runs.values() for source in Run(run).sources()]
    recordings = [Path(file) for source in sources for file in source.files] + others
    if video:
        recordings += [video, *(video / recording.name for recording in recordings)]
    for path in (clip.path for clip in clips if clip.path.exists()):
        if path.is_dir():
            raise QueryError(f"{path} is a folder: give --out the name of an .mp4 file.")
        if any(recording.exists() and recording.samefile(path) for recording in recordings):
            raise QueryError(f"{path} is the recording itself: choose another --out.")


def _peek_rate(frames: Iterator[ShownFrame]) -> tuple[float, Iterator[ShownFrame]]:
    """The usual number of frames a second, and all the frames again."""
    first = list(islice(frames, 10))
    steps_s = np.diff([shown.time_s for shown in first if shown.time_s is not None])
    step_s = np.median(steps_s) if len(steps_s) else UNTIMED_STEP_S
    return 1 / float(np.clip(step_s, SHORTEST_STEP_S, 60)), chain(first, frames)


class _Film:
    """A clip that is being written, under a hidden name until it is finished."""

    def __init__(self, clip: Clip, size: tuple[int, int], fps: float) -> None:
        self.clip, self.palette = clip, Palette()
        self.end_s = math.inf if clip.end_s is None else clip.end_s
        self._draft = clip.path.with_name(f".{clip.path.name}.tmp")
        self._draft.parent.mkdir(parents=True, exist_ok=True)
        self._draft.unlink(missing_ok=True)  # it may be a link to someone's file
        self._open = ExitStack()
        self._open.callback(self._draft.unlink, missing_ok=True)
        self._encoder = self._open.enter_context(ExitStack())
        self._writer = self._encoder.enter_context(VideoWriter(self._draft, size, fps))
        self._previous: ShownFrame | None = None
        self._time_s = 0.0

    def add(self, picture: np.ndarray, shown: ShownFrame) -> None:
        if self._previous:
            self._time_s += _measure_step(self._previous, shown)
        self._previous = shown
        self._writer.write(picture, self._time_s)

    def finish(self) -> None:
        with self._open:
            self._encoder.close()
            self._draft.replace(self.clip.path)

    def discard(self) -> None:
        self._open.close()


def _discard(films: list[_Film]) -> None:
    with ExitStack() as stack:
        for film in films:
            stack.callback(film.discard)


def _measure_step(previous: ShownFrame, shown: ShownFrame) -> float:
    if shown.time_s is None or previous.time_s is None:
        return UNTIMED_STEP_S
    step_s = max(shown.time_s - previous.time_s, SHORTEST_STEP_S)
    return min(step_s, OUTAGE_S) if shown.after_gap else step_s
