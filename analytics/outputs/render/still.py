"""One moment, drawn as in the annotated video."""

from contextlib import closing, nullcontext
from datetime import datetime
from pathlib import Path

import numpy as np

from analytics.errors import QueryError
from analytics.outputs.render.canvas import Canvas
from analytics.outputs.render.colours import Palette
from analytics.outputs.render.frames import ShownFrame, read_frame
from analytics.outputs.render.marks import Marks
from analytics.outputs.render.recording import open_pictures
from analytics.outputs.render.views import open_views
from analytics.queries import Study, clock
from analytics.queries.ticks import ticks


def find_frame(study: Study, at: float | str | datetime) -> ShownFrame:
    """The frame that shows at an offset or a clock time. Without times, `at` is its number."""
    study.require_one_source("a still")
    moment = clock.parse_moment(at, study.time_zone)
    start, value = (
        ("clock_s", moment.timestamp()) if isinstance(moment, datetime) else ("start_s", moment)
    )
    # Half a millisecond forgives a time that was rounded down.
    found = study.db.sql(f"""
        SELECT frame, start_s FROM {ticks(study)}
        WHERE {value!r} BETWEEN {start} - 0.0005 AND {start} + end_s - start_s
        ORDER BY frame DESC LIMIT 1""").fetchall()
    if not found:
        raise QueryError(f"nothing was observed at {at}: `query RUN coverage` says when it was.")
    return read_frame(study, *found[0])


def draw_still(
    study: Study,
    at: float | str | datetime,
    *,
    video: Path | None = None,
    plan_only: bool = False,
    blur: bool = False,
) -> np.ndarray:
    """RGB: the picture, if there is one, beside the floor plan."""
    shown, source = find_frame(study, at), study.sources[0].info
    pictures = None if plan_only or source.floor else open_pictures(source, video, study.sources[0])
    views = None if plan_only else open_views(study, video, blur)
    canvas, picture = Canvas(study, pictures is not None, blur, views), None
    if pictures and shown.file and shown.file_frame is not None:
        with closing(pictures):
            picture = canvas.prepare(pictures.read(shown.file, shown.file_frame), shown)
    with closing(views) if views else nullcontext():
        return canvas.draw(
            shown, Marks.from_rows(shown.people, source.id_offset, Palette()), picture
        )
