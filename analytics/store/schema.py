"""The four tables of a run (docs/tables.md)."""

import pyarrow as pa

FORMAT_VERSION = 1

_WHEN = [
    ("source", pa.string()),
    ("frame", pa.int64()),
    ("time_s", pa.float64()),
    ("timestamp", pa.timestamp("us", tz="UTC")),
]
BOX_COLUMNS = ("left", "top", "width", "height")
_BOX = [(name, pa.float32()) for name in BOX_COLUMNS]

SCHEMAS = {
    "people": pa.schema(
        [
            *_WHEN,
            ("person_id", pa.int64()),
            *_BOX,
            ("confidence", pa.float32()),
            ("observed", pa.bool_()),
            ("x_m", pa.float64()),
            ("y_m", pa.float64()),
            ("body_deg", pa.float32()),
            ("head_deg", pa.float32()),
            ("body_view_deg", pa.float32()),
            ("head_view_deg", pa.float32()),
            ("body_confidence", pa.float32()),
            ("head_confidence", pa.float32()),
            ("group_id", pa.int64()),
            ("lifeless", pa.bool_()),
        ]
    ),
    "groups": pa.schema(
        [
            *_WHEN,
            ("group_id", pa.int64()),
            ("kind", pa.string()),
            ("size", pa.int32()),
            ("members", pa.list_(pa.int64())),
            ("x_m", pa.float64()),
            ("y_m", pa.float64()),
            ("confidence", pa.float32()),
        ]
    ),
    "frames": pa.schema(
        [
            *_WHEN,
            ("n_people", pa.int32()),
            ("detected", pa.bool_()),
            ("calibration_id", pa.int32()),
            ("file", pa.string()),
            ("file_frame", pa.int64()),
            ("after_gap", pa.bool_()),
        ]
    ),
    "detections": pa.schema([*_WHEN, *_BOX, ("confidence", pa.float32())]),
}
