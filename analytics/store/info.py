"""What a run records about each source, beside its rows."""

import re
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from analytics.store.floor_info import FloorInfo

# Each source counts ids in a block of its own, so that workers need not agree on them.
IDS_PER_SOURCE = 10**9
NEW_IDS = 900_000_000  # within a block, corrections count from here, far above a run's own ids

# How the notes on a recording's files say that pictures are missing. Stored runs fix the words.
ENDED_EARLY = "ended early"
_LOST_FOOTAGE = re.compile(rf" ({ENDED_EARLY}, |has \d+ (frames that cannot|pictures missing))")

SWUNG = (
    "The camera moved far from its view and back. Positions are rougher meanwhile, and whoever "
    "left the picture is missed, which cuts episodes short. Mount it, or keep it on one view."
)


class SettingsChange(BaseModel):
    """A resume with other defaults or models than before."""

    from_frame: int
    version: str  # of fformation
    changed: dict[
        str, tuple[Any, Any]
    ]  # before and after, as in `tracking.lag_s`, `models.detector`


class SourceInfo(BaseModel):
    name: str
    number: int = 0  # from 1, given by the run
    origin: str | None = None  # what may be shown of a camera's address, or its files' place
    address_digest: str | None = None  # to know a camera's address again
    format_version: int = 1  # given by the run; see migrations.py
    is_live: bool = False
    files: list[str] = []  # absolute paths, in order; `frames.file` names one of them
    fingerprints: list[str] = []  # of each file, to tell a moved one from a replaced one
    started: datetime | None = None
    first_time_s: float | None = None  # a table of positions: its own time where time_s is 0
    picture_size: tuple[int, int] | None = None  # width, height; None without pictures
    settings: dict[str, Any] = {}
    given_settings: list[str] = []  # those that the user chose, as in `tracking.lag_s`
    changes: list[SettingsChange] = []
    models: dict[str, str] = {}  # checksums, by role
    trusted_score: float | None = None  # the detector's, for runs that reuse its boxes
    calibrations: list[dict[str, Any]] = []  # trackers.camera Calibration, as JSON
    tables: list[dict[str, Any]] = []  # trackers.camera TableTop, as JSON
    calibration_problem: str | None = None  # why there are no metres
    has_swung: bool = False  # the camera turned far from its view and back
    zones: dict[str, list[tuple[float, float]]] = {}  # polygons in metres
    doubt: float | None = None  # how unsure the features of bodies are in its pictures
    floor: FloorInfo | None = None  # the cameras of a fused source
    person_names: dict[int, str] = {}  # where the input's ids were text
    notes: list[str] = []  # what was assumed about the files, and what was wrong with them
    last_person_id: int = 0  # the highest given out, without `id_offset`
    last_group_id: int = 0
    inherited_shortfalls: list[str] = []  # what the run that it was made from lacked
    removed_before: datetime | None = None  # by retention
    finished: bool = False
    finished_bytes: int | None = None  # the size of the last file when it was read to its end

    @property
    def id_offset(self) -> int:
        return (self.number - 1) * IDS_PER_SOURCE

    def list_lost_footage(self) -> list[str]:
        return [note for note in self.notes if _LOST_FOOTAGE.search(note)]
