from pydantic import BaseModel, Field


class GroupingSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    lag_s: float = Field(
        default=10.0,
        ge=0,
        le=20,
        description="Seconds of the future that are seen before a moment's groups are decided.",
    )
    rejoin_s: float = Field(
        default=5.0,
        ge=0,
        le=600,
        description="A group that forms again within this many seconds keeps its id.",
    )
