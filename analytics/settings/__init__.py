"""All settings, from one TOML file (docs/settings.md)."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from analytics.errors import SettingsError
from analytics.settings.sources import (
    EventSettings,
    LiveSettings,
    RecordingSettings,
    SourceSettings,
)
from fformation.grouping.settings import GroupingSettings
from fformation.solver.settings import OrientationSettings
from trackers.camera.settings import CameraSettings
from trackers.detectors.settings import DetectorSettings
from trackers.fusion.settings import FloorSettings
from trackers.tracking.settings import TrackingSettings

_FILES = {
    "detector": ("model", "detections"),
    "orientation": ("labelled_sums", "head_model", "start_from", "taught_by"),
    "live": ("ca_file",),
    "events": ("ca_file",),
}
# What is given for these may hold a password, so no message repeats it.
_SECRET_KEYS = {"sources", "events", "url", "mqtt", "password_env"}
_BACKSLASHES = (
    r"Within double quotes a backslash starts an escape, such as \n or \t: "
    r"write a Windows path in single quotes, as in 'C:\videos\new'."
)


class OutputSettings(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    rows_per_s: float | None = Field(
        default=None, ge=0.2, description="Thin the tables to this rate. Unset: every frame."
    )
    seal_every_s: float = Field(
        default=600, ge=1, description="How often new rows become Parquet files."
    )
    keep_days: float | None = Field(
        default=None, gt=0, le=36_500, description="Remove rows older than this. Unset: keep all."
    )


class Settings(BaseModel, extra="forbid", frozen=True):
    detector: DetectorSettings = DetectorSettings()
    tracking: TrackingSettings = TrackingSettings()
    camera: CameraSettings = CameraSettings()
    orientation: OrientationSettings = OrientationSettings()
    grouping: GroupingSettings = GroupingSettings()
    floor: FloorSettings = FloorSettings()
    output: OutputSettings = OutputSettings()
    recording: RecordingSettings = RecordingSettings()
    live: LiveSettings = LiveSettings()
    events: EventSettings = EventSettings()
    sources: dict[str, SourceSettings] = {}

    def replace(self, **sections: Mapping[str, Any]) -> "Settings":
        """These settings with some changed, as in `replace(tracking={"lag_s": 1})`."""
        return self._merge(sections, "the settings")

    def of_source(self, name: str) -> "Settings":
        """These settings, as changed by the tables under one of `sources`."""
        return self._merge(self.sources[name].model_extra or {}, f"sources.{name}")

    def _merge(self, sections: Mapping[str, Any], origin: str) -> "Settings":
        values = self.model_dump(exclude_unset=True)
        for name, section in sections.items():
            is_table = isinstance(section, Mapping)
            values[name] = {**values.get(name, {}), **section} if is_table else section
        return _validate(values, origin)


def load_settings(path: Path | None) -> Settings:
    """The defaults, changed by the file if there is one. Its paths start from its own folder."""
    if path is None:
        return Settings()
    if not path.is_file():
        raise FileNotFoundError(f"there is no settings file {path}.")
    values = _read_toml(path)
    settings = _validate(values, str(path))
    _find_files(values, path)
    for name, source in values.get("sources", {}).items():
        settings._merge(settings.sources[name].model_extra or {}, f"{path}, sources.{name}")
        _find_files(source, path)
        for key in source.keys() & {"path", "ground_points"}:
            source[key] = (path.parent / Path(source[key]).expanduser()).resolve()
    return _validate(values, str(path))


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text; save it with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        # The line itself is not shown, as it may hold a password.
        place = re.search(r"line (\d+), column (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        mark = line[int(place[2]) - 1 :][:1] if place else ""
        advice = f" {_BACKSLASHES}" if re.search(r'"[^"]*\\', line) else ""
        if not mark.isascii():  # as word processors and web pages put in
            advice = f" Retype the {unicodedata.name(mark, 'character').lower()} there."
        raise SettingsError(f"{path} is not TOML: {error}.{advice}") from None
    for key, value in _list_texts(values):
        if re.search(r"[\0-\x1f]", value):
            raise SettingsError(f"{path}: {key} holds a control character. {_BACKSLASHES}")
    return values


def _list_texts(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, Mapping):
            yield from _list_texts(value, f"{prefix}{key}.")


def _find_files(sections: dict[str, Any], settings_file: Path) -> None:
    for section, keys in _FILES.items():
        for key in sections.get(section, {}).keys() & keys:
            sections[section][key] = _find(settings_file, sections[section][key])


def _find(settings_file: Path, name: str) -> str:
    """A model's name on Hugging Face is no file, and stays as it is."""
    path = settings_file.parent / Path(name).expanduser()
    return str(path.resolve()) if path.exists() else name


def _validate(values: Mapping[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(_explain(problem) for problem in error.errors())
        raise SettingsError(f"{origin}: {problems}.") from None


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].removeprefix("Value error, ")
        is_secret = _SECRET_KEYS & set(problem["loc"]) or "://" in repr(problem["input"])
        given = "" if is_secret else f" = {problem['input']!r:.60}"
        return f"{key}{given}: {message[0].lower()}{message[1:]}"
    known = [*Settings.model_fields, *SourceSettings.model_fields]
    for section, values in Settings().model_dump().items():
        known += [f"{section}.{name}" for name in values or ()]
    close = difflib.get_close_matches(key.lower(), known, 1)
    return f"there is no setting {key}" + (f" (did you mean {close[0]}?)" if close else "")
