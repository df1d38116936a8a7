"""The shipped person network: anatomy, and head and body features (docs/orientation-model.md)."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime

from fformation.features import Anatomy, Features
from fformation.orientation import crops
from fformation.orientation.sums import MODELS, load_conversions, load_sums

FILES = "body.onnx", "head.onnx"
# Keeps memory flat however many people a picture holds.
BATCH = 16


class NetworkFeatures:
    """Looks at each body, which also finds its head, and then closely at that head."""

    def __init__(self, threads: int | None = None, folder: Path = MODELS) -> None:
        self.checksum, self.conversions = compute_checksum(folder), load_conversions(folder)
        self._bodies, self._heads = (Branch(folder / name, threads) for name in FILES)
        self.body_sums, self.head_sums = load_sums(folder / "network_sums.npz", self)

    def extract(self, image: np.ndarray, boxes: np.ndarray) -> Features:
        """`image` is RGB uint8; `boxes` are (left, top, width, height) and may leave it."""
        body, anatomy = self.look_at_bodies(image, boxes)
        windows = crops.frame_heads(anatomy.heads)
        head, *closer = self._heads.run(crops.cut(image, windows, crops.HEAD_SIZE))
        heads, errors = _read_heads(windows, *closer)
        # The two looks see the same pixels, so their mean is better, but no surer than the surer.
        share = anatomy.head_errors**2 / (anatomy.head_errors**2 + errors**2)
        heads = anatomy.heads + share * (heads - anatomy.heads)
        errors = np.minimum(anatomy.head_errors, errors)
        return Features(body, head, replace(anatomy, heads=heads, head_errors=errors))

    def look_at_bodies(self, image: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, Anatomy]:
        """The body features and the anatomy, with rougher heads, for less work than `extract`."""
        windows = crops.PERSON.frame(boxes)
        body, places, errors, flags = self._bodies.run(crops.cut(image, windows, crops.PERSON.size))
        corner, extent = windows[:, :2], windows[:, 2:]
        # No box is left without an inside, even where there is nobody.
        sides = (extent * (places[:, 7:] - places[:, 5:7])).clip(1)
        heads, head_errors = _read_heads(windows, places, errors)
        return body, Anatomy(
            presence=flags[:, 0],
            boxes=np.hstack([corner + extent * places[:, 5:7], sides]),
            heads=heads,
            head_errors=head_errors,
            seated=flags[:, 1],
            feet_seen=flags[:, 2],
            floor_points=corner + extent * places[:, 3:5],
            floor_errors=extent * errors[:, 3:5],
        )

    def locate_heads(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """A square window around each person's head."""
        return crops.frame_heads(self.look_at_bodies(image, boxes)[1].heads)

    def describe_heads(self, image: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Head features of square windows, each about one and a half heads high."""
        return self._heads.run(crops.cut(image, windows, crops.HEAD_SIZE))[0]


def _read_heads(
    windows: np.ndarray, places: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From shares of the window, with the size as a logarithm, to pixels."""
    corner, extent = windows[:, :2], windows[:, 2:]
    size = extent[:, 1:] * np.exp(places[:, 2:3])
    heads = np.hstack([corner + extent * places[:, :2], size])
    return heads, np.hstack([extent, size]) * errors[:, :3]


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
            return [output[:0] for output in self.run(np.zeros((1, *pictures.shape[1:]), np.uint8))]
        batches = [
            self._session.run(None, {"crops": pictures[start : start + BATCH]})
            for start in range(0, len(pictures), BATCH)
        ]
        return [np.concatenate(output) for output in zip(*batches, strict=True)]
