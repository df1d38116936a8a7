from pydantic import BaseModel, Field


class TrackingSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    lag_s: float = Field(
        30.0, ge=0, le=300, description="The longest a frame is held back while tracks are mended."
    )
    max_hidden_s: float = Field(
        60.0,
        ge=0,
        le=3600,
        description="How long someone wholly hidden behind another person keeps their place.",
    )
    memory_s: float = Field(
        30.0, ge=0, le=3600, description="How long someone who was lost can get their id back."
    )
