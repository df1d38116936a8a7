"""Putting rows that were made again in the place of lost ones."""

from collections import defaultdict
from collections.abc import Mapping

import pyarrow as pa

from analytics.store.losses import Loss
from analytics.store.parts import Stretch
from analytics.store.writer import MOST_UNSEALED_ROWS, SourceWriter


def clear_loss(writer: SourceWriter, loss: Loss) -> None:
    """Deletes what is left of it, since its ids will not be those of the new rows."""
    writer.erase_state()
    if loss.before is None:
        writer.update_info(finished=False)
    for batch, parts in writer.list_parts().items():
        for path in parts.values() if loss.covers(batch) else ():
            path.unlink()
    kept = [stretch for stretch in writer.stretches if not loss.covers(stretch.batch)]
    # Listed as missing until it is written.
    missing = [Stretch(loss.before.batch - 1, ["frames"])] if loss.before else []
    writer.save_stretches(kept + missing)


class Refill:
    """Takes the rows of a cleared loss that is not at the end."""

    def __init__(self, writer: SourceWriter, loss: Loss) -> None:
        assert loss.before is not None
        self._writer, self._last_batch = writer, loss.before.batch - 1
        self._batch = loss.after.batch + 1 if loss.after else 1
        self._rows: dict[str, list[pa.Table]] = defaultdict(list)
        self._count = 0

    def add(self, tables: Mapping[str, pa.Table]) -> None:
        if self._count > MOST_UNSEALED_ROWS and self._batch < self._last_batch:
            self._write(self._batch)
            self._batch += 1
        for name, rows in tables.items():
            self._rows[name].append(rows)
            self._count += len(rows)

    def finish(self) -> None:
        self._write(self._last_batch)

    def _write(self, batch: int) -> None:
        self._writer.add_stretch(batch, lambda name: self._rows.pop(name, []))
        self._count = 0
