"""Labelled sums on disk, tied to the features that they were made from."""

import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fformation.errors import DataError
from fformation.features import Conversion, FeatureExtractor, LabelledSums

MODELS = Path(__file__).with_name("models")
RIDGE = 0.01  # small beside the features' unit variance; it only keeps the inverse stable

Part = TypeVar("Part", LabelledSums, Conversion)


def fit_regressor(sums: LabelledSums) -> np.ndarray:
    """Θ (directions, d) from the labels alone, with no adaptation to a camera."""
    return np.linalg.solve(sums.gram + RIDGE * np.eye(len(sums.gram)), sums.targets.T).T


def save_sums(path: Path, checksum: str, body: Part, head: Part) -> None:
    """Labelled sums or conversions, of the features with this checksum."""
    arrays = {
        f"{part}_{name}": value
        for part, sums in {"body": body, "head": head}.items()
        for name, value in vars(sums).items()
    }
    with path.open("wb") as file:
        np.savez_compressed(file, checksum=checksum, **arrays)


def load_sums(path: Path, extractor: FeatureExtractor) -> tuple[LabelledSums, LabelledSums]:
    """The body's and the head's sums. Converts an earlier network's, and refuses any others."""
    try:
        checksum, (body, head) = _read_parts(path, LabelledSums)
    except (KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"{path} does not hold labelled sums; make them with `fformation train`."
        ) from error
    if checksum == extractor.checksum:
        return body, head
    if checksum not in extractor.conversions:
        raise DataError(
            f"{path} was made for other features than the ones in use (another kind or version); "
            "make it again with `fformation train`."
        )
    for_body, for_head = extractor.conversions[checksum]
    return for_body.convert(body), for_head.convert(head)


def load_conversions(folder: Path) -> dict[str, tuple[Conversion, Conversion]]:
    return dict(_read_parts(path, Conversion) for path in folder.glob("from_*.npz"))


def _read_parts(path: Path, kind: type[Part]) -> tuple[str, tuple[Part, Part]]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        stored: dict[str, Any] = dict(arrays)
        body, head = (
            kind(**{each.name: stored[f"{part}_{each.name}"][()] for each in fields(kind)})
            for part in ("body", "head")
        )
        return str(arrays["checksum"]), (body, head)
