"""The default detector: facebook/detr-resnet-50, built from its weights on first use."""

import hashlib
import logging
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from onnxruntime import InferenceSession, NodeArg
from platformdirs import user_cache_path

from trackers.boxes import Detections
from trackers.detectors import regions
from trackers.detectors.base import LEAST_SCORE, Detector
from trackers.detectors.download import fetch
from trackers.detectors.runtime import choose_provider, open_session
from trackers.detectors.settings import Provider
from trackers.detectors.sparse_inputs import CELL, make_sparse_inputs, measure_map

log = logging.getLogger(__name__)

REPOSITORY = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
CHECKSUM = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
CACHE = user_cache_path("fformation", appauthor=False)
PERSON, TABLE = 1, 67  # COCO's classes
# A cell sees beyond its own square, so those this many pixels from a change are redone too.
REDONE_MARGIN = 8
# Cells that are kept are only nearly right, so all are redone after this many pictures.
MOST_PATCHINGS = 15


class Detr(Detector):
    """Looks at a picture of any size as it is given, without scaling."""

    # DETR is overconfident: most of its mistakes score above 0.9.
    trusted_score = 0.97
    calls_per_s = 1.0  # at half of that, PETS loses five points of HOTA
    checksum = CHECKSUM

    def __init__(
        self, folder: Path, int8: bool, threads: int = 0, provider: Provider = "cpu"
    ) -> None:
        self._backbone = open_session(folder / "backbone.onnx", threads, provider)
        self._transformer = open_session(folder / "transformer.onnx", threads, provider)
        self._int8 = int8

    def detect(self, image: np.ndarray) -> Detections:
        return self.watch()(image, np.zeros((0, 4)))

    def watch(self) -> Callable[[np.ndarray, np.ndarray], Detections]:
        return _Watch(self._backbone, self._transformer, is_sparse=self._int8)


class _Watch:
    """Describes and encodes only the cells that changed, and remembers the rest.

    Attention still spans the whole picture: given crops alone, DETR misplaces its boxes.
    """

    def __init__(
        self, backbone: InferenceSession, transformer: InferenceSession, is_sparse: bool
    ) -> None:
        self._backbone, self._transformer, self._is_sparse = backbone, transformer, is_sparse
        self._memories: dict[str, np.ndarray] = {}
        self._patchings = MOST_PATCHINGS

    def __call__(self, image: np.ndarray, changed: np.ndarray) -> Detections:
        size = image.shape[1], image.shape[0]
        redone = self._choose_cells(changed, measure_map(size, CELL))
        inputs = make_sparse_inputs(image, redone) if self._is_sparse else {"image": image[None]}
        cells = self._run(self._backbone, size, **inputs)["cells"]
        rows = np.flatnonzero(redone).astype(np.int64)
        positions = _encode_positions(*redone.shape)[rows]
        found = self._run(
            self._transformer, size, rows=rows[:, None], cells=cells, positions=positions
        )
        boxes = found["boxes"].astype(float) * np.tile(size, 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        scores = found["scores"][:, PERSON].astype(float)
        tables = np.column_stack([boxes, found["scores"][:, TABLE]])
        tables = tables[tables[:, 4] >= LEAST_SCORE]
        return Detections(boxes, scores, tables=tables)[scores >= LEAST_SCORE]

    def _choose_cells(self, changed: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        cells = np.zeros(shape, bool)
        centred = regions.pad(changed, REDONE_MARGIN) / CELL + (0.5, 0.5, 0, 0)
        for patch in regions.clip(centred, shape[::-1]):
            regions.cut(cells, patch)[:] = True
        if self._is_sparse and cells.any() and self._patchings < MOST_PATCHINGS:
            self._patchings += 1
            return cells
        self._patchings = 0
        return np.ones(shape, bool)

    def _run(
        self, session: InferenceSession, size: tuple[int, int], **inputs: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Gives the session its memories, and keeps the new ones."""
        for wanted in session.get_inputs():
            if wanted.name not in inputs:
                memory = self._memories.get(f"new_{wanted.name}")
                inputs[wanted.name] = _make_blank(wanted, size) if memory is None else memory
        names = [output.name for output in session.get_outputs()]
        outputs = dict(zip(names, session.run(None, inputs), strict=True))
        self._memories |= {name: outputs[name] for name in names if name.startswith("new_")}
        return outputs


def _make_blank(memory: NodeArg, size: tuple[int, int]) -> np.ndarray:
    """A row for each pixel of its map. The backbone's have one more, for what lies outside."""
    (pixels, channels), is_backbone = memory.shape, memory.type == "tensor(uint8)"
    rows, columns = measure_map(size, int(pixels.removeprefix("pixels_")))
    return np.zeros(
        (rows * columns + is_backbone, channels), np.uint8 if is_backbone else np.float32
    )


def load_detr(
    folder: Path = CACHE,
    int8: bool | None = None,
    threads: int = 0,
    provider: Provider | None = None,
) -> Detr:
    """Downloads into `folder` if need be. 8 bits are the default on the CPU, and run only there."""
    provider = "cpu" if int8 else choose_provider(provider)
    if int8 is None:
        int8 = provider == "cpu"
    built = folder / f"detr-{_fingerprint()}"
    weight_limit = (
        _find_weight_limit(_prepare(built / "probe.onnx", _write_probe)) if int8 else None
    )
    write_graphs = partial(_write_graphs, folder=folder, weight_limit=weight_limit)
    return Detr(
        _prepare(built / str(weight_limit or "float32"), write_graphs), int8, threads, provider
    )


def _find_weight_limit(probe: Path) -> int:
    """The largest 8-bit weight that this processor multiplies correctly.

    x86 without VNNI adds pairs of products in 16 bits, which saturate unless weights have 7.
    """
    session = open_session(probe, threads=1)
    rows = np.full(session.get_inputs()[0].shape, 255, np.uint8)
    (totals,) = session.run(None, {"rows": rows})
    return 127 if (totals == len(rows) * 255 * 127).all() else 63


def _prepare(path: Path, write: Callable[[Path], None]) -> Path:
    """Writes a file or folder once, however many workers ask for it."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parents[1] / "lock"):
            if not path.exists():
                write(draft := path.with_suffix(".tmp"))
                draft.rename(path)
    return path


# These import the builder only when called, as the onnx package takes most of a second to load.
def _write_probe(path: Path) -> None:
    from trackers.detectors.detr_build import write_probe

    write_probe(path)


def _write_graphs(path: Path, folder: Path, weight_limit: int | None) -> None:
    from trackers.detectors.detr_build import write_graphs

    log.info("Preparing the detector (%s, 167 MB). This happens once.", REPOSITORY)
    write_graphs(
        path, fetch(REPOSITORY, "model.safetensors", folder, CHECKSUM, REVISION), weight_limit
    )


@lru_cache(maxsize=8)
def _encode_positions(rows: int, columns: int) -> np.ndarray:
    """DETR's sine code of each cell: 128 numbers for its row, then 128 for its column."""
    shares = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    phases = 2 * np.pi * shares[..., None] / 10_000 ** (np.arange(64) / 64)
    code = np.stack([np.sin(phases), np.cos(phases)], axis=-1)
    return code.reshape(rows * columns, -1).astype(np.float32)


def _fingerprint() -> str:
    """Changes with whatever shapes the graph, so that a stale one is never loaded."""
    recipe = "detr_ranges.json", "detr_build.py", "detr_graph.py", "layers.py", "graph.py"
    return hashlib.sha256(
        b"".join(Path(__file__).with_name(n).read_bytes() for n in recipe)
    ).hexdigest()[:12]
