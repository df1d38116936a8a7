"""Finds the picture that belongs to each frame of a run."""

from collections.abc import Generator
from pathlib import Path, PureWindowsPath

import numpy as np

from analytics.errors import QueryError
from analytics.media.video import Frame, VideoFile, read_video
from analytics.store.info import SourceInfo


class Recording:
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
            self._file, self._frames = file, self._open(path)
        for frame in self._frames:
            if frame.index >= file_frame:
                return frame.to_rgb()
        raise QueryError(f"{path} ends before frame {file_frame}, so it is not this run's video.")

    def close(self) -> None:
        if self._frames:
            self._frames.close()

    def _open(self, path: Path) -> Generator[Frame, None, None]:
        if not path.is_file():
            raise FileNotFoundError(
                f"the recording {path} is not there: say where it is now with --video, "
                "or leave it out with --plan-only."
            )
        source, size = self._source, self._source.picture_size
        # The first file set the run's size; later ones were scaled to it.
        if size and str(path) not in self.paths and path == self.paths[source.files[0]]:
            aspect = source.settings.get("recording", {}).get("pixel_aspect")
            if (own := VideoFile(path, pixel_aspect=aspect).probe().size) != size:
                raise QueryError(
                    "{} is {}x{}, but this run's video was {}x{}.".format(path, *own, *size)
                )
        yield from read_video(path, size)


def _locate(file: str, source: SourceInfo, moved_to: Path | None) -> Path:
    if moved_to is None:
        return Path(file)
    if moved_to.is_dir():
        # This reads both kinds of slash, as the run may come from another system.
        return moved_to / PureWindowsPath(file).name
    if len(source.files) > 1:
        raise QueryError(
            f"the source {source.name!r} has {len(source.files)} files: give --video their folder."
        )
    return moved_to
