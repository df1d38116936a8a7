"""Fits the HOG baseline on the network's data. `python -m training.orientation.hog WORK FOLDER`"""

import hashlib
import sys
from pathlib import Path

import numpy as np

from fformation.features import LabelledSums
from fformation.orientation import crops
from fformation.orientation.hog import compute_hog, project
from fformation.orientation.sums import save_sums
from training.orientation.augment import Augmenter
from training.orientation.render import gather

SEED = 2
CROPS, ROOMS = 24_000, 300
COMPONENTS = {"body": 128, "head": 96}


def fit_pca(descriptors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and leading axes as they are stored, scaled to a mean variance of one."""
    variances, axes = np.linalg.eigh(np.cov(descriptors.T, dtype=np.float32))
    leading = axes[:, ::-1][:, :count] / np.sqrt(variances[-count:].mean())
    return descriptors.mean(0).astype(np.float16), leading.astype(np.float16)


def main(work: Path, folder: Path) -> None:
    augmenter = Augmenter(gather(work, ROOMS)[0], SEED, crops.BODY)
    arrays, sums = {}, []
    for part, count in COMPONENTS.items():
        pictures, degrees = augmenter.draw_directed(part, CROPS)
        descriptors = np.concatenate([compute_hog(some) for some in np.array_split(pictures, 500)])
        mean, axes = fit_pca(descriptors, count)
        arrays |= {f"{part}_mean": mean, f"{part}_axes": axes}
        sums.append(LabelledSums.from_samples(project(descriptors, mean, axes), degrees))
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / "hog.npz", **arrays)
    checksum = hashlib.sha256((folder / "hog.npz").read_bytes()).hexdigest()
    save_sums(folder / "hog_sums.npz", checksum, *sums)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
