"""Trains and applies the hand sign classifier on folders of pictures."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from analytics.errors import InputError
from analytics.media.pictures import read_picture
from fformation.gestures import krawtchouk
from fformation.gestures.classifier import Classifier, cross_validate
from fformation.gestures.silhouette import find_silhouette

FOLDS = 5  # each fit then sees four fifths of the pictures
FEWEST_PICTURES = FOLDS
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
_log = logging.getLogger(__name__)

Progress = Callable[[float, float], None]


def train(folder: Path, feature_count: int, advance: Progress) -> tuple[Classifier, str]:
    """A classifier of the signs that name `folder`'s subfolders, and a summary for the user."""
    signs = [path for path in _list_visible(folder) if path.is_dir()]
    if len(signs) < 2:
        raise InputError(f"{folder} needs a subfolder of pictures for each of two or more signs.")
    # macOS and Windows spell accented names differently.
    pictures = {unicodedata.normalize("NFC", sign.name): _list_pictures(sign) for sign in signs}
    _refuse_few({name: len(files) for name, files in pictures.items()}, folder)
    features = _describe([file for files in pictures.values() for file in files], advance)
    usable = np.isfinite(features[:, 0])
    labels = np.array([name for name, files in pictures.items() for _ in files])[usable]
    features, counts = features[usable], Counter(labels.tolist())
    _refuse_few({name: counts[name] for name in pictures}, folder)
    # Neighbouring files often show one person, so they are held out together.
    folds = np.concatenate([np.arange(count) * FOLDS // count for count in counts.values()])
    right = cross_validate(features, labels, folds, feature_count)
    worst = min(counts, key=lambda name: right[labels == name].mean())
    summary = (
        f"{len(labels)} pictures of {len(signs)} signs, {(~usable).sum()} left out. "
        f"Cross-validated accuracy: {right.mean():.1%}; "
        f"the lowest is {right[labels == worst].mean():.1%}, for {worst!r}."
    )
    return Classifier.fit(features, labels, feature_count), summary


def classify(classifier: Classifier, paths: Sequence[Path], advance: Progress) -> pa.Table:
    """A row for each picture in files or folders. Its sign is null where no hand was found."""
    files = [file for path in paths for file in _list_pictures(path)]
    features = _describe(files, advance)
    unusable = np.isnan(features[:, 0])
    if unusable.all():
        raise InputError(f"there is no usable picture of a hand in {', '.join(map(str, paths))}.")
    names, margins = classifier.classify(np.nan_to_num(features))
    return pa.table(
        {
            "file": [str(file).encode(errors="replace").decode() for file in files],
            "sign": pa.array(names, mask=unusable),
            "margin": pa.array(margins.round(3), mask=unusable),
        }
    )


def _refuse_few(counts: dict[str, int], folder: Path) -> None:
    for name, count in counts.items():
        if count < FEWEST_PICTURES:
            raise InputError(
                f"{folder / name} has {count} usable pictures; give at least {FEWEST_PICTURES}."
            )


def _list_visible(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if not path.name.startswith(".") and path.name.lower() not in _SYSTEM_FILES
    ]


def _list_pictures(path: Path) -> list[Path]:
    """Files of every kind, so that one in a format that cannot be read is reported."""
    if path.is_file():
        return [path]
    return [file for child in _list_visible(path) for file in _list_pictures(child)]


def _describe(files: Sequence[Path], advance: Progress) -> np.ndarray:
    """A row of features for each file, or of NaN after a warning that says what is wrong."""
    features = np.full((len(files), krawtchouk.COUNT), np.nan)
    for row, file in enumerate(files):
        try:
            features[row] = krawtchouk.compute_features(find_silhouette(read_picture(file)))
        except ValueError as error:
            _log.warning(f"Left out {file}: {error}")
        advance(row + 1, len(files))
    return features
