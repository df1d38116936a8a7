"""A sheet of pictures of each track, from which a person can fill in names. Nothing is matched."""

import base64
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from analytics.errors import QueryError
from analytics.outputs.export.files import create
from analytics.outputs.export.tables import write_spreadsheet
from analytics.outputs.render.floor_pictures import FloorPictures, open_any_pictures
from analytics.outputs.render.recording import PictureReader
from analytics.outputs.report.page import render_page
from analytics.queries import Study
from analytics.queries.floor import is_in_zones
from analytics.queries.notes import tell_notes
from analytics.queries.people import track_times
from analytics.queries.tracks import persons, select_people
from analytics.store.guard import refuse_inside_run
from analytics.store.source_rows import SourceRows

PICTURES_PER_TRACK = 4  # enough to show a swap, and few enough for one row
MOST_TRACKS = 2000  # a page of about 30 MB
_HEIGHT_PX = 144  # at which clothes can be told apart
_MARGIN = 0.06  # of a box's height


def write_thumbnails(
    study: Study,
    out: Path,
    video: Path | None = None,
    on_progress: Callable[[float, float], None] = lambda done, total: None,
) -> list[Path]:
    """Writes sheet.html, and names.csv unless it is there. `video` is a moved recording."""
    refuse_inside_run(out)
    listed = study.store(
        "listed_tracks",
        f"""
        SELECT src, run, source, person_id,
               if(count(*) = 1 AND bool_and(t.named), min(person), NULL) AS name,
               if(count(*) = 1, min(role), NULL) AS role, sum(t.seen_s) AS seen_s
        FROM {track_times(study)} t JOIN {persons(study)} USING (who) JOIN work.sources USING (src)
        GROUP BY ALL HAVING sum(t.seen_s) >= {study.min_duration_s} ORDER BY src, person_id""",
    )
    tracks = {(t["src"], t["person_id"]): t for t in study.fetch(f"FROM {listed}").to_pylist()}
    if len(tracks) > MOST_TRACKS:
        raise QueryError(
            f"{len(tracks):,} tracks are more than the {MOST_TRACKS:,} that a sheet holds: "
            "choose some with --from and --to, or --min-duration."
        )
    recordings = [open_any_pictures(study, source, video) for source in study.sources]
    for source, recording in zip(study.sources, recordings, strict=True):
        boxes = _choose_boxes(study, source, listed, recording)
        with closing(recording):
            for place, box in enumerate(boxes):
                if not place or any(box[key] != boxes[place - 1][key] for key in ("frame", "file")):
                    picture = recording.read(box["file"], box["file_frame"])
                thumbnail = {"time_s": box["start_s"], "address": _cut(picture, box)}
                tracks[source.src, box["person_id"]].setdefault("pictures", []).append(thumbnail)
                on_progress(box["frame"], boxes[-1]["frame"])
    page = render_page("thumbnails.html", tracks=list(tracks.values()), runs=list(study.runs))
    with create(out / "sheet.html") as file:
        file.write(page.encode())
    if not (out / "names.csv").exists():
        run = "run, " if len(study.runs) > 1 else ""
        blank = study.fetch(f"SELECT {run}person_id, name, role FROM {listed}")
        write_spreadsheet(out / "names.csv", blank)
    tell_notes(study)
    return [out / "sheet.html", out / "names.csv"]


def _choose_boxes(
    study: Study, source: SourceRows, listed: str, recording: PictureReader | FloorPictures
) -> list[dict]:
    """The best view in each part of each track's life, so that a swapped id shows."""
    rows = f"""(
        FROM {select_people(study, source)} SEMI JOIN {listed} USING (src, person_id)
        WHERE {is_in_zones(study, source)})"""
    carried, files = "", f"JOIN {source.rows('frames')} USING (frame)"
    if isinstance(recording, FloorPictures):
        rows, carried, files = recording.select_shown(rows), ", file, file_frame", ""
    right, bottom = source.info.picture_size or (1e9, 1e9)
    whole = (
        f"""least("left", top, {right} - "left" - width, {bottom} - top - height) > 0.1 * height"""
    )
    return study.fetch(f"""
        WITH lives AS (
            SELECT person_id, min(frame) AS born, max(frame) + 1 AS ended FROM {rows} GROUP BY ALL
        ), best AS (
            SELECT person_id, unnest(arg_max(
                struct_pack(frame, start_s, "left", top, width, height{carried}),
                height * coalesce(confidence, 0) ** 4
                    * if(observed, 1, 0.5) * if({whole}, 1, 0.3)))
            FROM {rows} JOIN lives USING (person_id)
            GROUP BY person_id, (frame - born) * {PICTURES_PER_TRACK} // (ended - born)
        )
        SELECT best.*{"" if carried else ", file, file_frame"} FROM best {files}
        ORDER BY frame, file""").to_pylist()


def _cut(picture: np.ndarray, box: dict) -> str:
    """The box and a margin, as a data address. Beyond the picture's edge it is black."""
    margin = _MARGIN * box["height"]
    scale = _HEIGHT_PX / max(box["height"] + 2 * margin, 1)
    if scale < 0.5:  # warping alone would alias
        picture = cv2.resize(
            picture, None, fx=2 * scale, fy=2 * scale, interpolation=cv2.INTER_AREA
        )
    zoom = max(scale, 0.5)
    move = [[zoom, 0, (margin - box["left"]) * scale], [0, zoom, (margin - box["top"]) * scale]]
    width = int(np.clip((box["width"] + 2 * margin) * scale, 16, 2 * _HEIGHT_PX))
    crop = cv2.warpAffine(picture, np.array(move), (width, _HEIGHT_PX))
    jpeg = cv2.imencode(".jpg", crop[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
