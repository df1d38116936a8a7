"""A names file that proposes which tracks are one person. It reads the recording again."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.annotations.labels import ROUNDING_S
from analytics.annotations.names import PROPOSED_NAME, Naming, read_names
from analytics.errors import InputError, QueryError
from analytics.outputs.render.floor_pictures import FloorPictures, open_any_pictures
from analytics.queries import Study
from analytics.queries.notes import tell_notes
from analytics.queries.tables import select_table
from analytics.store.guard import refuse_inside_run
from analytics.store.schema import BOX_COLUMNS
from analytics.store.source_rows import SourceRows
from trackers.camera.model import Camera
from trackers.linking.glimpses import GlimpseCollector, Glimpses
from trackers.linking.linker import Assignment, link_tracks
from trackers.linking.overlaps import Life, part_overlaps

LOOKS_PER_S = 4  # more only repeat each other
MOST_LOOKS = 2_000_000  # 14 hours of ten people, in about 1 GB
_SCHEMA = pa.schema(
    {
        "person_id": pa.int64(),
        "name": pa.string(),
        "role": pa.string(),
        "from_s": pa.float64(),
        "to_s": pa.float64(),
        "confidence": pa.float64(),
    }
)

Progress = Callable[[float, float], None]


def propose_links(
    study: Study,
    people: int | None = None,
    returns: bool = False,
    video: Path | None = None,
    on_progress: Progress = lambda done, total: None,
) -> pa.Table:
    """The rows of a names file, each with its `confidence`. Each source is linked by itself."""
    if len(study.runs) > 1:
        raise QueryError("tracks are linked only within one run: give one.")
    if people is not None:
        study.require_one_source("a number of people")
    rows: list[dict] = []
    named = extras = 0
    for source in study.sources:
        own = study.narrow(source=source.info.name)
        glimpses = _collect(own, source, video, on_progress)
        lives = _find_lives(own)
        links = link_tracks(glimpses, people, returns) if glimpses else []
        found = max((link.person for link in links), default=0)
        if people is not None and found > people:
            raise QueryError(
                f"these tracks show at least {found} people, who were in view together: give a "
                "higher --people, or drop false tracks with `fformation correct`."
            )
        links = part_overlaps(links, glimpses, lives)
        # Posters, and those seen too briefly for a look, stay as they are.
        unseen = enumerate(sorted(lives.keys() - glimpses.keys()), found + 1)
        links += [Assignment(person_id, None, None, person, 0.0) for person, person_id in unseen]
        rows += [_to_row(link, named, extras) for link in links]
        named += max((link.person for link in links), default=0)
        extras -= min((link.person for link in links if link.person < 0), default=0)
    tell_notes(study)
    return pa.Table.from_pylist(rows, _SCHEMA)


def check_replaceable(out: Path, study: Study) -> None:
    """Only a file that holds nothing but proposals is written over."""
    refuse_inside_run(out)
    if not out.is_file():
        return
    try:
        namings = [n for track in read_names(out, study.runs).values() for n in track]
    except InputError:
        namings = None
    if namings is None or any(map(_is_typed, namings)):
        raise QueryError(f"{out} holds more than proposed names: choose another --out.")


def _is_typed(naming: Naming) -> bool:
    return bool(naming.role or (naming.name and not PROPOSED_NAME.fullmatch(naming.name)))


def _to_row(link: Assignment, named: int, extras: int) -> dict:
    name = f"person {named + link.person}" if link.person > 0 else f"extra {extras - link.person}"
    return {**vars(link), "name": name, "confidence": round(link.confidence, 2)}


def _find_lives(study: Study) -> dict[int, Life]:
    rows = study.fetch(f"""
        SELECT person_id, min(time_s) AS first_s, round(max(time_s) + {2 * ROUNDING_S}, 6) AS end_s
        FROM ({select_table(study, "people")}) GROUP BY ALL""")
    return {row["person_id"]: (row["first_s"], row["end_s"]) for row in rows.to_pylist()}


def _collect(
    study: Study, source: SourceRows, video: Path | None, on_progress: Progress
) -> dict[int, Glimpses]:
    recording = open_any_pictures(study, source, video)
    living = f"(FROM ({select_table(study, 'people')}) WHERE lifeless IS NOT TRUE)"
    looked = study.store(
        "looked",
        f"""SELECT min(frame) AS frame FROM {living} WHERE observed
            GROUP BY floor(time_s * {LOOKS_PER_S} + 1e-6)""",
    )
    chosen = f"{living} SEMI JOIN {looked} USING (frame)"
    if (count := study.fetch(f"SELECT count(*) FROM {chosen}")[0][0].as_py()) > MOST_LOOKS:
        raise QueryError(
            f"{count:,} looks at people are more than the {MOST_LOOKS:,} that are linked at once: "
            "choose less time with --from and --to."
        )
    query = f"""
        SELECT p.*, file, file_frame, calibration_id
        FROM (FROM {chosen}) p JOIN {source.rows("frames")} USING (frame)"""
    cameras = {c["id"]: Camera.model_validate(c["camera"]) for c in source.info.calibrations}
    if isinstance(recording, FloorPictures):
        # One camera in each frame, drawn anew each time, so that everyone is seen from all sides.
        query = f"""
            SELECT *, file AS calibration_id FROM {recording.select_shown(f"(FROM {chosen})")}
            QUALIFY rank() OVER (PARTITION BY frame ORDER BY hash(frame, file)) = 1"""
        cameras = {name: camera for name, camera in recording.cameras.items() if camera}
    rows = study.fetch(f"{query} ORDER BY frame")
    frames, collector = rows["frame"].to_numpy(), GlimpseCollector()
    with closing(recording):
        for start, count in zip(
            *np.unique(frames, return_index=True, return_counts=True)[1:], strict=True
        ):
            own = rows.slice(start, count)
            [first] = own.select(["time_s", "file", "file_frame", "calibration_id"])[:1].to_pylist()
            picture = recording.read(first["file"], first["file_frame"])
            collector.add(
                first["time_s"], picture, _describe(own, cameras.get(first["calibration_id"]))
            )
            on_progress(frames[start], frames[-1])
    return collector.finish()


def _describe(rows: pa.Table, camera: Camera | None) -> dict[str, np.ndarray]:
    boxes, places = (
        np.column_stack([rows[name].to_numpy() for name in names]).astype(float)
        for names in (BOX_COLUMNS, ("x_m", "y_m"))
    )
    heights_m = np.full(len(rows), np.nan)
    if camera is not None:
        # Where the ray through the box's top passes over the person's place.
        rays = camera.to_rays(boxes[:, :2] + boxes[:, 2:] * (0.5, 0))
        reach = np.linalg.norm(places - camera.position[:2], axis=1) / np.hypot(*rays[:, :2].T)
        is_seated = np.array(rows["posture"].to_pylist()) == "seated"
        heights_m = np.where(is_seated, np.nan, camera.height_m + reach * rays[:, 2])
    ids, observed = rows["person_id"].to_numpy(), rows["observed"].to_numpy()
    return {
        "ids": ids,
        "boxes": boxes,
        "observed": observed,
        "places": places,
        "heights_m": heights_m,
    }
