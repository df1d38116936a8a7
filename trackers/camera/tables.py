"""Tables as places on the floor: those that the detector keeps seeing, and those declared."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from pydantic import BaseModel

from trackers.boxes import compute_iou
from trackers.camera.calibration import Calibration
from trackers.camera.model import Camera
from trackers.camera.settings import CameraSettings
from trackers.camera.table_boxes import TableBoxes

TOP_M = 0.74  # the standard height of dining tables and desks
PLACE_EVERY_S = 10.0  # furniture moves seldom
UNMOVED_IOU = 0.8  # a table stays where it is until its box has changed by more
USUAL_DEPTH_M = 1.0  # of a top, along the line of sight
# A smaller box is of a stool. A longer one mostly spans several tables, in rendered rooms and real
# cafés, and a wrong table splits groups where a missing one does little harm.
LENGTHS_M = (0.4, 2.5)
# A box does not say how a table is turned, so its outline is an octagon within the box.
_OCTAGON = np.array([(1, 0), (4, 0), (5, 1), (5, 4), (4, 5), (1, 5), (0, 4), (0, 1)]) / 5


class TableTop(BaseModel, frozen=True):
    name: str | None = None  # None for one that was found
    outline: list[tuple[float, float]]  # of the top, in metres on the floor
    calibration_id: int | None = None
    box: tuple[float, float, float, float] | None = None  # where one was found in the picture


@dataclass
class Layout:
    """The tables of every calibration, each as last seen."""

    tables: list[TableTop] = field(default_factory=list)
    calibration_id: int | None = None
    placed_s: float = -np.inf

    def update(
        self, time_s: float, calibration: Calibration, seen: TableBoxes, settings: CameraSettings
    ) -> list[np.ndarray] | None:
        """The outlines from now on, or None if they are as before."""
        is_same_floor = calibration.id == self.calibration_id
        if is_same_floor and time_s - self.placed_s < PLACE_EVERY_S:
            return None
        self.calibration_id, self.placed_s = calibration.id, time_s
        boxes, before = seen.list_sure(), list_boxes(self.tables, calibration.id)
        for old, row in np.argwhere(compute_iou(before, boxes) > UNMOVED_IOU):
            boxes[row] = before[old]
        placed = place_tables(calibration, boxes, settings)
        tables = [t for t in self.tables if t.calibration_id != calibration.id] + placed
        if is_same_floor and tables == self.tables:
            return None
        self.tables = tables
        return [np.array(table.outline) for table in placed]


def list_boxes(tables: list[TableTop], calibration_id: int | None) -> np.ndarray:
    """Of those that were found with that calibration."""
    boxes = [table.box for table in tables if table.box and table.calibration_id == calibration_id]
    return np.reshape(boxes, (-1, 4))


def place_tables(
    calibration: Calibration, boxes: np.ndarray, settings: CameraSettings
) -> list[TableTop]:
    """A declared table replaces those found under it. None holds after a move, as no zone does."""
    camera, tables = calibration.camera, []
    if not calibration.after_move:
        tops = {
            name: camera.to_floor(np.array(top), TOP_M) for name, top in settings.table_tops.items()
        }
        tables = [
            TableTop(name=name, outline=np.asarray(outline).tolist(), calibration_id=calibration.id)
            for name, outline in (settings.tables | tops).items()
            if np.isfinite(outline).all()
        ]
    declared = list(tables)
    for box in boxes if settings.find_tables else []:
        outline = _to_outline(camera, box)
        if outline is not None and not any(_overlap(outline, t.outline) for t in declared):
            corners = outline.round(2).tolist()
            tables.append(
                TableTop(outline=corners, calibration_id=calibration.id, box=box.tolist())
            )
    return tables


def _to_outline(camera: Camera, box: np.ndarray) -> np.ndarray | None:
    """The box ends at the top's near edge or at its legs: whichever gives the likelier depth."""
    far, near = box[:2] + box[2:] * [[0.5, 0], [0.5, 1]]
    far_edge = camera.to_floor(far, TOP_M)
    edges = np.array([camera.to_floor(near, TOP_M), camera.to_floor(near)])
    if not np.isfinite([far_edge, *edges]).all():
        return None
    ahead = far_edge - edges[0]
    depths = ((far_edge - edges) @ ahead / np.linalg.norm(ahead)).clip(1e-3)
    edge = edges[np.abs(np.log(depths / USUAL_DEPTH_M)).argmin()]
    height = camera.to_pixels(np.append(edge, TOP_M))[1] - box[1]
    outline = camera.to_floor(box[:2] + _OCTAGON * (box[2], height), TOP_M)
    length_m = np.linalg.norm(outline[:, None] - outline, axis=2).max()
    return outline if LENGTHS_M[0] < length_m < LENGTHS_M[1] else None


def _overlap(found: np.ndarray, declared: list[tuple[float, float]]) -> bool:
    """Whether they share a quarter of the smaller."""
    hulls = [cv2.convexHull((np.array(o) - found[0]).astype(np.float32)) for o in (found, declared)]
    return cv2.intersectConvexConvex(*hulls)[0] > 0.25 * min(map(cv2.contourArea, hulls))
