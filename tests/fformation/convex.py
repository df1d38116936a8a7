"""Convex clustering of votes on any graph, by ADMM: a reference for the centres and the solver."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

MAX_STEPS = 20_000  # a guard; a tick takes tens
OVER_RELAXATION = 1.7  # in the range that Boyd et al. 2011 advise
STEPS_PER_CHECK = 5  # a check costs about as much as a step


def fuse_centres(
    votes: np.ndarray,
    vote_weights: np.ndarray,
    edges: np.ndarray,
    edge_weights: np.ndarray,
    tolerance: float = 1e-6,
) -> np.ndarray:
    """The centres c (n, 2) that minimise Σₙ wₙ ‖cₙ − zₙ‖² + Σₑ wₑ ‖cᵢ − cⱼ‖.

    `votes` are z (n, 2), `vote_weights` are positive, and `edges` (e, 2) are rows of `votes`.
    It stops when no edge's residual is above `tolerance`, in the votes' unit.
    """
    if not len(edges):
        return votes.astype(np.float64)
    penalty = 2 * np.mean(vote_weights)
    difference = sparse.csr_array(
        (np.tile([1.0, -1.0], len(edges)), edges.ravel(), 2 * np.arange(len(edges) + 1)),
        shape=(len(edges), len(votes)),
    )
    gather = (penalty * difference.T).tocsr()
    system = splu(
        (sparse.diags_array(2.0 * vote_weights) + gather @ difference).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
    )
    # Solving for each centre's shift from its vote keeps far-off coordinates exact.
    vote_gaps = difference @ votes
    reach = edge_weights / penalty
    split, dual = vote_gaps, np.zeros_like(vote_gaps, np.float64)
    for step in range(1, MAX_STEPS + 1):
        shifts = system.solve(gather @ (split - dual - vote_gaps))
        gaps = vote_gaps + difference @ shifts
        target = split + OVER_RELAXATION * (gaps - split) + dual
        dual = target * np.minimum(1, reach / (_length(target) + 1e-300))[:, None]
        previous, split = split, target - dual
        if step % STEPS_PER_CHECK == 0:
            residual = max(_length(gaps - split).max(), _length(split - previous).max())
            if residual <= tolerance:
                break
    return votes + shifts


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[:, 0] ** 2 + vectors[:, 1] ** 2)
