import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from fformation.grouping.centres import fuse_chains
from tests.fformation.convex import fuse_centres

PAIR = np.array([[0, 1]])


@pytest.mark.parametrize(
    ("pull", "expected"), [(0.0, [0, 1]), (0.4, [0.2, 0.8]), (1.5, [0.5, 0.5])]
)
def test_two_votes_close_in_by_half_the_pull_until_they_meet(pull, expected):
    centres = fuse_centres(np.array([[0.0, 3], [1, 3]]), np.ones(2), PAIR, np.array([pull]))
    np.testing.assert_allclose(centres, np.column_stack([expected, [3, 3]]), atol=1e-5)
    assert np.isclose(*centres[:, 0], atol=1e-3) == (len(set(expected)) == 1)


@given(st.integers(0, 10_000))
def test_a_general_optimiser_finds_nothing_lower(seed):
    rng = np.random.default_rng(seed)
    votes, weights = rng.normal(size=(6, 2)), rng.uniform(0.2, 3, 6)
    edges = np.column_stack(np.triu_indices(6, 1))[rng.permutation(15)[:8]]
    pulls = rng.uniform(0, 3, 8)

    def cost(flat, rounding=0.0):
        centres = flat.reshape(-1, 2)
        gaps = np.sqrt(((centres[edges[:, 0]] - centres[edges[:, 1]]) ** 2).sum(1) + rounding)
        return weights @ ((centres - votes) ** 2).sum(1) + pulls @ gaps

    rival = minimize(cost, votes.ravel(), args=(1e-7,)).x
    assert cost(fuse_centres(votes, weights, edges, pulls)) <= cost(rival) + 1e-4


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_chains_through_time_agree_with_the_general_solution(seed, length):
    rng = np.random.default_rng(seed)
    votes, pull = rng.normal(size=(length, 2)), rng.uniform(0, 3)
    edges = np.column_stack([np.arange(length - 1), np.arange(1, length)])
    expected = fuse_centres(votes, np.ones(length), edges, np.full(length - 1, pull))
    found = fuse_chains(votes @ [[1], [1j]], pull)
    np.testing.assert_allclose(found, expected @ [[1], [1j]], atol=0.02)
