"""Reads the research sets of still pictures."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from training.orientation.samples import Sample

FIRST_TEST_HEAD = 12


def read_rows(table: Path) -> Iterator[tuple[Any, np.ndarray]]:
    with zipfile.ZipFile(table.with_name("images.zip")) as archive:
        for row in pd.read_csv(table).itertuples():
            encoded = np.frombuffer(archive.read(row.file), np.uint8)
            yield row, cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def read_bodies(data: Path, name: str) -> Iterator[Sample]:
    for row, image in read_rows(data / "orientation" / name / "labels.csv"):
        box = np.array([0.0, 0.0, image.shape[1], image.shape[0]])
        yield Sample(name, row.person, image, box, body_deg=row.body_view_deg)


def read_heads(data: Path, name: str) -> Iterator[Sample]:
    for row, image in read_rows(data / "orientation" / name / "labels.csv"):
        if row.person < FIRST_TEST_HEAD:
            yield Sample(name, row.person, image, None, head_deg=row.head_view_deg)


def read_unlabelled(data: Path, name: str) -> Iterator[Sample]:
    for row, image in read_rows(data / "crops" / name / "boxes.csv"):
        yield Sample(name, row.Index, image, np.array([row.left, row.top, row.width, row.height]))
