"""An extreme learning machine: one random hidden layer, and a ridge regression on its outputs."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fformation.gestures.selection import select_features

HIDDEN = 600  # units: more fit closer, and make a larger model
GAIN = 0.5  # the spread of a hidden unit's input
RIDGE = 0.5  # higher suits fewer pictures


@dataclass(frozen=True)
class Classifier:
    FORMAT: ClassVar[str] = "gestures 1"

    names: np.ndarray  # (classes,)
    columns: np.ndarray  # (k,): the selected features
    weights: np.ndarray  # (k, HIDDEN), with the features' scaling folded in
    biases: np.ndarray  # (HIDDEN,)
    readout: np.ndarray  # (HIDDEN, classes)

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, count: int) -> Self:
        """Selects `count` of the features. The same input always gives the same model."""
        names, classes = np.unique(labels, return_inverse=True)
        columns = select_features(features, classes, count)
        chosen = features[:, columns]
        random = np.random.default_rng(0)
        scales = GAIN / np.sqrt(count) / chosen.std(0).clip(1e-9)
        weights = random.normal(size=(count, HIDDEN)) * scales[:, None]
        biases = random.normal(size=HIDDEN) - chosen.mean(0) @ weights
        hidden = np.tanh(chosen @ weights + biases)
        targets = np.eye(len(names))[classes]
        readout = np.linalg.solve(hidden.T @ hidden + RIDGE * np.eye(HIDDEN), hidden.T @ targets)
        return cls(names, columns, weights, biases, readout)

    def classify(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's name, and its lead over the next best, from 0 to 1."""
        scores = np.tanh(features[:, self.columns] @ self.weights + self.biases) @ self.readout
        ranked = np.sort(scores, axis=1)
        return self.names[scores.argmax(1)], (ranked[:, -1] - ranked[:, -2]).clip(max=1)


def cross_validate(
    features: np.ndarray, labels: np.ndarray, folds: np.ndarray, count: int
) -> np.ndarray:
    """Whether each row is named rightly when selection and fit leave its fold out."""
    right = np.zeros(len(labels), bool)
    for fold in np.unique(folds):
        held_out = folds == fold
        classifier = Classifier.fit(features[~held_out], labels[~held_out], count)
        right[held_out] = classifier.classify(features[held_out])[0] == labels[held_out]
    return right
