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
from analytics.outputs.render.marks import Marks, Palette
from analytics.outputs.render.moments import Moment, SourceReader
from analytics.outputs.render.recording import Recording
from analytics.store.info import SourceInfo
from analytics.store.run import Run

UNTIMED_STEP_S = 0.5  # how long a frame shows when the run has no times
OUTAGE_S = 1.0  # an outage is cut down to this
SHORTEST_STEP_S = 0.001


@dataclass(frozen=True)
class Clip:
    path: Path
    start_s: float | None = None
    end_s: float | None = None
    focus: frozenset[int] | None = None  # if given, only groups among these people are coloured


def render_clips(
    run: Run,
    source: SourceInfo,
    clips: list[Clip],
    *,
    video: Path | None = None,
    plan_only: bool = False,
    blur: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """`clips` are in order of start. Each file appears whole or not at all."""
    recording = Recording(source, video) if source.files and not plan_only else None
    _refuse_overwriting(run, clips, video)
    start_s, ends_s = clips[0].start_s, [clip.end_s for clip in clips if clip.end_s is not None]
    span = start_s, max(ends_s) if len(ends_s) == len(clips) else None
    reader = SourceReader(run, source.name)
    if not (total := reader.count_frames(*span)):
        where = "" if span == (None, None) else " in that time range"
        raise QueryError(f"the source {source.name!r} has no frames{where}.")
    canvas = Canvas(source, reader.sample_positions(*span), recording is not None, blur)
    fps, moments = _peek_rate(reader.read_moments(*span))
    waiting, films, palette = deque(clips), list[_Film](), Palette()
    with ExitStack() as stack:
        if recording:
            stack.enter_context(closing(recording))
        stack.callback(_discard, films)
        for done, moment in enumerate(moments):
            on_progress(done, total)
            time_s = moment.time_s or 0
            while films and films[0].end_s <= time_s:
                films.pop(0).finish()
            while waiting and (waiting[0].start_s is None or waiting[0].start_s <= time_s):
                films.append(_Film(waiting.popleft(), canvas.size, fps))
                films.sort(key=lambda film: film.end_s)
            picture = None
            if films and recording and moment.file and moment.file_frame is not None:
                picture = canvas.prepare(recording.read(moment.file, moment.file_frame), moment)
            colours = palette.assign([group["group_id"] for group in moment.groups])
            for film in films:
                marks = Marks.from_moment(moment, source, colours, film.clip.focus)
                film.add(canvas.draw(moment, marks, picture), moment)
        while films:
            films.pop().finish()


def _refuse_overwriting(run: Run, clips: list[Clip], video: Path | None) -> None:
    recordings = [Path(file) for source in run.sources() for file in source.files]
    if video:
        recordings += [video, *(video / recording.name for recording in recordings)]
    for path in (clip.path for clip in clips if clip.path.exists()):
        if path.is_dir():
            raise QueryError(f"{path} is a folder: give --out the name of an .mp4 file.")
        if any(recording.exists() and recording.samefile(path) for recording in recordings):
            raise QueryError(f"{path} is the recording itself: choose another --out.")


def _peek_rate(moments: Iterator[Moment]) -> tuple[float, Iterator[Moment]]:
    """The usual number of frames a second, and all the moments again."""
    first = list(islice(moments, 10))
    steps_s = np.diff([moment.time_s for moment in first if moment.time_s is not None])
    step_s = np.median(steps_s) if len(steps_s) else UNTIMED_STEP_S
    return 1 / float(np.clip(step_s, SHORTEST_STEP_S, 60)), chain(first, moments)


class _Film:
    """A clip that is being written, under a hidden name until it is finished."""

    def __init__(self, clip: Clip, size: tuple[int, int], fps: float) -> None:
        self.clip = clip
        self.end_s = math.inf if clip.end_s is None else clip.end_s
        self._draft = clip.path.with_name(f".{clip.path.name}.tmp")
        self._draft.parent.mkdir(parents=True, exist_ok=True)
        self._open = ExitStack()
        self._open.callback(self._draft.unlink, missing_ok=True)
        self._encoder = self._open.enter_context(ExitStack())
        self._writer = self._encoder.enter_context(VideoWriter(self._draft, size, fps))
        self._previous: Moment | None = None
        self._time_s = 0.0

    def add(self, picture: np.ndarray, moment: Moment) -> None:
        if self._previous:
            self._time_s += _measure_step(self._previous, moment)
        self._previous = moment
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


def _measure_step(previous: Moment, moment: Moment) -> float:
    if moment.time_s is None or previous.time_s is None:
        return UNTIMED_STEP_S
    step_s = max(moment.time_s - previous.time_s, SHORTEST_STEP_S)
    return min(step_s, OUTAGE_S) if moment.after_gap else step_s
