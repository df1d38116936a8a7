"""Finds the picture that belongs to each frame of a run."""

from collections.abc import Generator
from pathlib import Path, PureWindowsPath

import numpy as np

from analytics.errors import QueryError
from analytics.media.frames import Frame
from analytics.media.video import VideoFile, read_video
from analytics.sources.identity import is_as_analysed
from analytics.store.info import SourceInfo

_TABLES = (".txt", ".csv", ".tsv", ".parquet", ".gz")  # of another tool's boxes


def has_pictures(source: SourceInfo) -> bool:
    """Whether it was a recording, and not a live camera or a table of positions or boxes."""
    is_table = any(file.lower().endswith(_TABLES) for file in source.files[:1])
    return bool(source.files and source.picture_size) and not is_table


class PictureReader:
    """A source's files, read forwards only. `moved_to` is its one file, or a folder of them all."""

    def __init__(self, source: SourceInfo, moved_to: Path | None) -> None:
        self.paths = {file: _locate(file, source, moved_to) for file in source.files}
        self._source = source
        self._file: str | None = None
        self._frames: Generator[Frame, None, None] | None = None

    def read(self, file: str, file_frame: int) -> np.ndarray:
        path = self.paths[file]
        if file != self._file or self._frames is None:
            self.close()
            self.check(file)
            self._file, self._frames = file, read_video(path, self._source.picture_size)
        for frame in self._frames:
            if frame.index >= file_frame:
                return frame.to_rgb()
        raise QueryError(f"{path} ends before frame {file_frame}, so it is not this run's video.")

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


def open_pictures(source: SourceInfo, moved_to: Path | None) -> PictureReader | None:
    """None where there are none. For another tool's boxes, `moved_to` may give their video."""
    if moved_to and not (source.files and source.picture_size):
        raise QueryError(f"the source {source.name!r} was not a recording, so --video has no use.")
    return PictureReader(source, moved_to) if moved_to or has_pictures(source) else None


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
