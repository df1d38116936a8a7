"""Corrections as a table, for people to read."""

from collections.abc import Sequence

import pyarrow as pa

from analytics.annotations.file import Line

_SCHEMA = pa.schema(
    {
        **{"number": pa.int64(), "line": pa.int64(), "action": pa.string()},
        **{"tracks": pa.list_(pa.int64()), "group_id": pa.int64(), "new_id": pa.int64()},
        **dict.fromkeys(["from_s", "to_s"], pa.float64()),
        **dict.fromkeys(["kind", "source", "note", "made", "refused"], pa.string()),
    }
)


def tabulate(lines: Sequence[Line]) -> pa.Table:
    """A row for each line. `refused` says why one is left out."""
    rows = [
        {name: value for name, value in vars(line.correction or line).items() if value != ""}
        | {"line": line.place, "new_id": line.new_id, "refused": line.problem}
        for line in lines
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)
