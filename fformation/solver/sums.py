"""What the solver remembers of a camera: running sums that fade, in constant memory."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO, Self
from zipfile import BadZipFile

import numpy as np

from fformation import directions
from fformation.errors import DataError
from fformation.features import FeatureExtractor, Features, LabelledSums
from fformation.orientation.sums import fit_regressor
from fformation.solver.settings import OrientationSettings
from fformation.solver.updates import Problem

# Person-seconds of evidence at which a term has half its weight, so a glimpse changes little.
HALF_WEIGHT_S = 20.0
# Features can be sure and yet biased.
LEAST_DOUBT = 0.15


@dataclass
class RunningSum:
    """A weighted sum of outer products."""

    total: np.ndarray
    weight: float = 0.0

    def add(self, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> None:
        self.total += (left * weights[:, None]).T @ right
        self.weight += float(weights.sum())

    @property
    def mean(self) -> np.ndarray:
        return self.total / (self.weight + HALF_WEIGHT_S)


@dataclass
class SceneSums:
    """Weights are in person-seconds."""

    body: RunningSum  # X_B X_Bᵀ
    head: RunningSum  # X_H X_Hᵀ
    cross: RunningSum  # X_H X_Bᵀ
    body_edges: RunningSum  # V L Vᵀ
    head_edges: RunningSum
    walkers: RunningSum  # X X̂ᵀ of steady walkers' bodies
    walker_targets: RunningSum  # Y X̂ᵀ
    members: RunningSum  # X_B X_Bᵀ of formations' members
    member_offsets: RunningSum  # (C − P) X_Bᵀ
    taught: RunningSum  # X̂X̂ᵀ of bodies that other cameras have labelled
    taught_targets: RunningSum  # Y X̂ᵀ

    @classmethod
    def empty(cls, body: int, head: int) -> Self:
        """For features of these lengths."""
        shapes = {
            "head": (head, head),
            "cross": (head, body),
            "head_edges": (head, head),
            "walker_targets": (directions.COUNT, body),
            "taught_targets": (directions.COUNT, body),
            "member_offsets": (2, body),
        }
        return cls(*(RunningSum(np.zeros(shapes.get(f.name, (body, body)))) for f in fields(cls)))

    @classmethod
    def load(cls, path: Path, extractor: FeatureExtractor) -> Self:
        """Sums that `save` wrote for this extractor's features, or for those that they replace."""
        try:
            with np.load(path) as stored:
                made_for = str(stored["checksum"])
                sums = cls.empty(len(stored["body"]), len(stored["head"]))
                # Version 0.1.0 had no teaching.
                for name in vars(sums).keys() & stored.keys():
                    setattr(sums, name, RunningSum(stored[name], float(stored[f"{name}_weight"])))
        except (KeyError, ValueError, TypeError, EOFError, BadZipFile):
            raise DataError(f"{path} is not the adaptation.npz of a run.") from None
        if made_for != extractor.checksum:
            if made_for not in extractor.conversions:
                raise DataError(f"{path} was adapted with other features than this run uses.")
            sums._convert(*(each.matrix for each in extractor.conversions[made_for]))
        return sums

    def _convert(self, body: np.ndarray, head: np.ndarray) -> None:
        for running in self.body, self.body_edges, self.walkers, self.members, self.taught:
            running.total = body @ running.total @ body.T
        for running in self.head, self.head_edges:
            running.total = head @ running.total @ head.T
        for running in self.walker_targets, self.member_offsets, self.taught_targets:
            running.total = running.total @ body.T
        self.cross.total = head @ self.cross.total @ body.T

    def save(self, file: BinaryIO, checksum: str) -> None:
        arrays = {name: running.total for name, running in vars(self).items()}
        weights = {f"{name}_weight": running.weight for name, running in vars(self).items()}
        np.savez(file, checksum=checksum, **arrays, **weights)

    def add_people(self, features: Features, weights: np.ndarray) -> None:
        self.body.add(features.body, features.body, weights)
        self.head.add(features.head, features.head, weights)
        self.cross.add(features.head, features.body, weights)

    def add_walkers(self, body: np.ndarray, view_deg: np.ndarray, weights: np.ndarray) -> None:
        self.walkers.add(body, body, weights)
        self.walker_targets.add(directions.encode(view_deg), body, weights)

    def add_taught(self, body: np.ndarray, view_deg: np.ndarray, weights: np.ndarray) -> None:
        self.taught.add(body, body, weights)
        self.taught_targets.add(directions.encode(view_deg), body, weights)

    def add_members(self, body: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> None:
        """`offsets` lead from each person to their centre, in their own viewing frame."""
        self.members.add(body, body, weights)
        self.member_offsets.add(offsets, body, weights)

    def fade(self, share_kept: float) -> None:
        for running in vars(self).values():
            running.total *= share_kept
            running.weight *= share_kept

    def measure_doubt(self, labelled: LabelledSums) -> float:
        """One minus the mean squared length of this scene's facing vectors, before adaptation."""
        to_facing = directions.TO_FACING @ fit_regressor(labelled)
        sureness = np.trace(to_facing @ self.body.total @ to_facing.T) / (self.body.weight + 1e-9)
        return max(1 - float(sureness), 0.0)

    def to_problem(
        self, body: LabelledSums, head: LabelledSums, settings: OrientationSettings
    ) -> Problem:
        """The labelled sums come in afresh each time: if they faded, the model would drift."""
        # Walks and formations are rough labels, so they count as far as the features are in doubt.
        doubt = max(self.measure_doubt(body), LEAST_DOUBT)
        # The powers keep their cost on campus4's poor picture under half a degree.
        rough = max(doubt**2, LEAST_DOUBT)
        walking, formation = rough * settings.walking, rough * settings.formation
        # A member's error stays the same while they stay, so sure features wait for more of them.
        members_s = self.members.weight
        formation *= (members_s + HALF_WEIGHT_S) / (members_s + HALF_WEIGHT_S / rough**1.5)
        teaching = doubt * settings.teaching
        return Problem(
            body_scatter=body.gram
            + walking * self.walkers.mean
            + teaching * self.taught.mean
            + settings.manifold * self.body_edges.mean
            + settings.coupling * self.body.mean,
            head_scatter=head.gram
            + settings.manifold * self.head_edges.mean
            + settings.coupling * self.head.mean,
            body_targets=body.targets
            + walking * self.walker_targets.mean
            + teaching * self.taught_targets.mean,
            head_targets=head.targets,
            cross=settings.coupling * self.cross.mean,
            member_scatter=formation * self.members.mean,
            member_offsets=formation * self.member_offsets.mean,
            ridge=settings.ridge,
        )
