"""ONNX Runtime sessions, on the hardware that the user chose."""

from pathlib import Path

import onnxruntime as ort

from trackers.detectors.settings import Provider
from trackers.errors import DetectorError

_NAMES: dict[Provider, str] = {
    "cuda": "CUDAExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
    "cpu": "CPUExecutionProvider",
    # After the CPU, as every Mac's build has it. To install one of the first two is to choose it.
    "coreml": "CoreMLExecutionProvider",
}


def choose_provider(wanted: Provider | None) -> Provider:
    available = [key for key, name in _NAMES.items() if name in ort.get_available_providers()]
    if wanted and wanted not in available:
        raise DetectorError(
            f"this build of ONNX Runtime has no {wanted} provider: install one that has, or set "
            f"detector.provider to {' or '.join(available)}."
        )
    return wanted or available[0]


def open_session(
    model: Path | bytes, threads: int = 0, provider: Provider = "cpu"
) -> ort.InferenceSession:
    """`threads` 0 leaves the number to ONNX Runtime."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Idle threads would spin on cores that decoding, tracking and other sources need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A plan for each picture size would grow without bound.
    options.enable_mem_pattern = False
    providers = list(dict.fromkeys([_NAMES[provider], _NAMES["cpu"]]))
    return ort.InferenceSession(model, options, providers)
