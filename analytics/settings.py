"""All settings, from one TOML file (docs/settings.md)."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from fformation.grouping.settings import GroupingSettings
from fformation.solver.settings import OrientationSettings
from trackers.camera.settings import CameraSettings
from trackers.detectors.settings import DetectorSettings
from trackers.tracking.settings import TrackingSettings

_FILES = {
    "detector": ("model", "detections"),
    "orientation": ("labelled_sums", "head_model", "start_from"),
}


class OutputSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    rows_per_s: float | None = Field(
        default=None, ge=0.2, description="Thin the tables to this rate. Unset: every frame."
    )
    seal_every_s: float = Field(
        default=600, ge=1, description="How often new rows become Parquet files."
    )


class Settings(BaseModel, extra="forbid", frozen=True):
    detector: DetectorSettings = DetectorSettings()
    tracking: TrackingSettings = TrackingSettings()
    camera: CameraSettings = CameraSettings()
    orientation: OrientationSettings = OrientationSettings()
    grouping: GroupingSettings = GroupingSettings()
    output: OutputSettings = OutputSettings()

    def replace(self, **sections: Mapping[str, Any]) -> "Settings":
        """These settings with some changed, as in `replace(tracking={"lag_s": 1})`."""
        values = self.model_dump(exclude_unset=True)
        changed = {name: {**values.get(name, {}), **section} for name, section in sections.items()}
        return _validate(values | changed, "the settings")


def load_settings(path: Path | None) -> Settings:
    """The defaults, changed by the file if there is one. Its paths start from its own folder."""
    if path is None:
        return Settings()
    if not path.is_file():
        raise FileNotFoundError(f"there is no settings file {path}.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}.") from None
    settings = _validate(values, str(path))
    return settings.replace(
        **{
            section: {
                key: _find(path, given) for key in keys if (given := values[section].get(key))
            }
            for section, keys in _FILES.items()
            if section in values
        }
    )


def _find(settings_file: Path, name: str) -> str:
    """A model's name on Hugging Face is no file, and stays as it is."""
    path = settings_file.parent / Path(name).expanduser()
    return str(path.resolve()) if path.exists() else name


def _validate(values: Mapping[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(_explain(problem) for problem in error.errors())
        raise ValueError(f"{origin}: {problems}.") from None


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].removeprefix("Value error, ")
        return f"{key} = {problem['input']!r:.60}: {message[0].lower()}{message[1:]}"
    known = [*Settings.model_fields]
    for section, values in Settings().model_dump().items():
        known += [f"{section}.{name}" for name in values or ()]
    close = difflib.get_close_matches(key.lower(), known, 1)
    return f"there is no setting {key}" + (f" (did you mean {close[0]}?)" if close else "")
