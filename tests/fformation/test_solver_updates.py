"""The closed forms against the objective, written out here sample by sample."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from fformation import directions
from fformation.directions import COUNT, METRIC, TO_FACING
from fformation.features import Anatomy, Features, LabelledSums
from fformation.orientation.sums import fit_regressor
from fformation.solver.settings import OrientationSettings
from fformation.solver.sums import HALF_WEIGHT_S, SceneSums
from fformation.solver.updates import STRIDE_M, LiteralKroneckerSystem, Regressors, Updates
from tests.fformation.convex import fuse_centres

SETTINGS = OrientationSettings(ridge=0.02, manifold=0.7, coupling=0.4, walking=0.6, formation=1.3)
BODY, HEAD, PEOPLE, TIMES = 6, 5, 6, 4


def measure(rows):
    return np.einsum("ni,ij,nj->n", rows, METRIC, rows)


def weighted_mean(values, weights):
    return values @ weights / (weights.sum() + HALF_WEIGHT_S)


@dataclass
class Point:
    body: np.ndarray
    head: np.ndarray
    centres: np.ndarray


class Batch:
    """Two circles of three, seen at four times from all sorts of bearings."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        count = PEOPLE * TIMES
        self.labelled = Features(
            rng.normal(size=(40, BODY)), rng.normal(size=(40, HEAD)), Anatomy.unknown(40)
        )
        self.labels = rng.uniform(0, 360, (2, 40))
        self.scene = Features(
            rng.normal(size=(count, BODY)), rng.normal(size=(count, HEAD)), Anatomy.unknown(count)
        )
        self.weights = rng.uniform(0.5, 2, count)
        self.walkers, self.headings = rng.normal(size=(count, BODY)), rng.uniform(0, 360, count)
        self.graph = rng.integers(count, size=(count, 2))
        spots = 0.6 * directions.to_vectors(np.arange(PEOPLE) * 120.0) + np.repeat(
            [[0, 0], [3, 0]], 3, 0
        )
        self.positions = np.tile(spots, (TIMES, 1)) + rng.normal(0, 0.05, (count, 2))
        cos, sin = directions.to_vectors(rng.uniform(0, 360, count)).T
        self.to_floor = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        pairs = np.transpose(np.triu_indices(PEOPLE, 1))
        in_time = np.arange(count - PEOPLE)[:, None] + (0, PEOPLE)
        self.edges = np.vstack([*(pairs + PEOPLE * t for t in range(TIMES)), in_time])
        self.edge_weights = rng.uniform(0, 0.01, len(self.edges))
        unadapted = fit_regressor(LabelledSums.from_samples(self.labelled.body, self.labels[0]))
        sureness = ((self.scene.body @ unadapted.T @ TO_FACING.T) ** 2).sum(1)
        self.roughness = max((1 - np.average(sureness, weights=self.weights)) ** 2, 0.15)
        # Sure features wait for more of the members.
        self.member_shares = self.weights / (
            self.weights.sum() + HALF_WEIGHT_S / self.roughness**1.5
        )
        self.start = Point(
            rng.normal(size=(COUNT, BODY)), rng.normal(size=(COUNT, HEAD)), self.positions
        )

    def vote(self, body):
        facing = self.scene.body @ body.T @ TO_FACING.T
        return self.positions + STRIDE_M * np.einsum("nij,nj->ni", self.to_floor, facing)

    def objective(self, point):
        total, scene, weights = 0.0, self.scene, self.weights
        for theta, labelled, labels, unlabelled in (
            (point.body, self.labelled.body, self.labels[0], scene.body),
            (point.head, self.labelled.head, self.labels[1], scene.head),
        ):
            steps = unlabelled[self.graph[:, 0]] - unlabelled[self.graph[:, 1]]
            total += measure(labelled @ theta.T - directions.encode(labels)).mean()
            total += SETTINGS.ridge * (theta**2).sum()
            total += SETTINGS.manifold * weighted_mean(measure(steps @ theta.T), weights)
        walking = measure(self.walkers @ point.body.T - directions.encode(self.headings))
        coupling = measure(scene.body @ point.body.T - scene.head @ point.head.T)
        formation = ((point.centres - self.vote(point.body)) ** 2).sum(1)
        gaps = point.centres[self.edges[:, 0]] - point.centres[self.edges[:, 1]]
        return (
            total
            + self.roughness * SETTINGS.walking * weighted_mean(walking, weights)
            + SETTINGS.coupling * weighted_mean(coupling, weights)
            + self.roughness * SETTINGS.formation * formation @ self.member_shares
            + self.edge_weights @ np.linalg.norm(gaps, axis=1)
        )

    def to_problem(self, centres):
        sums, scene = SceneSums.empty(BODY, HEAD), self.scene
        sums.add_people(scene, self.weights)
        sums.add_walkers(self.walkers, self.headings, self.weights)
        offsets = np.einsum("nji,nj->ni", self.to_floor, centres - self.positions)
        sums.add_members(scene.body, offsets, self.weights)
        for edges, rows in (sums.body_edges, scene.body), (sums.head_edges, scene.head):
            steps = rows[self.graph[:, 0]] - rows[self.graph[:, 1]]
            edges.add(steps, steps, self.weights)
        body = LabelledSums.from_samples(self.labelled.body, self.labels[0])
        head = LabelledSums.from_samples(self.labelled.head, self.labels[1])
        return sums.to_problem(body, head, SETTINGS)

    def step(self, point, block):
        if block == "centres":
            weights = self.roughness * SETTINGS.formation * self.member_shares
            value = fuse_centres(
                self.vote(point.body), weights, self.edges, self.edge_weights, 1e-9
            )
        else:
            updates = Updates(self.to_problem(point.centres))
            value = (
                updates.solve_body(point.head)
                if block == "body"
                else updates.solve_head(point.body)
            )
        return replace(point, **{block: value})

    def gradient(self, point, block):
        value = getattr(point, block)
        nudges = 1e-4 * np.eye(value.size).reshape(-1, *value.shape)
        ends = [
            [self.objective(replace(point, **{block: value + sign * nudge})) for nudge in nudges]
            for sign in (1, -1)
        ]
        return np.subtract(*ends) / 2e-4


@pytest.fixture(params=range(3))
def batch(request):
    return Batch(request.param)


def test_the_fast_update_equals_the_literal_kronecker_one(batch):
    problem = batch.to_problem(batch.vote(batch.start.body))
    start = Regressors(batch.start.body, batch.start.head)
    fast = Updates(problem).alternate(start)
    literal = Updates(problem, LiteralKroneckerSystem).alternate(start)
    np.testing.assert_allclose(fast.body, literal.body, atol=1e-12)
    np.testing.assert_allclose(fast.head, literal.head, atol=1e-12)


@pytest.mark.parametrize("block", ["head", "body"])
def test_the_gradient_is_zero_at_each_update(batch, block):
    before = batch.step(batch.start, "centres")
    assert np.abs(batch.gradient(before, block)).max() > 1
    assert np.abs(batch.gradient(batch.step(before, block), block)).max() < 1e-7


def test_no_nudge_improves_the_centres(batch):
    """The fusion term has no gradient where centres coincide, so try every way downhill."""
    best = batch.step(batch.start, "centres")
    nudges = np.random.default_rng(0).normal(0, 1e-4, (200, *best.centres.shape))
    nudged = [batch.objective(replace(best, centres=best.centres + nudge)) for nudge in nudges]
    assert min(nudged) > batch.objective(best) - 1e-10


def test_the_objective_never_rises(batch):
    point, values = batch.start, [batch.objective(batch.start)]
    for block in ["head", "body", "centres"] * 12:
        point = batch.step(point, block)
        values.append(batch.objective(point))
    assert np.diff(values).max() < 1e-8
    assert values[-1] < values[0] / 10
