"""Finds groups again around a change of tracks.

The people near the change are grouped twice, without it and with it. Only what differs between
the two is taken over, so a correction never alters a group that it has no bearing on.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from analytics.annotations.labels import Labels, Span, clip_all
from analytics.annotations.lookups import Lookups
from analytics.store.source_rows import TIME, SourceRows
from fformation.people import Group, People

FOUND_IDS = 800_000_000  # within a source's block, below the ids that corrections make
JOINT_REACH_S = 3.0  # a new or broken track takes about this long to settle into its group
CONTEXT_S = 6.0  # seen before and after, since grouping weighs the seconds around each moment
NEAR_M = 2.5  # farther off, people seldom share a formation
STEP_S = 0.5  # one frame in this long is grouped, which trades the timing of a change for speed
TILE_S = 120.0  # longer changes are cut up, so that a growing run need only redo the last part
_POSE = ("body_deg", "head_deg", "body_confidence", "head_confidence")
_USUAL_CONFIDENCES = {"body_confidence": 0.9, "head_confidence": 0.75}  # where none were stored

Partition = dict[frozenset[int], Group]  # by the members' stored ids


class Regrouper:
    """Makes every change of `tracks`, and gathers in `members` what follows for the groups."""

    def __init__(self, source: SourceRows, lookups: Lookups, tracks: Labels) -> None:
        self._source, self._lookups, self._tracks = source, lookups, tracks
        self._changes: list[Span] = []
        self._ranges_s = np.zeros((0, 2))
        self.members: list[Span] = []  # the group of a stored track, or None
        self.walking: set[int] = set()

    @staticmethod
    def surround(joints: Iterable[tuple[int, float]]) -> list[Span]:
        """The time around the moments at which stored tracks are joined or swapped."""
        return [Span(i, t - JOINT_REACH_S, t + JOINT_REACH_S, None) for i, t in joints]

    def change_tracks(self, change: list[Span], around: list[Span]) -> None:
        """Relabels tracks, and finds groups again near the people and times of `around`."""
        for spans in _cut_into_tiles(around):
            from_s, to_s = min(s.from_s for s in spans), max(s.to_s for s in spans)
            context = from_s - CONTEXT_S, to_s + CONTEXT_S
            overlaps = (self._ranges_s[:, 0] < context[1]) & (self._ranges_s[:, 1] > context[0])
            earlier = clip_all((self._changes[i] for i in np.flatnonzero(overlaps)), *context)
            asked = spans, earlier, clip_all(change, *context)
            question = "groups", *([span[:4] for span in part] for part in asked)
            for *span, kind in self._lookups.recall(question, partial(self._compare, *asked)):
                self.members.append(Span(*span))
                self.walking |= {self.members[-1].label or 0} if kind == "walking" else set()
        self._tracks.assign(change)
        self._changes += change
        self._ranges_s = np.r_[self._ranges_s, [span[1:3] for span in change]]

    def _compare(self, around: list[Span], earlier: list[Span], change: list[Span]) -> list[list]:
        from_s, to_s = min(s.from_s for s in around), max(s.to_s for s in around)
        rows = self._read_near({s.stored_id for s in around}, from_s - CONTEXT_S, to_s + CONTEXT_S)
        labels = _label(rows, earlier), _label(rows, earlier + change)
        kept = rows[labels[1].notna()]
        if not (kept["frame"].duplicated() & kept["time_s"].between(from_s, to_s)).any():
            return []  # nobody has anyone to be with
        before, after = (self._find_groups(rows, label) for label in labels)
        # Whoever has lost their only companion has no stored group left to keep.
        sizes = [
            part.groupby(["frame", "group_id"])["frame"].transform("size") for part in (rows, kept)
        ]
        kept = kept.assign(is_left=(sizes[1] == 1) & (sizes[0][kept.index] > 1))
        moves: dict[tuple, list[float]] = {}
        moments = list(kept.groupby("time_s"))
        ends = [*(time_s for time_s, _ in moments[1:]), moments[-1][0] + STEP_S]
        for (time_s, people), end_s in zip(moments, ends, strict=True):
            if time_s < to_s and end_s > from_s:
                times = [max(time_s, from_s), min(end_s, to_s)]
                for move in self._list_moves(people, before[time_s], after[time_s], from_s):
                    edges = moves.setdefault(move, [])
                    edges[-1:] = times[1:] if edges[-1:] == times[:1] else edges[-1:] + times
        return [
            [*part, kind]
            for (stored_id, group_id, kind), edges in moves.items()
            for times in zip(edges[::2], edges[1::2], strict=True)
            if group_id is not None or times[1] - times[0] >= JOINT_REACH_S  # briefer is jitter
            for part in self._lookups.find_presence(Span(stored_id, *times, group_id))
        ]

    def _read_near(self, changed: set[int], from_s: float, to_s: float) -> pd.DataFrame:
        """Sampled rows of the changed tracks, and of everyone who comes near them."""
        columns = f"frame, {TIME} AS time_s, person_id, group_id, x_m, y_m, {', '.join(_POSE)}"
        columns += ", coalesce(p_seated, (posture = 'seated')::INT) AS seated"
        first = f"""AND x_m IS NOT NULL
                    QUALIFY frame = min(frame) OVER (PARTITION BY floor({TIME} / {STEP_S}))"""
        rows = self._lookups.read("people", columns, from_s, to_s, first).to_pandas()
        pairs = rows.merge(rows[rows["person_id"].isin(changed)], on="frame", suffixes=("", "_0"))
        near = np.hypot(pairs["x_m"] - pairs["x_m_0"], pairs["y_m"] - pairs["y_m_0"]) < NEAR_M
        rows = rows[rows["person_id"].isin(pairs["person_id"][near])]
        return rows.sort_values(["frame", "person_id"], ignore_index=True)

    def _find_groups(self, rows: pd.DataFrame, labels: pd.Series) -> dict[float, Partition]:
        from fformation.grouping import Grouper, GroupingSettings  # slow to import

        info = self._source.info
        stored = info.settings.get("grouping", {})
        settings = {name: stored[name] for name in stored.keys() & GroupingSettings.model_fields}
        grouper, timed = Grouper(GroupingSettings(**settings)), self._lookups.is_timed
        rows, ids = rows[labels.notna()], labels.dropna().to_numpy(np.int64)
        times, stored_ids = rows["time_s"].to_numpy(), rows["person_id"].to_numpy()
        poses = rows[["x_m", "y_m", *_POSE]].fillna(_USUAL_CONFIDENCES).to_numpy(float)
        seated = rows["seated"].to_numpy(float)
        floor = self._lookups.read("frames", "calibration_id", float(times[0]), math.inf, "LIMIT 1")
        grouper.set_tables(self._source.list_furniture(floor[0][0].as_py()))
        frames = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(times)) + 1)
        found: list[list[Group]] = []
        for own in frames:
            time_s = times[own[0]] if timed else math.nan
            body, head, body_confidence, head_confidence = poses[own, 2:].T
            angles = body, head, body_confidence, head_confidence
            found += grouper.push(People(time_s, ids[own], poses[own, :2], *angles, seated[own]))
        return {
            times[own[0]]: {
                frozenset(stored_ids[own][np.isin(ids[own], group.members)].tolist()): group
                for group in groups
            }
            for own, groups in zip(frames, found + grouper.flush(), strict=True)
        }

    def _list_moves(
        self, people: pd.DataFrame, before: Partition, after: Partition, tile_s: float
    ) -> Iterator[tuple[int, int | None, str | None]]:
        """Each stored track whose company differs, with its new group's id and kind."""
        stored = dict(zip(people["person_id"].tolist(), people["group_id"].tolist(), strict=True))
        old = {left for members in before if len(left := members & frozenset(stored)) > 1}
        left_alone = set(people["person_id"][people["is_left"]].tolist())
        new = [members for members in after if members not in old or members & left_alone]
        new.sort(key=lambda members: (-len(members), min(members)))
        moved = set().union(*new, *(old - after.keys()))
        taken = {group_id for person, group_id in stored.items() if person not in moved}
        for members in new:
            # A group keeps the stored id that most of its members had, so its episode goes on.
            had = Counter(stored[m] for m in sorted(members) if not math.isnan(stored[m]))
            free = [int(group_id) for group_id, _ in had.most_common() if group_id not in taken]
            fresh = zlib.crc32(repr((tile_s, after[members].id)).encode()) % (FOUND_IDS // 8)
            group_id = free[0] if free else self._source.info.id_offset + FOUND_IDS + fresh
            taken.add(group_id)
            yield from ((member, group_id, after[members].kind) for member in members)
        yield from ((member, None, None) for member in moved.difference(*new))


def _cut_into_tiles(spans: Sequence[Span]) -> Iterator[list[Span]]:
    parts = sorted(
        (tile, *span.clip(tile * TILE_S, (tile + 1) * TILE_S)[:3])
        for span in spans
        for tile in range(math.floor(span.from_s / TILE_S), math.ceil(span.to_s / TILE_S))
    )
    for _, own in groupby(parts, lambda part: part[0]):
        yield [Span(*part[1:], None) for part in own]


def _label(rows: pd.DataFrame, changes: Sequence[Span]) -> pd.Series:
    """The person_id of each row after these changes, or NA where it was dropped."""
    stored_ids, times = rows["person_id"].to_numpy(), rows["time_s"].to_numpy()
    labels = rows["person_id"].astype("Int64")
    for stored_id, from_s, to_s, label, *_ in changes:
        labels[(stored_ids == stored_id) & (times >= from_s) & (times < to_s)] = label
    return labels
