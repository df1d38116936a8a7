"""Which box belongs to which track. Evidence is in log odds against the box being someone else."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from trackers.tracking import motion

TAIL = 5.0  # degrees of freedom of Student's t: people swerve and boxes jump
STRANGER = -3.0  # log density of a stranger's four edges, in body heights
COVERED_EDGE_NOISE = 0.06  # body heights


def compute_edge_noise(edge_cover: np.ndarray) -> np.ndarray:
    return motion.EDGE_NOISE + COVERED_EDGE_NOISE * edge_cover


def weigh_boxes(
    means: np.ndarray, covariances: np.ndarray, edge_noise: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """The evidence that each track (rows) is in each box (columns), from its place and size."""
    heights = means[:, 3, None, None]
    spread = motion.EDGES_OF_STATE @ covariances @ motion.EDGES_OF_STATE.T / heights**2
    spread += edge_noise[:, :, None] ** 2 * np.eye(4)
    errors = (motion.to_edges(boxes) - (means @ motion.EDGES_OF_STATE.T)[:, None]) / heights
    return compute_log_density(errors, spread) - STRANGER


def compute_log_density(errors: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Student's t for errors (tracks, boxes, d), scaled to match a Gaussian at its peak."""
    dimensions = errors.shape[-1]
    distances = (errors @ np.linalg.inv(spread) * errors).sum(-1)
    peak = -np.linalg.slogdet(2 * np.pi * spread)[1] / 2
    return peak[:, None] - (TAIL + dimensions) / 2 * np.log1p(distances / TAIL)


def assign(evidence: np.ndarray) -> list[tuple[int, int]]:
    """The pairs (row, column), each with positive evidence, that have most of it in total."""
    rows, columns = linear_sum_assignment(evidence.clip(0), maximize=True)
    good = evidence[rows, columns] > 0
    return list(zip(rows[good].tolist(), columns[good].tolist(), strict=True))
