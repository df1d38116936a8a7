"""The default detector: facebook/detr-resnet-50, built from its weights on first use."""

import hashlib
import json
import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from onnxruntime import InferenceSession
from platformdirs import user_cache_path
from safetensors.numpy import load_file

from trackers.boxes import Detections
from trackers.detectors import detr_graph, graph, regions
from trackers.detectors.base import IMAGENET_MEAN, IMAGENET_SPREAD, LEAST_SCORE, Detector
from trackers.detectors.detr_graph import MEMORIES, WIDTH
from trackers.detectors.download import fetch
from trackers.detectors.runtime import find_weight_limit, list_accelerators, open_session

log = logging.getLogger(__name__)

REPOSITORY = "facebook/detr-resnet-50"
CHECKSUM = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
CACHE = user_cache_path("fformation", appauthor=False)
RANGES = Path(__file__).with_name("detr_ranges.json")
PERSON = 1
CELL = 32
# A cell sees beyond its own square: pixels around a change that are redone, and cells of context.
REDONE_MARGIN = 8
CONTEXT_CELLS = 1
MOST_PATCHED_SHARE = 0.85
# Patched cells are only nearly right, so the map is made afresh after this many pictures.
MOST_PATCHINGS = 15


class Detr(Detector):
    """Looks at a picture of any size as it is given, without scaling."""

    # DETR is overconfident: most of its mistakes score above 0.9.
    trusted_score = 0.97
    checksum = CHECKSUM

    def __init__(self, folder: Path, threads: int = 0, accelerate: bool = False) -> None:
        self._backbone = open_session(folder / "backbone.onnx", threads, accelerate)
        self._transformer = open_session(folder / "transformer.onnx", threads, accelerate)

    def detect(self, image: np.ndarray) -> Detections:
        return self.watch()(image, np.zeros((0, 4)))

    def watch(self) -> Callable[[np.ndarray, np.ndarray], Detections]:
        return _Watch(self._backbone, self._transformer)


class _Watch:
    """Describes and encodes only the cells that changed, and remembers the rest.

    Attention still spans the whole picture: given crops alone, DETR misplaces its boxes.
    """

    def __init__(self, backbone: InferenceSession, transformer: InferenceSession) -> None:
        self._backbone, self._transformer = backbone, transformer
        self._memories: list[np.ndarray] = []
        self._patchings = 0

    def __call__(self, image: np.ndarray, changed: np.ndarray) -> Detections:
        size = image.shape[1::-1]
        grid = -(-size[0] // CELL), -(-size[1] // CELL)
        numbers = np.arange(grid[0] * grid[1]).reshape(grid[::-1])
        if not self._memories:
            self._memories = [np.zeros((numbers.size, WIDTH), np.float32)] * len(MEMORIES)
            self._patchings = MOST_PATCHINGS
        patches = self._choose_patches(changed, grid)
        rows = np.concatenate([regions.cut(numbers, patch).ravel() for patch in patches])
        inputs = {
            "rows": rows[:, None].astype(np.int64),
            "cells": np.vstack([self._describe(image, patch, grid) for patch in patches]),
            "positions": _encode_positions(*numbers.shape)[rows],
            **dict(zip(MEMORIES, self._memories, strict=True)),
        }
        scores, boxes, *self._memories = self._transformer.run(None, inputs)
        boxes = boxes.astype(float) * np.tile(size, 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        found = Detections(boxes, scores[:, PERSON].astype(float))
        return found[found.confidence >= LEAST_SCORE]

    def _choose_patches(self, changed: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        """Rectangles of cells to redo. Cell i is centred on pixel 32 i."""
        centred = regions.pad(changed, REDONE_MARGIN) / CELL + (0.5, 0.5, 0, 0)
        patches = regions.merge(regions.clip(centred, grid))
        work = _add_context(patches, grid)[:, 2:].prod(1).sum()
        if 0 < work < MOST_PATCHED_SHARE * grid[0] * grid[1] and self._patchings < MOST_PATCHINGS:
            self._patchings += 1
            return patches
        self._patchings = 0
        return np.array([[0, 0, *grid]])

    def _describe(self, image: np.ndarray, patch: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
        (context,) = _add_context(patch[None], grid)
        planes = normalise(regions.cut(image, context * CELL))
        cells = self._backbone.run(None, {"image": planes})[0][0].transpose(1, 2, 0)
        return regions.cut(cells, patch - (*context[:2], 0, 0)).reshape(-1, WIDTH)


def _add_context(patches: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    return regions.clip(regions.pad(patches, CONTEXT_CELLS), grid)


def load_detr(folder: Path = CACHE, int8: bool | None = None, threads: int = 0) -> Detr:
    """Downloads into `folder` if need be. By default, 8 bits unless there is an accelerator."""
    if int8 is None:
        int8 = not list_accelerators()
    weight_limit = find_weight_limit() if int8 else None
    built = folder / f"detr-{weight_limit or 'float32'}-{_fingerprint()}"
    if not built.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not built.exists():
                _build(built, weight_limit)
    return Detr(built, threads, accelerate=not int8)


def normalise(image: np.ndarray) -> np.ndarray:
    planes = np.zeros((1, 4, *image.shape[:2]), np.float32)
    for colour in range(3):
        np.subtract(image[..., colour], IMAGENET_MEAN[colour], out=planes[0, colour])
        planes[0, colour] /= IMAGENET_SPREAD[colour]
    return planes


@lru_cache(maxsize=8)
def _encode_positions(rows: int, columns: int) -> np.ndarray:
    """DETR's sine code of each cell: 128 numbers for its row, then 128 for its column."""
    shares = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    phases = 2 * np.pi * shares[..., None] / 10_000 ** (np.arange(64) / 64)
    code = np.stack([np.sin(phases), np.cos(phases)], axis=-1)
    return code.reshape(rows * columns, -1).astype(np.float32)


def _build(built: Path, weight_limit: int | None) -> None:
    log.info("Preparing the detector (%s, 167 MB). This happens once.", REPOSITORY)
    weights = load_file(fetch(REPOSITORY, "model.safetensors", built.parent, CHECKSUM))
    ranges = json.loads(RANGES.read_bytes()) if weight_limit else None
    draft = built.with_suffix(".tmp")
    draft.mkdir(exist_ok=True)
    parts = {"backbone": detr_graph.build_backbone, "transformer": detr_graph.build_transformer}
    for name, build in parts.items():
        model = build(weights, graph.Graph(ranges, weight_limit or 0))
        (draft / f"{name}.onnx").write_bytes(model.SerializeToString())
    draft.rename(built)


def _fingerprint() -> str:
    """Changes with whatever shapes the graph, so that a stale one is never loaded."""
    recipe = [RANGES, Path(graph.__file__), Path(detr_graph.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()[:12]
