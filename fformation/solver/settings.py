"""The solver's settings."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


class OrientationSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    features: Literal["network", "hog"] = Field(
        default="network", description="Source of features."
    )
    labelled_sums: Path | None = Field(default=None, description="A file from `fformation train`.")
    head_model: Path | None = Field(
        default=None, description="A file from `fformation train --method svd`."
    )
    start_from: Path | None = Field(
        default=None, description="The adaptation.npz of an earlier run of the same camera."
    )
    taught_by: Path | None = Field(
        default=None,
        description="A fused run, whose other cameras' angles are labels for this one.",
    )
    lag_s: float = Field(
        default=1.5, ge=0, le=10, description="How far ahead an angle may look along its track."
    )
    hindsight_s: float = Field(
        default=15.0,
        ge=0,
        le=300,
        description="Angles are read again when the solver has learned from this much more.",
    )
    memory_s: float = Field(
        default=1800, ge=1, description="Time with people in view over which the scene's sums fade."
    )
    walks: Literal["steadiness", "segmentation"] = Field(
        default="steadiness", description="How steady walks are told."
    )
    ridge: float = Field(default=0.01, gt=0, description="λ_R: keeps the regressors small.")
    manifold: float = Field(default=0.1, ge=0, description="λ_U: like pictures get like angles.")
    coupling: float = Field(default=0.02, ge=0, description="λ_C: head and body agree.")
    walking: float = Field(default=0.2, ge=0, description="λ_W: steady walkers face where they go.")
    formation: float = Field(
        default=0.8, ge=0, description="λ_F: bodies face their group's centre."
    )
    teaching: float = Field(
        default=48.0, ge=0, description="λ_T: other cameras' angles are labels."
    )
