"""The labelled sets of groups (docs/data.md)."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from analytics.fitting.evaluate import GROUP, GroupsByFrame, Score, gather_groups, score_groups
from analytics.importers.position_layouts import FRAME, PERSON
from analytics.importers.positions import number_people, read_positions
from analytics.importers.tables import read_table
from fformation.grouping import Decider, Decision
from fformation.grouping.recording import Recording

# Each set, and the recording it was made from.
RECORDINGS = {
    "cocktailparty": "cocktailparty",
    "cocktailparty_head": "cocktailparty",
    "salsa_poster": "salsa_poster",
    "salsa_cocktail": "salsa_cocktail",
    "gdet_s1": "gdet",
    "gdet_s2": "gdet",
    "gdet_s3": "gdet",
    "coffeebreak_seq1": "coffeebreak",
    "walk_eth": "walk_eth",
    "walk_zara01": "walk_zara01",
    "walk_students03": "walk_students03",
}


@dataclass(frozen=True)
class LabelledSet:
    recording: Recording
    truth: GroupsByFrame
    labelled_frames: list[int]
    tables: list[np.ndarray] = field(default_factory=list)

    def decide(self, decider: Decider) -> dict[int, Decision]:
        decider.set_tables(self.tables)
        found = self.recording.decide(decider)
        return dict(zip(self.recording.frames.tolist(), found, strict=True))

    def score(self, found: dict[int, Decision]) -> dict[str, Score]:
        return score_groups(self.truth, list_members(found), self.labelled_frames)


def list_members(found: dict[int, Decision]) -> GroupsByFrame:
    return {frame: [set(group.members) for group in made.groups] for frame, made in found.items()}


def is_walking(name: str) -> bool:
    return name.startswith("walk")


def load_set(data: Path, name: str) -> LabelledSet:
    folder = data / "groups" / name
    labels = read_table(folder / "groups.csv", [FRAME, GROUP, PERSON])
    return LabelledSet(
        read_positions(folder / "people.csv").recording,
        gather_groups(labels["frame"], labels["group"], number_people(labels["person"])[0]),
        read_table(folder / "frames.csv", [FRAME])["frame"].tolist(),
    )
