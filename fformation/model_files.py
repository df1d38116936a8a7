"""Fitted models as .npz files of plain arrays, which cannot run code when they are loaded."""

import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from fformation.errors import DataError

Model = TypeVar("Model")


def save_model(model: Any, file: BinaryIO) -> None:
    """`model` is a dataclass of arrays, with a FORMAT that changes when their meaning does."""
    np.savez_compressed(file, format=model.FORMAT, **vars(model))


def load_model(kind: type[Model], path: Path, command: str) -> Model:
    """`command` is how users make such a file."""
    expected: Any = kind
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if str(arrays["format"]) == expected.FORMAT:
                return kind(**{field.name: arrays[field.name] for field in fields(expected)})
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        pass
    raise DataError(f"{path} is damaged, or is not a model from this version of `{command}`.")
