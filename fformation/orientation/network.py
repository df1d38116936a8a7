"""Head and body features from the shipped network (docs/orientation-model.md)."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime

from fformation.features import HEAD_M, Anatomy, Features
from fformation.orientation import crops
from fformation.orientation.sums import MODELS, load_sums

FILES = "body.onnx", "head.onnx"
# Keeps memory flat however many people a picture holds.
BATCH = 16
HEAD_WINDOW_M = 0.38


class NetworkFeatures:
    """Looks at each body, which also finds its head, and then closely at that head."""

    def __init__(self, threads: int | None = None, folder: Path = MODELS) -> None:
        self.checksum = compute_checksum(folder)
        self._bodies, self._heads = (Branch(folder / name, threads) for name in FILES)
        self.body_sums, self.head_sums = load_sums(folder / "network_sums.npz", self)

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        """`image` is RGB uint8; `boxes` are (left, top, width, height) and may leave it."""
        body, heads = self._look_at_bodies(image, boxes)
        places = np.c_[heads[:, :2] + heads[:, 2:] / 2, heads[:, 2] * HEAD_M / HEAD_WINDOW_M]
        errors = places[:, 2:] * [0.15, 0.15, 0.12]
        anatomy = replace(Anatomy.unknown(len(boxes)), heads=places, head_errors=errors)
        return Features(body, self.describe_heads(image, heads), anatomy)

    def locate_heads(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """A square window around each person's head."""
        return self._look_at_bodies(image, boxes)[1]

    def describe_heads(self, image: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Head features of square windows, each about one and a half heads high."""
        return self._heads.run(crops.cut(image, windows, crops.HEAD_SIZE))[0]

    def _look_at_bodies(
        self, image: np.ndarray, boxes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        windows = crops.frame_bodies(boxes)
        body, place = self._bodies.run(crops.cut(image, windows, crops.BODY_SIZE))
        # The head's centre and side come as shares of the window.
        centres = windows[:, :2] + place[:, :2] * windows[:, 2:]
        return body, crops.frame_squares(centres, place[:, 2] * windows[:, 3])


def compute_checksum(folder: Path) -> str:
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in FILES)).hexdigest()


class Branch:
    """One of the two ways through the network: from bodies, or from heads."""

    def __init__(self, path: Path, threads: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        # Idle threads that spin would take the cores from the detector.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def run(self, pictures: np.ndarray) -> list[np.ndarray]:
        if not len(pictures):
            shapes = [output.shape for output in self._session.get_outputs()]
            return [np.zeros((0, width), np.float32) for _, width in shapes]
        batches = [
            self._session.run(None, {"crops": pictures[start : start + BATCH]})
            for start in range(0, len(pictures), BATCH)
        ]
        return [np.concatenate(output) for output in zip(*batches, strict=True)]
