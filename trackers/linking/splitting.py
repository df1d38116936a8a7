"""Cutting a track wherever it may have changed person. Linking joins again what was one."""

import numpy as np

from trackers.linking.metric import Embeddings

# In glimpses' worth of squared distance. Lower finds shorter swaps, and leaves more to link.
CUT_COST = 2.5
CLEAR_CUT_COST = 12.0  # where the person was in plain view and touched nobody
LONGEST_PIECE = 300  # glimpses; it bounds the search, and costs a cut that linking undoes


def find_cuts(track: Embeddings, is_confusable: np.ndarray, scatter: float) -> list[int]:
    """The first glimpse of each piece, in the split with the least error and cost of cuts."""
    weights = track.weights.astype(float)
    sums, totals = (
        np.cumsum(np.concatenate([np.zeros_like(values[:1]), values]), axis=0)
        for values in (weights[..., None] * track.points, weights)
    )
    could_swap = is_confusable | np.roll(is_confusable, 1)
    costs = np.where(could_swap, CUT_COST, CLEAR_CUT_COST) * scatter * weights.shape[1]
    costs[0] = 0
    best, previous = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        starts = np.arange(max(end - LONGEST_PIECE, 0), end)
        # A piece's squared error is a constant, less this.
        fit = (
            ((sums[end] - sums[starts]) ** 2).sum(2) / (totals[end] - totals[starts] + 1e-6)
        ).sum(1)
        options = best[starts] + costs[starts] - fit
        best[end], previous[end] = options.min(), starts[options.argmin()]
    cuts = [int(previous[-1])]
    while cuts[-1]:
        cuts.append(int(previous[cuts[-1]]))
    return cuts[::-1]
