"""Scores groups against labelled ones, by tolerant match (Setti et al. 2015)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from analytics.errors import InputError
from analytics.importers.clocks import to_seconds
from analytics.importers.position_layouts import FRAME, PERSON, TIME
from analytics.importers.positions import fold_name, number_people
from analytics.importers.tables import Column, Table, read_table
from analytics.importers.units import SECONDS, Units
from analytics.queries import Study, run_sql
from analytics.store.info import SourceInfo

TOLERANCES = {"two_thirds": 2 / 3, "exact": 1.0}
GROUP = Column("group", "text", allow_blank=True, aliases=("group_id",))
NEAREST_FRAME_S = 0.5  # labels in whole seconds are this far from their frame

GroupsByFrame = Mapping[int, Sequence[set[int]]]


@dataclass(frozen=True)
class Score:
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


@dataclass(frozen=True)
class GroupLabels:
    """A user's groups, in the frames and person ids of one source."""

    source: SourceInfo
    truth: GroupsByFrame
    frames: list[int]  # all that were labelled, those with no group too


def score_groups(
    truth: GroupsByFrame, found: GroupsByFrame, frames: Iterable[int]
) -> dict[str, Score]:
    """By tolerance: averaged over frames, and as `*_pooled`, counted over all frames together."""
    compared = [(truth.get(frame, []), found.get(frame, [])) for frame in frames]
    totals = np.array([(len(seen), len(real)) for real, seen in compared])
    scores = {}
    for name, tolerance in TOLERANCES.items():
        hits = np.array([[count_matches(real, seen, tolerance)] for real, seen in compared])
        scores[name] = Score(*_share(hits, totals).mean(axis=0).tolist())
        scores[f"{name}_pooled"] = Score(*_share(hits.sum(axis=0), totals.sum(axis=0)).tolist())
    return scores


def evaluate_labels(
    study: Study,
    labels: Path,
    labelled_frames: Path | None = None,
    headings: Mapping[str, str] | None = None,
) -> dict[str, Score]:
    read = read_labels(study, labels, labelled_frames, headings)
    found = defaultdict(list)
    rows = run_sql(study, "SELECT frame, members FROM groups")
    for row in rows.filter(np.isin(rows["frame"], read.frames)).to_pylist():
        found[row["frame"]].append(set(row["members"]))
    return score_groups(read.truth, found, read.frames)


def read_labels(
    study: Study, labels: Path, labelled_frames: Path | None, headings: Mapping[str, str] | None
) -> GroupLabels:
    """Without `labelled_frames`, the frames that `labels` names are the ones scored."""
    info = study.require_one_source("a file of labels").info
    table = read_table(labels, [FRAME, TIME, GROUP, PERSON], headings)
    if not len(table):
        raise InputError(f"{labels} has a header but no rows.")
    frames = _find_frames(table, study, info)
    ids = _find_people(table, study, info)
    if labelled_frames is None:
        scored = frames
    else:
        when = {name: h for name, h in (headings or {}).items() if name in (FRAME.name, TIME.name)}
        scored = _find_frames(read_table(labelled_frames, [FRAME, TIME], when), study, info)
    return GroupLabels(info, gather_groups(frames, table["group"], ids), np.unique(scored).tolist())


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


def count_matches(real: Sequence[Set], seen: Sequence[Set], tolerance: float) -> int:
    """One to one. A match shares `tolerance` of the larger group."""
    matching = np.zeros((len(real), len(seen)), bool)
    for row, group in enumerate(real):
        matching[row] = [
            len(group & other) >= tolerance * max(len(group), len(other)) - 1e-9 for other in seen
        ]
    return int(matching[linear_sum_assignment(matching, maximize=True)].sum())


def _share(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Where there was nothing to get wrong, all is right."""
    return np.where(totals > 0, hits / np.maximum(totals, 1), 1.0)


def _find_frames(table: Table, study: Study, info: SourceInfo) -> np.ndarray:
    """The run's frame for each row. A frame that the run lacks counts as one with no groups."""
    stored = run_sql(study, "SELECT frame, time_s FROM frames ORDER BY frame")
    if not len(table):
        raise InputError(f"{table.path} has a header but no rows.")
    if "frame" in table:
        if not np.isin(table["frame"], stored["frame"]).any():
            raise InputError(f"None of the frames in {table.path} is in the run.")
        return table["frame"]
    if "time_s" not in table or stored["time_s"].null_count or not len(stored):
        raise InputError(f"{table.path} needs a frame column, or time_s if the run has times.")
    times = stored["time_s"].to_numpy() + (info.first_time_s or 0)
    asked = _to_seconds(table, info)
    nearest = np.interp(asked, times, np.arange(len(times))).round().astype(int)
    reach_s = max(NEAREST_FRAME_S, np.median(np.diff(times)) / 2 if len(times) > 1 else 0)
    for row in np.flatnonzero(np.abs(times[nearest] - asked) > reach_s)[:1]:
        raise InputError(f"{table.locate(row)}: the run has no frame at {asked[row]} s.")
    return stored["frame"].to_numpy()[nearest]


def _to_seconds(table: Table, info: SourceInfo) -> np.ndarray:
    """As `fformation groups` read the times of the positions that these labels go with."""
    if table.time_forms["time_s"] == "number":
        return table["time_s"] * SECONDS[table.units.get("time_s", "s")]
    units = Units(time_zone=info.settings.get("recording", {}).get("time_zone"))
    return to_seconds(table, np.zeros(len(table), int), units, lambda note: None)[0]


def _find_people(table: Table, study: Study, info: SourceInfo) -> np.ndarray:
    """The run's id for each row. Someone the run never saw matches nobody."""
    ids, names = number_people(table["person"])
    if info.person_names:
        numbers = {fold_name(name): number for number, name in info.person_names.items()}
        numbers |= {name: number for number, name in info.person_names.items()}
        named = [numbers.get(name) or numbers.get(fold_name(name), 0) for name in table["person"]]
        ids = np.where(named, named, -1 - np.unique(ids, return_inverse=True)[1])
    elif names:
        raise InputError(f"{table.path} has names in its person column, but the run has numbers.")
    if not np.isin(ids, run_sql(study, "SELECT DISTINCT person_id FROM people")[0]).any():
        raise InputError(f"Nobody in {table.path} is in the run: labels must use its person ids.")
    return ids
