"""Finds the picture that belongs to each frame of a run."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PureWindowsPath

import numpy as np

from analytics.errors import QueryError
from analytics.media.frames import Bookmark, Frame
from analytics.media.video import VideoFile, read_video
from analytics.sources.identity import is_as_analysed
from analytics.store.info import SourceInfo
from analytics.store.source_rows import SourceRows, quote

_SEEK_BEYOND_FRAMES = 500  # a seek decodes from the keyframe before, often 250 frames back
_SAME_TIME_S = 1e-4  # times are stored to the microsecond
_TABLES = (".txt", ".csv", ".tsv", ".parquet", ".gz")  # of another tool's boxes


def has_pictures(source: SourceInfo) -> bool:
    """Whether it was a recording, and not a live camera or a table of positions or boxes."""
    is_table = any(file.lower().endswith(_TABLES) for file in source.files[:1])
    return bool(source.files and source.picture_size) and not is_table


class PictureReader:
    """A source's files, read forwards only. `moved_to` is its one file, or a folder of them all.

    With the source's `rows` it seeks, where it would otherwise decode all that lies between.
    """

    def __init__(
        self, source: SourceInfo, moved_to: Path | None, rows: SourceRows | None = None
    ) -> None:
        self.paths = {file: _locate(file, source, moved_to) for file in source.files}
        self._source, self._rows = source, rows
        self._file: str | None = None
        self._index = 0  # of the frame last read
        self._frames: Generator[Frame, None, None] | None = None

    def read(self, file: str, file_frame: int) -> np.ndarray:
        path = self.paths[file]
        if file != self._file or self._frames is None:
            self.close()
            self.check(file)
            self._file, self._frames = file, read_video(path, self._source.picture_size)
            self._index = 0
        is_far, self._index = file_frame - self._index > _SEEK_BEYOND_FRAMES, file_frame
        if is_far and (found := self._seek(file, file_frame)):
            return found.to_rgb()
        for frame in self._frames:
            if frame.index >= file_frame:
                return frame.to_rgb()
        raise QueryError(f"{path} ends before frame {file_frame}, so it is not this run's video.")

    def _seek(self, file: str, file_frame: int) -> Frame | None:
        """By the stored times, since a count of packets is off in a file that lost frames."""
        is_retimed = self._source.settings.get("recording", {}).get("fps")
        if not self._rows or is_retimed or not has_pictures(self._source):
            return None
        own = (
            f"SELECT file_frame, time_s FROM {self._rows.rows('frames')} WHERE file = {quote(file)}"
        )
        known = self._rows.fetch(f"""
            ({own} AND file_frame <= {file_frame} ORDER BY frame DESC LIMIT 2)
            UNION ({own} AND file_frame = 0) ORDER BY ALL""")
        indices, times_s = (column.to_pylist() for column in known.columns)
        video, size = VideoFile(self.paths[file]), self._source.picture_size
        with closing(video.read(size)) as opening:
            first = next(opening).picture
        if len(known) < 3 or indices[-1] != file_frame or first.pts is None or not first.time_base:
            return None
        before_s, own_s = (time_s - times_s[0] for time_s in times_s[1:])
        pts = first.pts + round(before_s / first.time_base)
        frames = video.read(size, Bookmark(indices[1], before_s, pts))
        found = next((frame for frame in frames if frame.time_s > own_s - _SAME_TIME_S), None)
        if not found or found.index != file_frame or found.time_s > own_s + _SAME_TIME_S:
            frames.close()
            return None
        self.close()
        self._frames = frames
        return found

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
