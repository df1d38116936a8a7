"""What a researcher would publish from groups, for comparing found ones with true ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import spearmanr

from analytics.fitting.evaluate import GroupsByFrame
from fformation.grouping import Decision
from training.affinity.sets import LabelledSet


@dataclass(frozen=True)
class Figures:
    """In labelled frames."""

    pair_time: int
    alone: np.ndarray  # of each person
    meetings: int  # times that two people came together
    median_episode: float

    def compare(self, truth: "Figures") -> dict[str, float]:
        return {
            "Time in pairs": self.pair_time / truth.pair_time,
            "Time alone": self.alone.sum() / truth.alone.sum(),
            "Meetings": self.meetings / truth.meetings,
            "Median episode": self.median_episode / truth.median_episode,
            "Rank correlation of time alone": spearmanr(self.alone, truth.alone).statistic,
        }


def list_pairs(groups: Sequence[set[int]]) -> set[tuple[int, ...]]:
    return {pair for group in groups for pair in combinations(sorted(group), 2)}


def compute_figures(labelled: LabelledSet, groups: GroupsByFrame) -> Figures:
    recording, frames = labelled.recording, [groups.get(f, []) for f in labelled.labelled_frames]
    scored = np.isin(recording.frames, labelled.labelled_frames).repeat(np.diff(recording.starts))
    people, present = np.unique(recording.rows.ids[scored], return_counts=True)
    company = Counter(person for sets in frames for group in sets for person in group)
    pairs = list(map(list_pairs, frames))
    return Figures(
        sum(map(len, pairs)),
        present - np.array([company[person] for person in people]),
        sum(len(now - before) for before, now in zip([set(), *pairs], pairs, strict=False)),
        float(np.median(_measure_episodes(frames))),
    )


def list_bound(labelled: LabelledSet, found: dict[int, Decision], reading: str) -> GroupsByFrame:
    """The groups under the `strict` or the `loose` reading."""
    groups = {}
    for index, (frame, decision) in enumerate(found.items()):
        ids, labels = labelled.recording.get_rows(index).ids, getattr(decision, reading)
        sets = [set(ids[labels == label].tolist()) for label in np.unique(labels)]
        sets += [set(group.members) for group in decision.groups if group.kind == "walking"]
        groups[frame] = [members for members in sets if len(members) > 1]
    return groups


def _measure_episodes(frames: Sequence[Sequence[set[int]]]) -> list[int]:
    """An episode goes on in the group that keeps most of its members, and at least two."""
    lengths: list[int] = []
    going: list[tuple[set[int], int]] = []  # members, and the place in `lengths`
    for groups in frames:
        links = [
            (-len(group & members), episode, row)
            for row, group in enumerate(groups)
            for members, episode in going
            if len(group & members) > 1
        ]
        episodes: dict[int, int] = {}
        for _, episode, row in sorted(links):
            if row not in episodes and episode not in episodes.values():
                episodes[row] = episode
        for row in range(len(groups)):
            if row not in episodes:
                episodes[row] = len(lengths)
                lengths.append(0)
            lengths[episodes[row]] += 1
        going = [(group, episodes[row]) for row, group in enumerate(groups)]
    return lengths
