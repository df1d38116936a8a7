from pydantic import BaseModel, Field


class FloorSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    cameras: list[str] = Field(
        default=[], description="The names, under [sources], of cameras that share one floor."
    )
    name: str = Field(default="floor", min_length=1, description="The fused source's name.")
    lag_s: float = Field(
        default=60.0,
        ge=0,
        le=300,
        description="How far ahead fusion may look, to mend ids and fill in those who were hidden.",
    )
    max_hidden_s: float = Field(
        default=60.0,
        ge=0,
        le=3600,
        description="How long someone can be seen by no camera and keep their id.",
    )
