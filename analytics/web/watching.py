"""One moment: its picture and its people in one answer, so that they cannot drift apart."""

import threading
from collections import OrderedDict, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from analytics.errors import InputError, QueryError
from analytics.outputs.render.colours import ALONE
from analytics.outputs.render.frames import read_range
from analytics.outputs.render.marks import PersonMark, fit_ring
from analytics.outputs.render.overlay import SEATED_MARKS_M, FrameCamera, find_arrows
from analytics.store.info import SourceInfo
from analytics.store.schema import BOX_COLUMNS
from analytics.web.reel import Reel
from analytics.web.screens import CameraScreen, Screen, Shown, to_address
from analytics.web.workspace import Workspace

EXCERPT_BLOCKS = 30  # a minute of video shares its working tables
MOST_BLOCKS = 12  # kept, for stepping back and for a second tab
_ANGLES = "body_deg", "head_deg", "body_view_deg", "head_view_deg"

# The people of each frame that is not dropped, and why they have no names, if so.
Block = tuple[dict[int, list[dict]], str | None]


class Watching:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._screens: dict[tuple[str, str | None], Screen | CameraScreen] = {}
        self._blocks: OrderedDict[tuple, Future[Block]] = OrderedDict()
        self._reader = ThreadPoolExecutor(2)

    def read_moment(
        self, source: str, at: float, camera: str | None = None, ahead: float | None = None
    ) -> dict | None:
        """The frame that shows at a time. The rows at `ahead` are made ready meanwhile."""
        reel = self._workspace.get_reel(source)
        if not len(reel):
            return None
        found, info = reel.find(at), reel.source.info
        block = self._request(reel, found.block)
        shown = self.get_screen(info, camera).show(reel.source, found.row)
        picture = None if shown.picture is None else to_address(shown.picture)
        frames, names_problem = block.result()
        if ahead is not None:
            self._request(reel, reel.find_block(ahead))
        rows = frames.get(found.row["frame"], [])
        return {
            **found.row,
            "file": found.row["file"] and PureWindowsPath(found.row["file"]).name,
            **{"previous_s": found.previous_s, "next_s": found.next_s},
            **{"picture": picture, "size": shown.size, "problem": shown.problem or names_problem},
            "is_dropped": found.row["frame"] not in frames,
            "people": [describe_person(row, info, shown) for row in rows],
            "rings": _project_rings(rows, shown.camera) if shown.camera else [],
        }

    def get_screen(self, info: SourceInfo, camera: str | None = None) -> Screen | CameraScreen:
        workspace, key = self._workspace, (info.name, camera if info.floor else None)
        with self._lock:
            if key not in self._screens:
                cameras = [c for c in info.floor.cameras if c.name == camera] if info.floor else []
                self._screens[key] = (
                    CameraScreen(cameras[0], workspace.run.path, workspace.video)
                    if cameras
                    else Screen(workspace.video)
                )
            return self._screens[key]

    def _request(self, reel: Reel, block: int) -> Future[Block]:
        frames = int(reel.blocks["first"][block]), int(reel.blocks["last"][block])
        key = reel.source.info.name, frames, self._workspace.edits_version
        with self._lock:
            known = self._blocks.get(key)
            if known is None or (known.done() and known.exception()):
                self._blocks[key] = self._reader.submit(self._read, reel, block, frames)
            self._blocks.move_to_end(key)
            if len(self._blocks) > MOST_BLOCKS:
                self._blocks.popitem(last=False)
            return self._blocks[key]

    def _read(self, reel: Reel, block: int, frames: tuple[int, int]) -> Block:
        start = block - block % EXCERPT_BLOCKS
        span_s = reel.span_of(start, start + EXCERPT_BLOCKS)

        def read(**filters: Any) -> dict[int, list[dict]]:
            with self._workspace.excerpt(reel.source.info.name, *span_s, **filters) as study:
                return {shown.frame: shown.people for shown in read_range(study, *frames)}

        try:
            return read(), None
        except (InputError, QueryError) as error:  # the names file was edited elsewhere
            return read(names=False), f"The names are not shown: {error}"


def describe_person(row: dict, info: SourceInfo, shown: Shown) -> dict:
    """`row` is of `select_grouped`. Ids are shown without their source's block."""
    box = [row[name] for name in BOX_COLUMNS]
    if shown.boxes is not None:
        box = shown.boxes.get(row["stored_id"], [None])
    arrows = None
    if has_box := None not in box:
        position = np.array([row["x_m"], row["y_m"]], float)
        angles = {name: np.nan if row[name] is None else row[name] for name in _ANGLES}
        is_seated = row["posture"] == "seated"
        mark = PersonMark("", ALONE, np.array(box, float), position, **angles, seated=is_seated)
        arrows = find_arrows(mark, shown.camera).round(1).tolist()
    return {
        "id": row["person_id"],
        "label": row["person"] if row["named"] else str(row["person_id"] - info.id_offset),
        "name": row["person"] if row["named"] else "",
        **{name: row[name] for name in ("role", "group_id", "kind", "posture", "x_m", "y_m")},
        **{"body_deg": row["body_deg"], "head_deg": row["head_deg"]},
        **{"box": box if has_box else None, "arrows": arrows},
    }


def _project_rings(rows: list[dict], camera: FrameCamera) -> list[dict]:
    formations = defaultdict(list)
    for row in (row for row in rows if row["kind"] == "formation" and row["x_m"] is not None):
        formations[row["group_id"]].append(row)
    rings = []
    for group_id, members in formations.items():
        if len(members) > 1:
            ring = fit_ring(np.array([(row["x_m"], row["y_m"]) for row in members]))
            is_seated = 2 * sum(row["posture"] == "seated" for row in members) >= len(members)
            pixels = camera.to_pixels(np.c_[ring, np.full(len(ring), SEATED_MARKS_M * is_seated)])
            if np.isfinite(pixels).all():
                rings.append({"group_id": group_id, "pixels": pixels.round(1).tolist()})
    return rings
