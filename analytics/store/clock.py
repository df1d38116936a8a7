"""Giving stored rows other timestamps."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.store.parts import read_part, write_part
from analytics.store.rows import Stamp
from analytics.store.writer import SourceWriter

# From each of these frames on, the time at which `time_s` is 0, if that is known.
Origins = Mapping[int, datetime | None]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def set_timestamps(rows: pa.Table, origins: Origins) -> pa.Table:
    micros = [at and (at - _EPOCH) // timedelta(microseconds=1) for at in origins.values()]
    places = np.searchsorted(list(origins), rows["frame"].to_numpy(), "right") - 1
    since = pc.round(pc.multiply(rows["time_s"], 1e6)).cast(pa.int64())
    times = pc.add(pa.array(micros, pa.int64()).take(places.clip(0)), since)
    column = rows.schema.get_field_index("timestamp")
    return rows.set_column(column, "timestamp", times.cast(rows["timestamp"].type))


def rewrite_timestamps(writer: SourceWriter, origins: Origins) -> None:
    """In every part. It gives the same result however often it is cut short and begun again."""

    def move(stamp: Stamp | None) -> Stamp | None:
        if stamp is None:
            return None
        origin = origins[max((f for f in origins if f <= stamp.frame), default=min(origins))]
        return replace(stamp, timestamp=origin and origin + timedelta(seconds=stamp.time_s or 0))

    writer.erase_state()  # which holds the old clock
    for parts in writer.list_parts().values():
        for path in parts.values():
            write_part(path, set_timestamps(read_part(path), origins))
    writer.save_stretches(
        [
            msgspec.structs.replace(s, first=move(s.first), last=move(s.last))
            for s in writer.stretches
        ]
    )
    writer.update_info(started=origins[min(origins)])
