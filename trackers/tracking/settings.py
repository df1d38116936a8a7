from typing import Literal

from pydantic import BaseModel, Field


class TrackingSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    lag_s: float = Field(
        default=20.0,
        ge=0,
        le=300,
        description="The longest that a frame is held back while tracks are mended.",
    )
    max_hidden_s: float = Field(
        default=60.0,
        ge=0,
        le=3600,
        description="How long someone can be wholly hidden within the picture and keep their id.",
    )
    return_s: float = Field(
        default=5.0,
        ge=0,
        le=3600,
        description="How long someone can be out of the picture and still get their id back.",
    )
    signature: Literal["stripes", "histogram", "pca", "dct", "none"] = Field(
        default="stripes", description="How people's appearance is summed up and compared."
    )
