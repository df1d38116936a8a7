"""One source's stored rows, sealed or not, as SQL."""

import glob
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from analytics.store.info import SourceInfo
from analytics.store.run import TableSnapshot


@dataclass(frozen=True)
class Source:
    src: int  # its number among the study's sources, by which working tables name it
    run: str
    info: SourceInfo
    files: dict[str, list[Path]]  # by table
    unsealed: dict[str, pa.Table]

    @classmethod
    def from_snapshot(
        cls, src: int, run: str, info: SourceInfo, tables: dict[str, TableSnapshot]
    ) -> Self:
        own = f"{info.number:06d}-"
        files = {n: [f for f in t.files if f.name.startswith(own)] for n, t in tables.items()}
        unsealed = {
            name: table.unsealed.filter(pc.equal(table.unsealed["source"], info.name))
            for name, table in tables.items()
        }
        return cls(src, run, info, files, unsealed)

    def rows(self, table: str) -> str:
        """A subquery of its rows of a table, in frame order, without posters and dummies."""
        living = " WHERE lifeless IS NOT TRUE" if table == "people" else ""
        return f"(FROM {self.stored(table)}{living})"

    def stored(self, table: str) -> str:
        """The same with every row."""
        parts = []
        if self.files[table]:
            # DuckDB takes every path for a pattern.
            files = ", ".join(quote(glob.escape(str(path))) for path in self.files[table])
            parts.append(f"FROM read_parquet([{files}], hive_partitioning = false)")
        if (name := f"unsealed_{table}_{self.src}") in self.list_unsealed():
            parts.append(f"FROM work.{name}")
        return f"({' UNION ALL BY NAME '.join(parts)})"

    def list_unsealed(self) -> dict[str, pa.Table]:
        """The working tables that `stored` relies on."""
        return {
            f"unsealed_{table}_{self.src}": rows
            for table, rows in self.unsealed.items()
            if len(rows) or not self.files[table]
        }


def quote(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''") + "'"
