"""Fits the networks."""

import warnings

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fformation.grouping.affinity import SUREST_ODDS, Affinity, Layers, describe_company, judge
from training.affinity.examples import LabelledPairs

# Larger and less decayed networks did better on the parties they saw, and worse on one left out.
HIDDEN = (64, 32)
DECAY = 0.1
NETWORKS = 3  # one alone is erratic in rare arrangements
LEARNING_RATES = [6e-3, 3e-3, 1e-3, 2e-4]
DRAWS_PER_RATE = 450_000


def fit_affinity(
    examples: LabelledPairs, weights: np.ndarray, styles: np.ndarray, seed: int = 0
) -> Affinity:
    """`weights` says how often each pair is drawn.

    `styles` (pairs, k) are inputs for training only, and the result takes them to be zero.
    """
    cues = examples.cues.reshape(-1, examples.cues.shape[2])
    together, styles = np.tile(examples.together, 2), np.tile(styles, (2, 1))
    rng, weights = np.random.default_rng(seed), np.tile(weights, 2)

    def fit_round(inputs: np.ndarray, rows: np.ndarray | slice) -> Layers:
        return _fit_networks(inputs, styles[rows], together[rows], weights[rows], rng)

    alone = fit_round(cues, slice(None))
    odds = np.concatenate(
        [judge(alone, np.vstack(part)) for part in np.array_split(examples.cues, 200, axis=1)]
    )
    company = describe_company(odds, examples.pairs, examples.positions, examples.facing)
    rows = np.tile(np.abs(odds) < SUREST_ODDS, 2)
    return Affinity(alone, fit_round(np.hstack([cues[rows], company[rows]]), rows))


def _fit_networks(
    cues: np.ndarray, styles: np.ndarray, together: np.ndarray, weights: np.ndarray, rng: Generator
) -> Layers:
    def draw(count: int) -> np.ndarray:
        times = rng.multinomial(count, weights / weights.sum())
        return rng.permutation(np.repeat(np.arange(len(cues)), times))

    sample = cues[draw(50_000)]
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 0.02
    inputs = np.hstack([cues, styles])
    inputs[:, : len(mean)] -= mean
    inputs[:, : len(mean)] /= scale

    def fit_one() -> list[np.ndarray]:
        network = MLPClassifier(
            HIDDEN,
            alpha=DECAY,
            batch_size=512,
            max_iter=1,
            shuffle=False,
            warm_start=True,
            random_state=rng.integers(2**32),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for rate in LEARNING_RATES:
                rows = draw(DRAWS_PER_RATE)
                network.set_params(learning_rate_init=rate).fit(inputs[rows], together[rows])
        return [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]

    first, *rest = map(np.stack, zip(*(fit_one() for _ in range(NETWORKS)), strict=True))
    # The first layer takes over the scaling of its inputs.
    slopes = first[:, : len(mean)] / scale[:, None]
    first = np.concatenate([slopes, first[:, -1:] - mean[None] @ slopes], axis=1)
    # Weights that decayed to next to nothing would be slow to multiply.
    return [np.where(np.abs(layer) < 1e-8, 0, layer).astype(np.float32) for layer in [first, *rest]]
