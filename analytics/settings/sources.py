"""Settings for recordings, live cameras and their events."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from analytics.settings.spelling import compile_pattern, is_address


class RecordingSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    join: Literal["auto", "all", "none"] = Field(
        default="auto", description="Which files of a folder are one camera's. Auto: by evidence."
    )
    start: datetime | None = Field(
        default=None, description="When the first file starts. Unset: from names or the files."
    )
    name_pattern: str | None = Field(
        default=None, description="How file names spell their start, such as %d%m%Y_%H%M%S."
    )
    time_zone: str | None = Field(
        default=None, description="The zone of the recorder's clock, such as Europe/Paris."
    )
    container_time: Literal["auto", "utc", "local", "ignore"] = Field(
        default="auto", description="How to read a file's creation time. Auto: if surely UTC."
    )
    fps: float | None = Field(
        default=None, ge=0.01, le=1000, description="The frame rate. Unset: the file's timestamps."
    )
    pixel_aspect: float | None = Field(
        default=None, ge=0.2, le=5, description="A pixel's width over its height. Unset: as tagged."
    )

    @property
    def start_utc(self) -> datetime | None:
        if self.start and not self.start.tzinfo and self.time_zone:
            return self.start.replace(tzinfo=ZoneInfo(self.time_zone)).astimezone(UTC)
        return self.start and self.start.astimezone(UTC)

    @field_validator("start", mode="before")
    @classmethod
    def _read_start(cls, value: Any) -> Any:
        # pydantic would take 20300517 for seconds since 1970.
        try:
            return value and datetime.fromisoformat(str(value))
        except ValueError:
            raise ValueError("write it as 2030-05-17T09:00 or 2030-05-17T09:00+02:00") from None

    @field_validator("time_zone")
    @classmethod
    def _check_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("there is no such zone; give a name such as Europe/Paris") from None

    @field_validator("name_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            compile_pattern(pattern)
        return pattern

    @model_validator(mode="after")
    def _check_zone_is_given(self) -> Self:
        is_local = self.container_time == "local" or (self.start and not self.start.tzinfo)
        if is_local and not self.time_zone:
            raise ValueError("a local time needs its zone: give --time-zone (recording.time_zone)")
        return self


class LiveSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    transport: Literal["tcp", "udp"] = Field(default="tcp", description="How video is sent.")
    password_env: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z_]\w*$",
        description="The variable that holds the password. Unset: FFORMATION_CAMERA_PASSWORD.",
    )
    lag_s: float = Field(
        default=1.8,
        ge=0,
        le=30,
        description="The most that tracking, angles and grouping may look ahead, together.",
    )
    timeout_s: float = Field(
        default=3.0, ge=0.5, le=120, description="How long without a picture is an outage."
    )
    frozen_s: float = Field(
        default=3.0, ge=0.5, description="How long a picture of people may stay exactly the same."
    )
    ca_file: Path | None = Field(
        default=None, description="For TLS, the certificate to trust. Unset: the system's."
    )
    certificate_name: str | None = Field(
        default=None, description="The name in that certificate. Unset: the address's host."
    )
    verify_certificate: bool = Field(
        default=True, description="For TLS, check the certificate before sending the password."
    )


class EventSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    settle_s: float = Field(
        default=1.5, ge=0, le=60, description="How long a change must last to become an event."
    )
    mqtt: SecretStr | None = Field(
        default=None, description="A broker to publish to: mqtt[s]://[USER@]HOST[:PORT][/TOPIC]."
    )
    ca_file: Path | None = Field(
        default=None, description="For mqtts, the certificate to trust. Unset: the system's."
    )


class SourceSettings(BaseModel, extra="allow", frozen=True):
    """One named camera. Its further tables change the settings of the same name, for it alone."""

    url: SecretStr | None = Field(default=None, description="An rtsp[s]:// or http[s]:// address.")
    path: Path | None = Field(default=None, description="A file, or a folder of its recordings.")
    ground_points: Path | None = Field(default=None, description="As --ground-points.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("give either url or path")
        if self.path and is_address(str(self.path)) and not self.path.exists():
            raise ValueError("give an address as url, not as path")
        return self
