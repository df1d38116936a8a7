"""The picture work of a stretch of a recording, which any process can do by itself."""

import json
import math
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from analytics.media.bookmarks import can_seek, find_bookmark
from analytics.media.frames import Bookmark, Frame, Size
from analytics.media.video import VideoFile
from analytics.pipeline.keyframes import KeyframeResult, Keyframes
from analytics.pipeline.models import Models, load_models
from analytics.pipeline.summaries import Summariser
from analytics.running.jobs import leave_cores_to_the_networks
from analytics.settings import Settings
from analytics.sources.prefetch import count_waiting, read_ahead
from analytics.sources.recording import VideoClip, measure_breaks
from analytics.store.rows import Stamp
from trackers.detectors.base import Detector

# Where a file cannot be cut, this much of it is looked at ahead. It all waits in memory.
LONGEST_PIECE_S = 1800.0


@dataclass(frozen=True)
class Piece:
    """Part of a file, on the file's own clock."""

    path: Path
    from_s: float
    to_s: float
    file_start_s: float  # on the source's clock, going by what the files before it declare

    @property
    def start_s(self) -> float:
        return self.file_start_s + self.from_s


class SeenFrame(NamedTuple):
    """Stands in for a decoded frame."""

    bookmark: Bookmark
    taken: KeyframeResult


@dataclass
class Findings:
    """Of one piece. The other fields are filled as `frames` are read."""

    video: VideoFile  # with its problems
    frames: Iterable[SeenFrame] = ()  # unless the piece begins its file, from the one before it
    is_whole: bool = False
    ends_file: bool = False


@dataclass(frozen=True)
class Viewer:
    """All that another process must know to look at a source's pictures."""

    settings: Settings
    size: Size
    masks: Sequence[Sequence[tuple]]
    model_dir: Path | None
    detector: Detector | None
    checksums: dict[str, str]

    def look(
        self, pieces: Sequence[Piece], models: Models, after: Bookmark | None = None
    ) -> Iterator[Findings]:
        """Each piece's frames must be read before the next's. A lone one may begin `after`."""
        keyframes = Keyframes(self.settings.detector, models, self.masks)
        summariser, recording = Summariser(keyframes.trusted_score), self.settings.recording

        def see(piece: Piece, findings: Findings) -> Generator[SeenFrame]:
            def prepare(frame: Frame | Bookmark) -> bool:
                time_s = round(piece.file_start_s + frame.time_s, 6)
                return isinstance(frame, Frame) and keyframes.prepare(time_s, frame)

            read, most = self._read(piece, findings, after), count_waiting(self.size)
            with closing(read_ahead(read, most, prepare)) as frames:
                for frame in frames:
                    if isinstance(frame, Bookmark):
                        yield SeenFrame(frame, None)
                        continue
                    time_s = round(piece.file_start_s + frame.time_s, 6)
                    taken: KeyframeResult = None
                    if looked := keyframes.take_frame(Stamp(frame.index, time_s), frame):
                        keyframe, image = looked
                        taken = keyframe, summariser.summarise(time_s, image, keyframe.detections)
                    yield SeenFrame(frame.bookmark, taken)

        for piece in pieces:
            video = VideoFile(piece.path, recording.fps, recording.pixel_aspect, is_lazy=True)
            findings = Findings(video)
            findings.frames = see(piece, findings)
            yield findings

    def _read(
        self, piece: Piece, findings: Findings, after: Bookmark | None
    ) -> Generator[Frame | Bookmark]:
        video, from_s = findings.video, -math.inf if after else piece.from_s
        if from_s > 0 and not (after := find_bookmark(VideoFile(video.path, video.fps), from_s)):
            return
        with closing(video.read(self.size, after)) as frames:
            for frame in frames:
                if frame.time_s < from_s:
                    after = frame.bookmark
                    continue
                if after:
                    yield after
                    after = None
                if frame.time_s >= piece.to_s:
                    break
                yield frame
            else:
                findings.ends_file = True
        if after:
            yield after
        findings.is_whole = True


def plan_stretches(
    clips: Sequence[VideoClip], settings: Settings, start_s: float, from_s: float
) -> Iterator[list[Piece]]:
    """Cuts where the detector starts afresh anyway.

    The first clip starts at `start_s`, and what lies `from_s` into it is in the first stretch.
    """
    length_s, recording = settings.detector.stretch_s, settings.recording

    def cut(clip: VideoClip, start_s: float, from_s: float) -> Iterator[tuple[int, Piece]]:
        first = int(start_s // length_s)
        last = math.ceil(round((start_s + clip.duration_s) / length_s, 3)) - 1
        if last <= first or not can_seek(VideoFile(clip.path, recording.fps)):
            # Far into such a file, a resume does not look again at what came before.
            yield first, Piece(clip.path, from_s if from_s > length_s else 0.0, math.inf, start_s)
            return
        for number in range(min(int((start_s + from_s) // length_s), last), last + 1):
            begin_s = round(number * length_s - start_s, 6) if number > first else 0.0
            end_s = round((number + 1) * length_s - start_s, 6) if number < last else math.inf
            yield number, Piece(clip.path, begin_s, end_s, start_s)

    def cut_all(start_s: float) -> Iterator[tuple[int, Piece]]:
        for index, (clip, break_s) in enumerate(zip(clips, measure_breaks(clips), strict=True)):
            start_s = round(start_s + (max(break_s or 0, 0) if index else 0), 6)
            yield from cut(clip, start_s, 0 if index else from_s)
            start_s += clip.duration_s

    for _, numbered in groupby(cut_all(start_s), lambda entry: entry[0]):
        yield [piece for _, piece in numbered]


_loaded: dict[str, Models] = {}  # the latest only
_loading = threading.Lock()


def look_ahead(viewer: Viewer, pieces: Sequence[Piece], threads: int = 1) -> list[Findings]:
    """A worker's task. Whatever it leaves out is done by the process that asked."""
    settings = viewer.settings
    key = json.dumps([viewer.checksums, settings.detector.model_dump(mode="json"), threads])
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            _loaded[key] = load_models(settings, "", viewer.model_dir, threads, viewer.detector)
        models = _loaded[key]
    if models.checksums != viewer.checksums:
        raise OSError("a worker has other models, or another version of this package")
    found: list[Findings] = []
    with leave_cores_to_the_networks():
        for piece, findings in zip(pieces, viewer.look(pieces, models), strict=True):
            frames: list[SeenFrame] = []
            for frame in findings.frames:
                if frame.bookmark.time_s > piece.from_s + LONGEST_PIECE_S:
                    return [*found, replace(findings, frames=frames, is_whole=False)]
                frames.append(frame)
            found.append(replace(findings, frames=frames))
    return found
