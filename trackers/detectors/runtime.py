"""ONNX Runtime sessions, on the best hardware that the installed build offers."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime as ort

from trackers.detectors.graph import Graph

_ACCELERATORS = ("CUDAExecutionProvider", "CoreMLExecutionProvider", "OpenVINOExecutionProvider")


def list_accelerators() -> list[str]:
    return [name for name in _ACCELERATORS if name in ort.get_available_providers()]


def open_session(
    model: Path | bytes, threads: int = 0, accelerate: bool = False
) -> ort.InferenceSession:
    """`threads` 0 leaves the number to ONNX Runtime."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Idle threads would spin on cores that decoding and other sources need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A plan for each picture size would grow without bound.
    options.enable_mem_pattern = False
    providers = [*(list_accelerators() if accelerate else []), "CPUExecutionProvider"]
    return ort.InferenceSession(model, options, providers)


@cache
def find_weight_limit() -> int:
    """The largest 8-bit weight that this processor multiplies correctly.

    x86 without VNNI adds pairs of products in 16 bits, which saturate unless weights have 7.
    """
    graph, length = Graph(), 64
    rows = graph.take("rows", np.uint8, length, length)
    products = graph.add("MatMulInteger", rows, np.full((length, length), 127, np.int8))
    graph.give("totals", products, np.int32)
    (totals,) = open_session(graph.to_bytes(), threads=1).run(
        None, {"rows": np.full((length, length), 255, np.uint8)}
    )
    return 127 if (totals == length * 255 * 127).all() else 63
