"""The detector's settings."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

LayoutName = Literal[
    "ultralytics",
    "ultralytics-end-to-end",
    "ultralytics-rt-detr",
    "ultralytics-rt-detr-scores",
    "yolov5",
    "detr",
    "deformable-detr",
    "rt-detr",
    "rt-detr-deployed",
    "rf-detr",
]
Provider = Literal["cpu", "cuda", "openvino", "coreml"]


class DetectorSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    model: str | None = Field(
        default=None, description="An ONNX file, or a Hugging Face name. Unset: DETR ResNet-50."
    )
    detections: Path | None = Field(
        default=None,
        description="A MOTChallenge file or an earlier run to take boxes from instead.",
    )
    layout: LayoutName | None = Field(
        default=None, description="How to read the model's outputs. Unset: told from the file."
    )
    person_class: int | None = Field(
        default=None,
        ge=0,
        description="The model's number for people. Unset: told from the file.",
    )
    trusted_score: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The score that can start a track. Unset: the detector's.",
    )
    keyframes_per_s: float = Field(
        default=2.0, ge=0.5, le=120, description="How often to look for people."
    )
    calls_per_s: float | None = Field(
        default=None,
        ge=0.5,
        description="How often the detector runs while people keep apart. Unset: its own.",
    )
    quicken: bool = Field(
        default=True, description="Look twice as often while half of the people pass each other."
    )
    changes_only: bool = Field(
        default=True, description="Look only at the parts of a keyframe that changed."
    )
    stretch_s: float = Field(
        default=120.0,
        ge=1,
        le=900,
        description="It starts afresh this often, so that cores can share a recording's stretches.",
    )
    provider: Provider | None = Field(
        default=None, description="What runs it. Unset: CUDA or OpenVINO if installed, or the CPU."
    )
    int8: bool | None = Field(
        default=None, description="Run DETR in 8 bits. Unset: yes on the CPU, and else no."
    )
