"""The tables of a run (docs/tables.md). A new column goes last, and is null in older rows."""

import pyarrow as pa

FORMAT_VERSION = 2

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
            ("posture", pa.string()),
            ("position_error_m", pa.float32()),
            ("head_u", pa.float32()),
            ("head_v", pa.float32()),
            ("head_px", pa.float32()),
            ("p_seated", pa.float32()),
            ("p_feet_seen", pa.float32()),
            ("strict_group", pa.int32()),
            ("loose_group", pa.int32()),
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
            ("drift", pa.list_(pa.float32())),
        ]
    ),
    "detections": pa.schema([*_WHEN, *_BOX, ("confidence", pa.float32())]),
}
# Only a run that needs them has these.
EXTRA_SCHEMAS = {
    "sightings": pa.schema(
        [
            *_WHEN,
            ("person_id", pa.int64()),
            ("camera", pa.string()),
            ("camera_frame", pa.int64()),
            ("camera_person_id", pa.int64()),
            *_BOX,
            ("others_body_view_deg", pa.float32()),
            ("others_body_confidence", pa.float32()),
        ]
    ),
}
ALL_SCHEMAS = SCHEMAS | EXTRA_SCHEMAS


def conform(table: str, rows: pa.Table) -> pa.Table:
    """`rows` with all of that table's columns, in order. Those that it lacks are null."""
    schema, present = ALL_SCHEMAS[table], set(rows.column_names)
    columns = [rows[c.name] if c.name in present else pa.nulls(len(rows), c.type) for c in schema]
    return pa.table(columns, schema=schema)
