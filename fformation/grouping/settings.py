from pydantic import BaseModel, Field


class GroupingSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    readiness: float = Field(
        default=0.0,
        ge=-3,
        le=3,
        description="How readily people count as together, in log odds. Above 0 is more readily.",
    )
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
