"""The default detector: facebook/detr-resnet-50, built from its weights on first use."""

import hashlib
import json
import logging
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors.numpy import load_file

from trackers.boxes import Detections
from trackers.detectors import detr_graph, graph
from trackers.detectors.download import fetch
from trackers.detectors.runtime import find_weight_limit, list_accelerators, open_session

log = logging.getLogger(__name__)

REPOSITORY = "facebook/detr-resnet-50"
CHECKSUM = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
CACHE = user_cache_path("fformation", appauthor=False)
RANGES = Path(__file__).with_name("detr_ranges.json")
PERSON = 1
LEAST_SCORE = 0.1
CELL = 32
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None] * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None] * 255


class Detr:
    """Looks at a picture of any size as it is given, without scaling."""

    # DETR is overconfident: most of its mistakes score above 0.9.
    trusted_score = 0.97
    checksum = CHECKSUM

    def __init__(self, model: Path, threads: int = 0, accelerate: bool = False) -> None:
        self._session = open_session(model, threads, accelerate)

    def detect(self, image: np.ndarray) -> Detections:
        scores, boxes = self._session.run(["scores", "boxes"], make_inputs(image))
        boxes = boxes.astype(float) * np.tile(image.shape[1::-1], 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        found = Detections(boxes, scores[:, PERSON].astype(float))
        return found[found.confidence >= LEAST_SCORE]


def load_detr(folder: Path = CACHE, int8: bool | None = None, threads: int = 0) -> Detr:
    """Downloads into `folder` if need be. By default, 8 bits unless there is an accelerator."""
    if int8 is None:
        int8 = not list_accelerators()
    weight_limit = find_weight_limit() if int8 else None
    model = folder / f"detr-{weight_limit or 'float32'}-{_fingerprint()}.onnx"
    if not model.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not model.exists():
                _build(model, weight_limit)
    return Detr(model, threads, accelerate=not int8)


def make_inputs(image: np.ndarray) -> dict[str, np.ndarray]:
    planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= _MEAN
    planes /= _SPREAD
    rows, columns = (-(-side // CELL) for side in image.shape[:2])
    return {"image": planes[None], "positions": _encode_positions(rows, columns)}


@lru_cache(maxsize=8)
def _encode_positions(rows: int, columns: int) -> np.ndarray:
    """DETR's sine code of each cell: 128 numbers for its row, then 128 for its column."""
    shares = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    phases = 2 * np.pi * shares[..., None] / 10_000 ** (np.arange(64) / 64)
    code = np.stack([np.sin(phases), np.cos(phases)], axis=-1)
    return code.reshape(rows * columns, -1).astype(np.float32)


def _build(model: Path, weight_limit: int | None) -> None:
    log.info("Preparing the detector (%s, 167 MB). This happens once.", REPOSITORY)
    weights = load_file(fetch(REPOSITORY, "model.safetensors", model.parent, CHECKSUM))
    builder = (
        graph.Graph(json.loads(RANGES.read_bytes()), weight_limit)
        if weight_limit
        else graph.Graph()
    )
    draft = model.with_suffix(".tmp")
    draft.write_bytes(detr_graph.build_detr(weights, builder).SerializeToString())
    draft.replace(model)


def _fingerprint() -> str:
    """Changes with whatever shapes the graph, so that a stale one is never loaded."""
    recipe = [RANGES, Path(graph.__file__), Path(detr_graph.__file__)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()[:12]
