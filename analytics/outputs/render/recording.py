"""Finds the picture that belongs to each frame of a run."""

import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PureWindowsPath

import numpy as np

from analytics.errors import QueryError
from analytics.importers.boxes import BOX_SUFFIXES
from analytics.media.frames import Frame
from analytics.media.seeking import Seeker
from analytics.media.video import VideoFile, read_video
from analytics.sources.identity import is_as_analysed
from analytics.store.floor_info import FloorCamera
from analytics.store.guard import MARKER
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from analytics.store.source_rows import SourceRows, quote

_SEEK_BEYOND_FRAMES = 150  # a seek decodes from the keyframe before, often as far back
FRAME_REACH_S = 1.0  # a floor's camera with no frame this near was down


def has_pictures(source: SourceInfo) -> bool:
    """Whether it was a recording, and not a live camera or a table of positions or boxes."""
    is_table = any(file.lower().endswith(BOX_SUFFIXES) for file in source.files[:1])
    return bool(source.files and source.picture_size) and not is_table


def find_camera_rows(camera: FloorCamera, fused: Path) -> SourceRows | None:
    """Those of a floor's camera, in its own run, unless that is gone."""
    run = camera.find_run(fused)
    sources = SourceRows.from_run(Run.open(run)) if (run / MARKER).exists() else []
    return next((rows for rows in sources if rows.info.name == camera.source), None)


class PictureReader:
    """A source's files. `moved_to` is its one file, or a folder of them all.

    With the source's `rows` it seeks, where it would otherwise decode all that lies between.
    """

    def __init__(
        self, source: SourceInfo, moved_to: Path | None, rows: SourceRows | None = None
    ) -> None:
        self.paths = {file: _locate(file, source, moved_to) for file in source.files}
        self._source, self._rows = source, rows
        self._file: str | None = None
        self._last: Frame | None = None
        self._frames: Generator[Frame, None, None] | None = None
        self._seekers: dict[str, tuple[Seeker, float]] = {}  # and the time of each file's start

    def read(self, file: str, file_frame: int, time_s: float | None = None) -> np.ndarray:
        """RGB. Giving the frame's `time_s` saves looking it up."""
        path = self.paths[file]
        if file != self._file or not self._last or file_frame < self._last.index:
            self.close()
            self.check(file)
            self._file, self._frames = file, read_video(path, self._source.picture_size)
        if file_frame - (self._last.index if self._last else 0) > _SEEK_BEYOND_FRAMES:
            self._seek(file, file_frame, time_s)
        assert self._frames
        while not self._last or self._last.index < file_frame:
            self._last = next(self._frames, None)
            if not self._last:
                raise QueryError(
                    f"{path} ends before frame {file_frame}, so it is not this run's video."
                )
        return self._last.to_rgb()

    def _seek(self, file: str, file_frame: int, time_s: float | None) -> None:
        """By the stored times, since a count of packets is off in a file that lost frames."""
        if not self._rows or not has_pictures(self._source):
            return
        if file not in self._seekers:
            self._seekers[file] = self._prepare(file)
        seeker, start_s = self._seekers[file]
        if time_s is None:
            index, time_s = self._find_row(file, file_frame)
            if index != file_frame:
                return
        frames = seeker.read_from(file_frame, time_s - start_s)
        if found := next(frames, None):
            self.close()
            self._last, self._frames = found, frames

    def _prepare(self, file: str) -> tuple[Seeker, float]:
        source = self._source
        assert source.picture_size
        video = VideoFile(self.paths[file], source.settings.get("recording", {}).get("fps"))
        index, time_s = self._find_row(file, 0)  # repeats and pruned frames have no rows
        with closing(video.read(source.picture_size)) as frames:
            own_s = next((frame.time_s for frame in frames if frame.index == index), math.nan)
        is_damaged = any(note.startswith(f"{file} has") for note in source.notes)
        return Seeker(video, source.picture_size, not is_damaged), time_s - own_s

    def _find_row(self, file: str, file_frame: int) -> tuple[int, float]:
        """The `file_frame` and `time_s` of the first row from there on."""
        assert self._rows
        found = self._rows.fetch(f"""
            SELECT coalesce(min(file_frame), -1), min(time_s) FROM {self._rows.rows("frames")}
            WHERE file = {quote(file)} AND file_frame >= {file_frame}""")
        return found[0][0].as_py(), found[1][0].as_py() or 0.0

    def check(self, file: str) -> None:
        """Refuses other footage, on which boxes would mislead and a blur would miss people."""
        source, path = self._source, self.paths[file]
        if not path.exists():
            raise FileNotFoundError(
                f"the recording {path} is not there: say where it is now with --video."
            )
        if source.fingerprints and has_pictures(source):
            if not is_as_analysed(path, file, source):
                raise QueryError(
                    f"{path} is not the recording that was analysed: it was replaced, cut or "
                    "encoded anew. Give the original with --video, or analyse this one."
                )
        elif source.picture_size and file == source.files[0]:  # later ones are scaled to the first
            aspect = source.settings.get("recording", {}).get("pixel_aspect")
            if (own := VideoFile(path, pixel_aspect=aspect).probe().size) != source.picture_size:
                sizes = "{}x{}, but this run's video was {}x{}".format(*own, *source.picture_size)
                raise QueryError(f"{path} is {sizes}.")

    def close(self) -> None:
        if self._frames:
            self._frames.close()
        self._last = None


def open_pictures(
    source: SourceInfo, moved_to: Path | None, rows: SourceRows | None = None
) -> PictureReader | None:
    """None where there are none. For another tool's boxes, `moved_to` may give their video."""
    if moved_to and not (source.files and source.picture_size):
        raise QueryError(f"the source {source.name!r} was not a recording, so --video has no use.")
    return PictureReader(source, moved_to, rows) if moved_to or has_pictures(source) else None


def _locate(file: str, source: SourceInfo, moved_to: Path | None) -> Path:
    if moved_to is None:
        return Path(file)
    # This reads both kinds of slash, as the run may come from another system.
    within = moved_to / PureWindowsPath(file).name
    if len(source.files) == 1:
        # A folder of numbered pictures is itself the recording.
        is_folder_of_file = moved_to.is_dir() and (within.exists() or Path(file).suffix)
        return within if is_folder_of_file else moved_to
    if not moved_to.is_dir():
        raise QueryError(
            f"the source {source.name!r} has {len(source.files)} files: give --video their folder."
        )
    # A recorder's card has a folder for each hour or day, in which the same names come again.
    parts = PureWindowsPath(file).parts
    nested = (moved_to.joinpath(*parts[start:]) for start in range(1, len(parts)))
    return next((path for path in nested if path.exists()), within)
