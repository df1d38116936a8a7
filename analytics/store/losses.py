"""Finding what a source's stored rows lack, and saying so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analytics.store.info import SourceInfo
from analytics.store.parts import Stretch
from analytics.store.rows import Stamp


@dataclass(frozen=True)
class Loss:
    """Frames that lost some or all of their parts, between two whole stretches."""

    after: Stretch | None  # None at the start
    before: Stretch | None  # None at the end

    def covers(self, batch: int) -> bool:
        is_later = self.after is None or self.after.batch < batch
        return is_later and (self.before is None or batch < self.before.batch)

    def describe(self) -> str:
        start = _name_moment(self.after.last if self.after else None, "the start")
        end = _name_moment(self.before.first if self.before else None, "the end")
        return f"from {start} to {end}"


def _name_moment(stamp: Stamp | None, otherwise: str) -> str:
    if stamp is None:
        return otherwise
    return f"frame {stamp.frame}" if stamp.time_s is None else f"{stamp.time_s:.0f} s"


def find_losses(
    info: SourceInfo,
    stretches: Sequence[Stretch],
    parts: Mapping[int, Mapping[str, Path]],
    sealed: int,
) -> list[Loss]:
    """`sealed` is the last batch that the journal has handed on to Parquet."""
    is_thinned = info.settings.get("output", {}).get("rows_per_s") is not None
    has_every_frame = bool(info.picture_size) and not info.is_live and not is_thinned
    losses, after, is_broken, next_frame = [], None, False, 0
    for stretch in stretches:
        if set(stretch.tables) - parts.get(stretch.batch, {}).keys():
            is_broken = True
        elif stretch.first and stretch.last:
            if is_broken or (has_every_frame and stretch.first.frame > next_frame):
                losses.append(Loss(after, stretch))
            after, is_broken, next_frame = stretch, False, stretch.last.frame + 1
    # Format 1 left no trace of a seal without rows, which a camera that is down makes.
    lacks_end = sealed > (stretches[-1].batch if stretches else 0) and not info.is_live
    return [*losses, Loss(after, None)] if is_broken or lacks_end else losses


def describe_shortfalls(
    info: SourceInfo, losses: Sequence[Loss], has_journal: bool, last_s: float | None
) -> list[str]:
    """Plain sentences, each with the way to mend it if there is one."""
    lines = list(info.inherited_shortfalls)
    advice = "" if info.is_live else " Run the same command again to fill them in."
    if losses:
        spans = " and ".join(loss.describe() for loss in losses)
        lines.append(f"Parquet files of '{info.name}' are missing, with rows {spans}.{advice}")
    if not info.finished and not info.is_live:
        reach = "none of it has rows yet" if last_s is None else f"its rows end at {last_s:.0f} s"
        lines.append(
            f"'{info.name}' is not analysed to its end: {reach}. It is still going, or it was "
            "stopped; the same command carries on."
        )
    elif info.is_live and not has_journal:
        lines.append(f"The journal of '{info.name}' is missing or damaged, with its latest rows.")
    if info.removed_before:
        lines.append(
            f"Retention removed the rows of '{info.name}' before "
            f"{info.removed_before:%Y-%m-%d %H:%M} UTC."
        )
    return lines
