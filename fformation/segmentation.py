"""Bellman's optimal split of a path into pieces of constant velocity.

A split costs each piece's weighted squared distance from its least-squares line in time, plus a
penalty for each piece.
"""

import numpy as np

# Pruning removes nothing during a long stop, so a pass joins at most this many parts into one.
MOST_PARTS = 256
# Ends whose costs are computed at once.
_BLOCK = 64


def segment(
    times: np.ndarray, points: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    """The edges of the cheapest split: piece k is `points[edges[k] : edges[k + 1]]`.

    `times` rise and `points` is (n, dimensions). The split is the optimum whenever that has no
    piece of over MOST_PARTS points. Longer pieces are joined from shorter ones in further passes.
    """
    edges = np.arange(len(times) + 1)
    while True:
        kept = _choose_edges(times, points, weights, penalty, edges)
        if len(edges) <= MOST_PARTS + 1 or len(kept) == len(edges):
            return kept
        edges = kept


def fit_line(
    times: np.ndarray, points: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The least-squares line as its mean time, its point at that time, and its velocity."""
    shares = weights / weights.sum()
    time, centre = shares @ times, shares @ points
    spread = shares @ (times - time) ** 2
    return time, centre, (shares * (times - time)) @ (points - centre) / max(spread, 1e-12)


def _choose_edges(
    times: np.ndarray, points: np.ndarray, weights: np.ndarray, penalty: float, edges: np.ndarray
) -> np.ndarray:
    """The cheapest split that uses only some of `edges`."""
    best = np.zeros(len(edges))  # the cost of everything before each edge
    previous = np.zeros(len(edges), int)
    first = 0  # the earliest edge that may still begin the last piece
    for block in range(1, len(edges), _BLOCK):
        stop = min(block + _BLOCK, len(edges))
        rows = slice(edges[first], edges[stop - 1])
        sums = _accumulate(times[rows], points[rows], weights[rows])
        sums = sums[:, edges[first:stop] - edges[first]]
        errors = _compute_errors(sums[:, None, :], sums[:, block - first :, None])
        for end, error in enumerate(errors, block):
            start = max(first, end - MOST_PARTS)
            costs = best[start:end] + error[start - first : end - first]
            cheapest = costs.argmin()
            best[end], previous[end] = costs[cheapest] + penalty, start + cheapest
        # Splitting never adds error, so a start that trails by a whole penalty never catches up.
        first = start + int(np.argmax(costs <= best[end]))
    chain = [len(edges) - 1]
    while chain[-1]:
        chain.append(previous[chain[-1]])
    return edges[chain[::-1]]


def _accumulate(times: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted prefix sums of 1, t, t², |p|², p and tp, from a near origin to keep precision."""
    t, p = times - times[0], (points - points[0]).T
    terms = weights * np.vstack([np.ones_like(t), t, t * t, (p * p).sum(0), p, t * p])
    return np.hstack([np.zeros((len(terms), 1)), terms.cumsum(1)])


def _compute_errors(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The squared error of the best line through the points between two prefix sums."""
    weight, t, tt, pp, *rest = after - before
    per_weight = 1 / np.maximum(weight, 1e-12)
    mean_t = t * per_weight
    # The small terms outweigh rounding, and let a single point have a level line.
    per_spread = 1 / (abs(tt - t * mean_t) + 1e-14 * after[2] + 1e-18)
    for p, tp in zip(rest[: len(rest) // 2], rest[len(rest) // 2 :], strict=True):
        pp -= p * p * per_weight + (tp - p * mean_t) ** 2 * per_spread
    return pp
