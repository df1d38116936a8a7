"""Closed-form updates of the head and body regressors.

The data enter only through sums. Regressors are (directions, features) matrices.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fformation.directions import ANGLES, COUNT, METRIC, TO_FACING

# D: from a person to the centre of the space they share.
STRIDE_M = 0.6


@dataclass(frozen=True)
class Problem:
    """The objective as a function of the regressors, with each λ already multiplied in."""

    body_scatter: np.ndarray  # S_B
    head_scatter: np.ndarray  # S_H
    body_targets: np.ndarray  # Y X̂ᵀ
    head_targets: np.ndarray
    cross: np.ndarray  # λ_C X_H X_Bᵀ
    member_scatter: np.ndarray  # λ_F X_B X_Bᵀ, over members of formations
    member_offsets: np.ndarray  # λ_F (C − P) X_Bᵀ, each offset in its person's viewing frame
    ridge: float  # λ_R


@dataclass(frozen=True)
class Regressors:
    body: np.ndarray
    head: np.ndarray


def _list_harmonics() -> list[np.ndarray]:
    """The real Fourier basis as orthonormal rows, one block per harmonic.

    It diagonalises both M and AᵀA, and the rows of a block share their eigenvalues.
    """
    waves = [np.stack([np.cos(k * ANGLES), np.sin(k * ANGLES)]) for k in range(COUNT // 2 + 1)]
    waves[0], waves[-1] = waves[0][:1], waves[-1][:1]
    return [wave / np.linalg.norm(wave, axis=1, keepdims=True) for wave in waves]


_HARMONICS = _list_harmonics()


class KroneckerSystem:
    """(S ⊗ M + P ⊗ AᵀA + λ I) vec(Θ) = vec(right side), as one d×d system per harmonic."""

    def __init__(self, scatter: np.ndarray, pull: np.ndarray | float, ridge: float) -> None:
        self._factors = []
        for harmonic in _HARMONICS:
            wave = harmonic[0]
            matrix = (wave @ METRIC @ wave) * scatter + np.sum((TO_FACING @ wave) ** 2) * pull
            self._factors.append(cho_factor(matrix + ridge * np.eye(len(scatter))))

    def solve(self, right_side: np.ndarray) -> np.ndarray:
        pairs = zip(_HARMONICS, self._factors, strict=True)
        return np.sum([q.T @ cho_solve(factor, (q @ right_side).T).T for q, factor in pairs], 0)


class LiteralKroneckerSystem(KroneckerSystem):
    """The reference: the same system with its Kd×Kd matrix written out."""

    def __init__(self, scatter: np.ndarray, pull: np.ndarray | float, ridge: float) -> None:
        self._matrix = (
            np.kron(scatter, METRIC)
            + np.kron(np.broadcast_to(pull, scatter.shape), TO_FACING.T @ TO_FACING)
            + ridge * np.eye(COUNT * len(scatter))
        )

    def solve(self, right_side: np.ndarray) -> np.ndarray:
        stacked = np.linalg.solve(self._matrix, right_side.ravel(order="F"))
        return stacked.reshape(right_side.shape, order="F")


class Updates:
    """Each block's exact minimiser given the other. Factorises once for any number of rounds."""

    def __init__(self, problem: Problem, system: type[KroneckerSystem] = KroneckerSystem) -> None:
        self._problem = problem
        self._head = system(problem.head_scatter, 0.0, problem.ridge)
        self._body = system(
            problem.body_scatter, STRIDE_M**2 * problem.member_scatter, problem.ridge
        )

    def solve_head(self, body: np.ndarray) -> np.ndarray:
        problem = self._problem
        return self._head.solve(METRIC @ (problem.head_targets + body @ problem.cross.T))

    def solve_body(self, head: np.ndarray) -> np.ndarray:
        problem = self._problem
        toward_centres = STRIDE_M * TO_FACING.T @ problem.member_offsets
        return self._body.solve(
            METRIC @ (problem.body_targets + head @ problem.cross) + toward_centres
        )

    def alternate(self, regressors: Regressors, rounds: int = 2) -> Regressors:
        for _ in range(rounds):
            head = self.solve_head(regressors.body)
            regressors = Regressors(self.solve_body(head), head)
        return regressors
