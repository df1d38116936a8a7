"""3-mode SVD against PCA and the network on Pointing'04, with badly placed crops."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.linalg import eigh

from fformation import directions
from fformation.orientation import multilinear
from fformation.orientation.multilinear import (
    DAMPING,
    NEIGHBOURS,
    PATCH_PX,
    RANK,
    ThreeModeSvd,
    blend,
    compute_distances,
    crop,
)
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor
from training.orientation.stills import FIRST_TEST_HEAD, read_rows

SIDES = (12, 24, 48)
WHOLE = np.array([[0.0, 0.0, PATCH_PX, PATCH_PX]])


class Heads:
    """Every picture as a patch to train on, and as one whose window is off by up to 15%."""

    def __init__(self, data: Path) -> None:
        rows, self.pictures = zip(
            *read_rows(data / "orientation/pointing04/labels.csv"), strict=True
        )
        self.labels = pd.DataFrame(rows)
        self.view_deg = self.labels.head_view_deg.to_numpy(float)
        reach = multilinear.LARGEST_SHIFT * multilinear.CROP_SHARE * PATCH_PX
        moves = np.random.default_rng(0).uniform(-reach, reach, (len(rows), 1, 2))
        self.windows = WHOLE + np.pad(moves, [(0, 0), (0, 0), (0, 2)])
        cut = multilinear.cut_patches
        self.exact = np.concatenate([cut(picture, WHOLE) for picture in self.pictures])
        self.shifted = np.concatenate(list(map(cut, self.pictures, self.windows)))

    def choose(self, condition: str) -> np.ndarray:
        return self.labels.query(condition).index.to_numpy()

    def score(self, found_deg: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return directions.compute_error(found_deg, self.view_deg[rows])


def estimate_as_published(model: ThreeModeSvd, patches: np.ndarray) -> np.ndarray:
    """Undamped, and from the one shift whose coefficients lie nearest to an example's."""
    undamped = (1 + DAMPING) * model.grams - DAMPING * np.eye(RANK, dtype="f4")
    plain = replace(model, projections=np.linalg.solve(undamped, model.grams) @ model.projections)
    best = [
        candidates[compute_distances(candidates, model.coefficients).min(1).argmin()]
        for candidates in plain.project(patches)
    ]
    return look_up(np.array(best), model.coefficients, model.view_deg, NEIGHBOURS)


def look_up(rows: np.ndarray, examples: np.ndarray, view_deg: np.ndarray, count: int) -> np.ndarray:
    facing = []
    for chunk in np.array_split(rows, len(rows) // 100 + 1):
        nearest = compute_distances(chunk, examples).argpartition(count)[:, :count]
        facing += map(blend, chunk, examples[nearest], view_deg[nearest])
    return directions.to_degrees(np.array(facing))


def fit_pca(layers: partial[Iterator[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The principal axes of all crops in the layers, and every crop's coefficients."""
    scatter, total, count = 0, 0, 0
    for layer in layers():
        scatter, total, count = scatter + layer.T @ layer, total + layer.sum(0), count + len(layer)
    size = len(total)
    axes = eigh(scatter - np.outer(total, total) / count, subset_by_index=(size - RANK, size - 1))[
        1
    ]
    return axes, np.concatenate([layer @ axes for layer in layers()])


def compare(heads: Heads, train: np.ndarray, test: np.ndarray, side: int) -> dict[str, np.ndarray]:
    """Each method's errors. All have the same pixels, number of components and blending."""
    patches, view_deg = multilinear.add_mirrored(heads.exact[train], heads.view_deg[train])
    model = ThreeModeSvd.fit(patches, view_deg, side)
    rows = crop(heads.shifted[test], side)
    found = {
        "3-mode SVD": model.estimate(heads.shifted[test])[0],
        "as published": estimate_as_published(model, heads.shifted[test]),
    }
    axes, examples = fit_pca(partial(iter, [crop(patches, side)]))
    found["PCA"] = look_up(rows @ axes, examples, view_deg, NEIGHBOURS)
    axes, examples = fit_pca(partial(multilinear.recut, patches, side))
    repeated_deg = np.tile(view_deg, len(multilinear.SHIFTS))
    # The second blends as many examples as the SVD does over its best shifts.
    for count in NEIGHBOURS, NEIGHBOURS * multilinear.BEST_SHIFTS:
        found[f"PCA, shifted, {count} nearest"] = look_up(
            rows @ axes, examples, repeated_deg, count
        )
    return {name: heads.score(degrees, test) for name, degrees in found.items()}


def score_network(heads: Heads, rows: np.ndarray, side: int) -> float:
    """With the same shifts and pixels per head, though its own window is wider than the crop."""
    network, size = NetworkFeatures(threads=1), round(side / multilinear.CROP_SHARE)
    features = [
        network.describe_heads(
            cv2.resize(heads.pictures[row], (size, size), interpolation=cv2.INTER_AREA),
            heads.windows[row] * size / PATCH_PX,
        )[0]
        for row in rows
    ]
    scores = np.array(features) @ fit_regressor(network.head_sums).T
    return heads.score(directions.decode(scores), rows).mean()


def compare_per_person(heads: Heads, side: int) -> pd.Series:
    """A model for each of the people that played no part in choosing the settings."""
    errors = []
    for person in heads.labels.person.unique():
        if person >= FIRST_TEST_HEAD:
            train, test = (heads.choose(f"person == {person} and series == {n}") for n in (1, 2))
            errors.append(pd.DataFrame(compare(heads, train, test, side)))
    return pd.concat(errors).mean()


def measure(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    heads = Heads(data)
    train = heads.choose(f"person < {FIRST_TEST_HEAD} and series == 1")
    seen = heads.choose(f"person < {FIRST_TEST_HEAD} and series == 2")
    unseen = heads.choose(f"person >= {FIRST_TEST_HEAD}")
    rows = {}
    for side in SIDES:
        errors = pd.DataFrame(compare(heads, train, np.r_[seen, unseen], side))
        rows["Own model", side] = compare_per_person(heads, side)
        rows["Series 2", side] = errors[: len(seen)].mean()
        rows["Unseen people", side] = errors[len(seen) :].mean()
        rows["Unseen people", side]["Network"] = score_network(heads, unseen, side)
    table = pd.DataFrame({f"{name}, {side} px": rows[name, side] for name, side in sorted(rows)})
    yield "Head direction: mean error in degrees", table.T[rows["Unseen people", side].index]
