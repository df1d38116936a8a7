"""Fits the networks."""

import warnings

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fformation.grouping.affinity import Affinity, Layers, describe_company, judge
from training.affinity.examples import LabelledPairs

# Larger and less decayed networks did better on the parties they saw, and worse on one left out.
ROUNDS = 2
NETWORKS = 3
HIDDEN = (64, 32)
DECAY = 0.1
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
    rng, chances = np.random.default_rng(seed), np.tile(weights / weights.sum() / 2, 2)

    def fit_round(inputs: np.ndarray) -> Layers:
        networks = [_fit_network(inputs, styles, together, chances, rng) for _ in range(NETWORKS)]
        return [np.stack(layer) for layer in zip(*networks, strict=True)]

    rounds, inputs = [fit_round(cues)], cues
    while len(rounds) < ROUNDS:
        odds = judge(rounds[-1], inputs)
        company = describe_company(odds, examples.pairs, examples.positions, examples.facing)
        inputs = np.hstack([cues, company])
        rounds.append(fit_round(inputs))
    return Affinity(rounds)


def _fit_network(
    cues: np.ndarray, styles: np.ndarray, together: np.ndarray, chances: np.ndarray, rng: Generator
) -> Layers:
    shape = len(LEARNING_RATES), DRAWS_PER_RATE
    draws = rng.permutation(
        np.repeat(np.arange(len(cues)), rng.multinomial(np.prod(shape), chances))
    )
    draws = draws.reshape(shape)
    sample = cues[draws[0, :50_000]]
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 0.02
    inputs = np.hstack([(cues - mean) / scale, styles])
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
        for rate, rows in zip(LEARNING_RATES, draws, strict=True):
            network.set_params(learning_rate_init=rate)
            network.fit(inputs[rows], together[rows])
    layers = [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]
    layers[0] = np.vstack([layers[0][: len(mean)], layers[0][-1]])
    # The first layer takes over the scaling of its inputs.
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    # Weights that decayed to next to nothing would be slow to multiply.
    return [np.where(np.abs(layer) < 1e-8, 0, layer).astype(np.float32) for layer in layers]
