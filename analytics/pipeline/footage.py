"""A camera's rows as the arrays that fusion takes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.store.schema import BOX_COLUMNS
from trackers.camera import outside_masks
from trackers.camera.drift import undo_boxes
from trackers.fusion.footage import NO_CALIBRATION, Footage, FrameRows, PersonRows
from trackers.fusion.raw_boxes import RawBoxes, add_raw_boxes

_ANGLES, _CONFIDENCES = ("body_deg", "head_deg"), ("body_confidence", "head_confidence")
COLUMNS = {
    "frames": ["frame", "time_s", "calibration_id", "after_gap", "drift", "n_people"],
    "people": [
        *("frame", "time_s", "person_id", "confidence", "observed", "lifeless", "posture"),
        *("x_m", "y_m", "position_error_m", "p_feet_seen", *BOX_COLUMNS, *_ANGLES, *_CONFIDENCES),
    ],
    "detections": ["frame", "time_s", "confidence", *BOX_COLUMNS],
}
ONLY_FLOOR = 1  # the calibration id of positions that came without a camera


def to_frame_rows(frames: pa.Table, has_camera: bool) -> FrameRows:
    return FrameRows(
        frames["frame"].to_numpy(),
        frames["time_s"].to_numpy(),
        frames["calibration_id"].fill_null(NO_CALIBRATION if has_camera else ONLY_FLOOR).to_numpy(),
        frames["after_gap"].fill_null(False).to_numpy(),
    )


def to_footage(
    frames: pa.Table,
    people: pa.Table,
    detections: pa.Table,
    has_camera: bool,
    masks: Sequence[Sequence[tuple]],
) -> Footage:
    """Posters, and people with no position, are left out. Boxes are as the calibration saw them."""
    frame_rows = to_frame_rows(frames, has_camera)
    rows = PersonRows(
        people["frame"].to_numpy(),
        people["person_id"].to_numpy(),
        _stack(people, BOX_COLUMNS),
        _stack(people, ["confidence"])[:, 0],
        people["observed"].fill_null(True).to_numpy(),
        _stack(people, ["x_m", "y_m"]),
        _stack(people, _ANGLES),
        _stack(people, _CONFIDENCES),
        pc.equal(people["posture"], "seated").cast(pa.float64()).to_numpy(),
        *_stack(people, ["p_feet_seen", "position_error_m"]).T,
    )
    is_used = np.isfinite(rows.positions).all(1) & ~people["lifeless"].fill_null(False).to_numpy()
    raw = RawBoxes(detections["frame"].to_numpy(), _stack(detections, BOX_COLUMNS))
    rows = add_raw_boxes(rows, is_used, raw[outside_masks(raw.boxes, masks)])
    rows = rows[np.isin(rows.frame, frame_rows.frame)]
    drifted = frames.filter(pc.is_valid(frames["drift"]))
    for frame, drift in zip(drifted["frame"].to_numpy(), drifted["drift"].to_numpy(), strict=True):
        own = slice(*np.searchsorted(rows.frame, [frame, frame + 1]))
        rows.boxes[own] = undo_boxes(drift.astype(float), rows.boxes[own])
    return Footage(frame_rows, rows)


def _stack(rows: pa.Table, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([rows[name].to_numpy() for name in names]).astype(float, copy=False)
