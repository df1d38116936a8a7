"""Pictures of a fused run's people, from its cameras' recordings."""

from pathlib import Path

import numpy as np

from analytics.errors import QueryError
from analytics.outputs.render.recording import (
    PictureReader,
    find_camera_rows,
    has_pictures,
    open_pictures,
)
from analytics.queries import Study
from analytics.queries.tables import select_table
from analytics.store.schema import BOX_COLUMNS
from analytics.store.source_rows import SourceRows, quote
from trackers.camera import Camera


class FloorPictures:
    """Stands in for a `PictureReader`, with cameras for files and their frames for a file's."""

    def __init__(self, study: Study, source: SourceRows, moved_to: Path | None) -> None:
        assert source.info.floor is not None
        own = f"source = {quote(source.info.name)}"
        own += f" AND run = {quote(source.run)}" if len(study.runs) > 1 else ""
        self._sightings = f"(FROM ({select_table(study, 'sightings')}) WHERE {own})"
        self._readers: dict[str, tuple[SourceRows, PictureReader]] = {}
        self._last: dict[str, tuple[int, np.ndarray]] = {}
        self.cameras: dict[str, Camera | None] = {}  # of those that stayed in one place
        for camera in source.info.floor.cameras:
            rows = find_camera_rows(camera, study.runs[source.run])
            if rows and has_pictures(rows.info):
                self._readers[camera.name] = rows, PictureReader(rows.info, moved_to, rows)
                views = [placed.view.camera for placed in camera.views.values()]
                self.cameras[camera.name] = views[0] if len(views) == 1 else None
        if not self._readers:
            raise QueryError(
                f"no camera of {source.info.name!r} was a recording whose run is still there, and "
                "a run stores no pictures."
            )

    def select_shown(self, people: str) -> str:
        """SQL for these rows once in each camera, with its box, `file` and `file_frame`."""
        box = [f'"{name}"' for name in BOX_COLUMNS]
        return f"""(
            SELECT p.* REPLACE ({", ".join(f"s.{name} AS {name}" for name in box)}),
                   s.camera AS file, s.camera_frame AS file_frame
            FROM {people} p JOIN {self._sightings} s
            ON s.frame = p.frame AND s.person_id = p.person_id
            WHERE s.camera IN ({", ".join(map(quote, self._readers))}))"""

    def read(self, file: str, file_frame: int) -> np.ndarray:
        if file not in self._last or self._last[file][0] != file_frame:
            rows, reader = self._readers[file]
            query = f"SELECT file, file_frame FROM {rows.rows('frames')} WHERE frame = {file_frame}"
            [where] = rows.fetch(query).to_pylist()
            self._last[file] = file_frame, reader.read(**where)
        return self._last[file][1]

    def close(self) -> None:
        for _, reader in self._readers.values():
            reader.close()


def open_any_pictures(
    study: Study, source: SourceRows, moved_to: Path | None
) -> PictureReader | FloorPictures:
    """Of a recording, or of a floor of recordings."""
    if source.info.floor:
        return FloorPictures(study, source, moved_to)
    if not (recording := open_pictures(source.info, moved_to, source)):
        raise QueryError(
            f"the source {source.info.name!r} was not a recording, and a run stores no pictures."
        )
    return recording
