"""Head features from a 3-mode SVD that was fitted to the user's own pictures."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fformation import directions
from fformation.features import Conversion, Features, LabelledSums
from fformation.model_files import load_model
from fformation.orientation.hog import HogFeatures
from fformation.orientation.multilinear import (
    CROP_SHARE,
    LARGEST_SHIFT,
    PATCH_PX,
    ThreeModeSvd,
    add_mirrored,
    cut_patches,
)
from fformation.orientation.network import NetworkFeatures

# A head whose misfit is this much above the usual says nothing.
STRANGE_MISFIT = 0.3


@dataclass(frozen=True)
class HeadModel(ThreeModeSvd):
    # What a fit without each example made of it, badly cropped. From this the solver learns how
    # far to trust the estimates.
    held_out_deg: np.ndarray
    held_out_misfits: np.ndarray

    def describe(self, view_deg: np.ndarray, misfits: np.ndarray) -> np.ndarray:
        """Each estimate's code and the constant, faded for a head that is unlike the examples.

        All of it fades to zero, since the solver grows sure of even a faint guess that repeats.
        """
        excess = misfits[:, None] - np.percentile(self.held_out_misfits, 75)
        features = np.column_stack([directions.encode(view_deg), np.ones(len(view_deg))])
        return (features * (1 - excess / STRANGE_MISFIT).clip(0, 1)).astype(np.float32)


def fit_head_model(patches: np.ndarray, view_deg: np.ndarray, folds: np.ndarray) -> HeadModel:
    """Fits to the patches and their mirror images. Each fold is held out in turn."""
    patches, view_deg = add_mirrored(patches, view_deg)
    folds = np.tile(folds, 2)
    reach = int(LARGEST_SHIFT * CROP_SHARE * PATCH_PX)
    moves = np.random.default_rng(0).integers(-reach, reach + 1, (len(patches), 2))
    found_deg, misfits = np.zeros((2, len(patches)))
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        model = ThreeModeSvd.fit(patches[folds != fold], view_deg[folds != fold])
        # What wraps round stays outside the crop.
        moved = np.array([np.roll(patches[row], moves[row], (0, 1)) for row in rows])
        found_deg[rows], misfits[rows] = model.estimate(moved)
    model = ThreeModeSvd.fit(patches, view_deg)
    return HeadModel(**vars(model), held_out_deg=found_deg, held_out_misfits=misfits)


class MultilinearHeads:
    """Another extractor describes the bodies and finds the heads; the model describes the heads."""

    def __init__(self, path: Path, bodies: NetworkFeatures | HogFeatures) -> None:
        self._model = model = load_model(HeadModel, path, "fformation train --method svd")
        self._bodies = bodies
        self.body_sums = bodies.body_sums
        self.head_sums = LabelledSums.from_samples(
            model.describe(model.held_out_deg, model.held_out_misfits), model.view_deg
        )

        def join(checksum: str) -> str:
            return hashlib.sha256(checksum.encode() + path.read_bytes()).hexdigest()

        self.checksum, same = join(bodies.checksum), Conversion.identity(len(self.head_sums.gram))
        self.conversions = {
            join(checksum): (body, same) for checksum, (body, _) in bodies.conversions.items()
        }

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        """`image` is RGB uint8; `boxes` are (left, top, width, height) and may leave it."""
        patches = cut_patches(image, self._bodies.locate_heads(image, boxes))
        heads = self._model.describe(*self._model.estimate(patches))
        return replace(self._bodies.extract(image, boxes), head=heads)
