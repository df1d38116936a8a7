"""ONNX Runtime sessions, on the best hardware that the installed build offers."""

from pathlib import Path

import onnxruntime as ort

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
