"""Labelled sums on disk, tied to the features that they were made from."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from fformation.errors import DataError
from fformation.features import FeatureExtractor, LabelledSums

MODELS = Path(__file__).with_name("models")
RIDGE = 0.01


def fit_regressor(sums: LabelledSums) -> np.ndarray:
    """Θ (directions, d) from the labels alone, with no adaptation to a camera."""
    return np.linalg.solve(sums.gram + RIDGE * np.eye(len(sums.gram)), sums.targets.T).T


def save_sums(path: Path, checksum: str, body: LabelledSums, head: LabelledSums) -> None:
    arrays = {
        f"{part}_{name}": value
        for part, sums in {"body": body, "head": head}.items()
        for name, value in vars(sums).items()
    }
    with path.open("wb") as file:
        np.savez_compressed(file, checksum=checksum, **arrays)


def load_sums(path: Path, extractor: FeatureExtractor) -> tuple[LabelledSums, LabelledSums]:
    """The body's and the head's sums. Refuses those made for other features."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            checksum = str(arrays["checksum"])
            body, head = _read_part(arrays, "body"), _read_part(arrays, "head")
    except (KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"{path} does not hold labelled sums; make them with `fformation train`."
        ) from error
    if checksum != extractor.checksum:
        raise DataError(
            f"{path} was made for other features than the ones in use (another kind or version); "
            "make it again with `fformation train`."
        )
    return body, head


def _read_part(arrays: np.lib.npyio.NpzFile, part: str) -> LabelledSums:
    gram, targets, count = (arrays[f"{part}_{name}"] for name in ("gram", "targets", "count"))
    return LabelledSums(gram, targets, float(count))
