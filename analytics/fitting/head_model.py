"""Fits the 3-mode SVD head model to a user's labelled pictures (docs/supporting-methods.md)."""

from collections.abc import Iterable
from itertools import compress
from pathlib import Path

import numpy as np

from analytics.errors import InputError
from analytics.fitting.refit import check_convention
from analytics.importers.tables import Table
from analytics.store.files import write_atomically
from fformation import directions
from fformation.model_files import save_model
from fformation.orientation.head_model import fit_head_model
from fformation.orientation.hog import HogFeatures
from fformation.orientation.multilinear import cut_patches
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import fit_regressor

# The fit's time grows with the square of their number.
MOST_LABELS = 2000
FOLDS = 3
WIDEST_GAP_DEG = 90


def train_head_model(
    table: Table,
    pictures: Iterable[tuple[np.ndarray, np.ndarray]],
    extractor: NetworkFeatures | HogFeatures,
    heads_only: bool,
    out: Path,
) -> str:
    """Writes the model and returns a summary. `pictures` has an image and a box for each row."""
    known = _find_labelled(table)
    view_deg = table["head_view_deg"][known]
    patches, features = [], []
    for image, box in compress(pictures, known):
        window = box[None] if heads_only else extractor.locate_heads(image, box[None])
        patches.append(cut_patches(image, window)[0])
        features.append(extractor.describe_heads(image, window)[0])
    shipped_deg = directions.decode(np.array(features) @ fit_regressor(extractor.head_sums).T)
    check_convention(shipped_deg, view_deg, "head_view_deg")

    people = np.unique(table["person"][known] if "person" in table else [], return_inverse=True)
    by_person = len(people[0]) >= FOLDS
    folds = (people[1] if by_person else np.arange(len(view_deg))) % FOLDS
    model = fit_head_model(np.array(patches), view_deg, folds)
    out.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(out) as file:
        save_model(model, file)
    return (
        f"Head: {len(view_deg)} labels, mean error "
        f"{directions.compute_error(model.held_out_deg, model.view_deg).mean():.1f} degrees on "
        f"shifted crops of held-out {'people' if by_person else 'rows'}. The shipped features "
        f"have {directions.compute_error(shipped_deg, view_deg).mean():.1f} on unshifted ones."
        + _describe_gap(model.view_deg)
    )


def _find_labelled(table: Table) -> np.ndarray:
    if "head_view_deg" not in table:
        raise InputError(f"{table.path} has no column head_view_deg, which --method svd needs.")
    known = np.isfinite(table["head_view_deg"])
    if known.sum() > MOST_LABELS:
        raise InputError(
            f"{table.path} has {known.sum():,} head angles; --method svd takes {MOST_LABELS:,} "
            "at most, so leave some out."
        )
    return known


def _describe_gap(view_deg: np.ndarray) -> str:
    angles = np.sort(directions.wrap(view_deg))
    gaps = np.diff(angles, append=angles[0] + 360)
    if gaps.max() <= WIDEST_GAP_DEG:
        return ""
    start = angles[gaps.argmax()]
    return (
        f"\nNo picture faces between {start:.0f} and {(start + gaps.max()) % 360:.0f} degrees, "
        "so heads that do cannot be read."
    )
