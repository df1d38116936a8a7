"""Fits the two networks."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fformation.grouping.affinity import Affinity, Layers, describe_company, judge
from training.affinity.examples import Examples

# Small and strongly decayed: there are few recordings, and each was labelled in its own way.
HIDDEN = (32,)
DECAY = 1.2
LEARNING_RATES = [1e-2, 4e-3, 1e-3, 2e-4]
DRAWS_PER_RATE = 200_000


def fit_affinity(examples: Examples, weights: np.ndarray, styles: np.ndarray) -> Affinity:
    """`weights` says how often each pair is drawn.

    `styles` (pairs, k) are inputs for training only, and the result takes them to be zero.
    """
    cues, together = np.concatenate(examples.cues), np.tile(examples.together, 2)
    styles = np.tile(styles, (2, 1))
    draws = np.random.default_rng(0).choice(
        len(cues), (len(LEARNING_RATES), DRAWS_PER_RATE), p=np.tile(weights / weights.sum() / 2, 2)
    )
    alone = _fit_network(cues, styles, together, draws)
    chances = judge(alone, cues)
    company = describe_company(chances, examples.pairs, examples.positions, examples.facing)
    return Affinity(alone, _fit_network(np.hstack([cues, company]), styles, together, draws))


def _fit_network(
    cues: np.ndarray, styles: np.ndarray, together: np.ndarray, draws: np.ndarray
) -> Layers:
    mean, scale = cues[draws[0]].mean(axis=0), cues[draws[0]].std(axis=0)
    network = MLPClassifier(
        HIDDEN,
        alpha=DECAY,
        batch_size=512,
        max_iter=1,
        shuffle=False,
        warm_start=True,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, rows in zip(LEARNING_RATES, draws, strict=True):
            network.set_params(learning_rate_init=rate)
            network.fit(np.hstack([(cues[rows] - mean) / scale, styles[rows]]), together[rows])
    layers = [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]
    layers[0] = np.vstack([layers[0][: len(mean)], layers[0][-1]])
    # The first layer takes over the scaling of its inputs.
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    # Weights that decayed to next to nothing would be slow to multiply.
    return [np.where(np.abs(layer) < 1e-8, 0, layer).astype(np.float32) for layer in layers]
