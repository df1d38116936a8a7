"""Bringing a source that an earlier release wrote up to date, before more is written to it.

Reading needs none of this. Each step may be cut short and begun again, and leaves every row
readable meanwhile.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc
import pyarrow.parquet as pq

from analytics.store.info import SourceInfo
from analytics.store.schema import FORMAT_VERSION

if TYPE_CHECKING:
    from analytics.store.writer import SourceWriter

# Format 1 did not note which settings the user gave: they are those that differ from these, or
# that are not empty.
_DEFAULTS_1: dict[str, dict[str, Any]] = {
    "detector": {"keyframes_per_s": 2, "quicken": True, "changes_only": True},
    "tracking": {"lag_s": 20, "max_hidden_s": 60, "return_s": 5, "signature": "stripes"},
    "camera": {"person_height_m": 1.75},
    "orientation": {
        "features": "network",
        "lag_s": 1.5,
        "hindsight_s": 15,
        "memory_s": 1800,
        "walks": "steadiness",
        "ridge": 0.01,
        "manifold": 0.1,
        "coupling": 0.02,
        "walking": 0.2,
        "formation": 0.8,
    },
    "grouping": {"lag_s": 10, "rejoin_s": 5},
    "output": {"seal_every_s": 600},
    "recording": {"join": "auto", "container_time": "utc"},
}


def list_given_settings(info: SourceInfo) -> list[str]:
    if info.format_version > 1:
        return info.given_settings
    return [
        f"{section}.{name}"
        for section, values in info.settings.items()
        for name, value in values.items()
        if value not in (_DEFAULTS_1.get(section, {}).get(name), [], {})
    ]


def _to_version_2(writer: "SourceWriter") -> None:
    """The pickled state is erased unread. What must outlast it is found in the rows."""
    writer.erase_state()
    highest = {"person_id": 0, "group_id": 0}
    for parts in writer.list_parts().values():
        for table, column in ("people", "person_id"), ("groups", "group_id"):
            if table in parts:
                top = pc.max(pq.ParquetFile(parts[table]).read([column])[column]).as_py()
                highest[column] = max(highest[column], top - writer.info.id_offset)
    writer.update_info(
        last_person_id=highest["person_id"],
        last_group_id=highest["group_id"],
        given_settings=list_given_settings(writer.info),
    )


# By the version that each leads to.
MIGRATIONS: dict[int, Callable[["SourceWriter"], None]] = {2: _to_version_2}


def migrate(writer: "SourceWriter") -> None:
    for version in range(writer.info.format_version + 1, FORMAT_VERSION + 1):
        MIGRATIONS[version](writer)
        writer.update_info(format_version=version)
