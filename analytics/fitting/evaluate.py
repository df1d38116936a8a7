"""Scores groups against labelled ones, by tolerant match (Setti et al. 2015)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from analytics.errors import InputError
from analytics.importers.position_layouts import FRAME, PERSON, TIME
from analytics.importers.positions import number_people
from analytics.importers.tables import Column, Table, read_table
from analytics.store.info import SourceInfo
from analytics.store.run import Run

TOLERANCES = {"two_thirds": 2 / 3, "exact": 1.0}
GROUP = Column("group", "text", allow_blank=True, aliases=("group_id",))
NEAREST_FRAME_S = 0.5

GroupsByFrame = Mapping[int, Sequence[set[int]]]


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def score_groups(
    truth: GroupsByFrame, found: GroupsByFrame, frames: Iterable[int]
) -> dict[str, Score]:
    """By tolerance: averaged over frames, and as `*_pooled`, counted over all frames together."""
    compared = [(truth.get(frame, []), found.get(frame, [])) for frame in frames]
    totals = np.array([(len(seen), len(real)) for real, seen in compared])
    scores = {}
    for name, tolerance in TOLERANCES.items():
        hits = np.array([[_count_matches(real, seen, tolerance)] for real, seen in compared])
        scores[name] = Score(*_share(hits, totals).mean(axis=0).tolist())
        scores[f"{name}_pooled"] = Score(*_share(hits.sum(axis=0), totals.sum(axis=0)).tolist())
    return scores


def evaluate_run(
    run: Run,
    labels: Path,
    labelled_frames: Path | None = None,
    headings: Mapping[str, str] | None = None,
    source: str | None = None,
) -> dict[str, Score]:
    """Without `labelled_frames`, the frames that `labels` names are the ones scored."""
    info = _choose_source(run, source)
    table = read_table(labels, [FRAME, TIME, GROUP, PERSON], headings)
    if not len(table):
        raise InputError(f"{labels} has a header but no rows.")
    frames = _find_frames(table, run, info)
    ids = _find_people(table, run, info)
    if labelled_frames is None:
        scored = frames
    else:
        when = {name: h for name, h in (headings or {}).items() if name in (FRAME.name, TIME.name)}
        scored = _find_frames(read_table(labelled_frames, [FRAME, TIME], when), run, info)
    found = defaultdict(list)
    rows = run.read("groups", info.name).select(["frame", "members"])
    for row in rows.filter(np.isin(rows["frame"], scored)).to_pylist():
        found[row["frame"]].append(set(row["members"]))
    truth = gather_groups(frames, table["group"], ids)
    return score_groups(truth, found, np.unique(scored).tolist())


def gather_groups(frames: np.ndarray, groups: np.ndarray, ids: np.ndarray) -> GroupsByFrame:
    """Rows of frame, group and person as sets. An empty group, or a group of one, is nobody's."""
    members = defaultdict(set)
    for frame, group, person in zip(frames.tolist(), groups, ids.tolist(), strict=True):
        if group not in ("", "NA"):
            members[frame, group].add(person)
    gathered = defaultdict(list)
    for (frame, _), people in members.items():
        if len(people) > 1:
            gathered[frame].append(people)
    return dict(gathered)


def _count_matches(real: Sequence[set[int]], seen: Sequence[set[int]], tolerance: float) -> int:
    matching = np.zeros((len(real), len(seen)), bool)
    for row, group in enumerate(real):
        matching[row] = [
            len(group & other) >= tolerance * max(len(group), len(other)) - 1e-9 for other in seen
        ]
    return int(matching[linear_sum_assignment(matching, maximize=True)].sum())


def _share(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Where there was nothing to get wrong, all is right."""
    return np.where(totals > 0, hits / np.maximum(totals, 1), 1.0)


def _choose_source(run: Run, name: str | None) -> SourceInfo:
    sources = run.sources()
    chosen = [info for info in sources if name in (None, info.name)]
    if len(chosen) != 1:
        names = ", ".join(info.name for info in sources) or "none"
        raise InputError(f"Choose one of the run's sources with --source; it has: {names}.")
    return chosen[0]


def _find_frames(table: Table, run: Run, info: SourceInfo) -> np.ndarray:
    """The run's frame for each row. A frame that the run lacks counts as one with no groups."""
    stored = run.read("frames", info.name)
    if not len(table):
        raise InputError(f"{table.path} has a header but no rows.")
    if "frame" in table:
        if not np.isin(table["frame"], stored["frame"]).any():
            raise InputError(f"None of the frames in {table.path} is in the run.")
        return table["frame"]
    if "time_s" not in table or stored["time_s"].null_count or not len(stored):
        raise InputError(f"{table.path} needs a frame column, or time_s if the run has times.")
    times = stored["time_s"].to_numpy() + (info.first_time_s or 0)
    nearest = np.interp(table["time_s"], times, np.arange(len(times))).round().astype(int)
    reach_s = max(NEAREST_FRAME_S, np.median(np.diff(times)) / 2 if len(times) > 1 else 0)
    for row in np.flatnonzero(np.abs(times[nearest] - table["time_s"]) > reach_s)[:1]:
        raise InputError(f"{table.locate(row)}: the run has no frame at {table['time_s'][row]} s.")
    return stored["frame"].to_numpy()[nearest]


def _find_people(table: Table, run: Run, info: SourceInfo) -> np.ndarray:
    """The run's id for each row. Someone the run never saw matches nobody."""
    ids, names = number_people(table["person"])
    if info.person_names:
        numbers = {name: number for number, name in info.person_names.items()}
        named = [numbers.get(name, 0) for name in table["person"]]
        ids = np.where(named, named, -1 - np.unique(ids, return_inverse=True)[1])
    elif names:
        raise InputError(f"{table.path} has names in its person column, but the run has numbers.")
    if not np.isin(ids, run.read("people", info.name)["person_id"].unique()).any():
        raise InputError(f"Nobody in {table.path} is in the run: labels must use its person ids.")
    return ids
