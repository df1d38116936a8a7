"""The settings and models that a source used. Only what the user gave is held to."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from analytics.errors import RunError
from analytics.settings import Settings
from analytics.store.info import SettingsChange, SourceInfo
from analytics.store.migrations import list_given_settings

# They may hold addresses.
_UNSTORED = {"sources", "live", "events"}
# The rows' timestamps follow these, and can be made again.
CLOCK_SETTINGS = {
    "recording.start",
    "recording.name_pattern",
    "recording.time_zone",
    "recording.container_time",
}
# These change nothing that was found in the pictures, so they may differ when a run is resumed.
_FREE_SETTINGS = {
    *CLOCK_SETTINGS,
    "camera.zones",
    "output.seal_every_s",
    "output.keep_days",
    "recording.join",
}
# A live camera's are derived from `live.lag_s`.
_LAGS = {"tracking.lag_s", "orientation.lag_s", "orientation.hindsight_s", "grouping.lag_s"}


def describe_settings(settings: Settings) -> dict[str, Any]:
    """The fields of `SourceInfo` that record them."""
    given = _flatten(settings.model_dump(exclude=_UNSTORED, exclude_unset=True))
    return {
        "settings": _to_json(settings),
        "given_settings": sorted(given),
        "zones": settings.camera.zones,
    }


def recall_settings(info: SourceInfo, settings: Settings) -> Settings:
    """`settings`, with what the user gave this source before and has not given now."""
    stored, now = _flatten(info.settings), describe_settings(settings)["given_settings"]
    known = _flatten(_to_json(settings))
    sections: dict[str, dict[str, Any]] = {}
    # Nothing is removed unless that is asked for this time.
    for key in (set(list_given_settings(info)) & known.keys()) - {*now, "output.keep_days"}:
        section, name = key.split(".")
        sections.setdefault(section, {})[name] = stored[key]
    return settings.replace(**sections)


def list_differences(info: SourceInfo, settings: Settings) -> dict[str, tuple[Any, Any]]:
    """Each setting that is not what the source used, before and now."""
    before, now = _flatten(info.settings), _flatten(_to_json(settings))
    shared = sorted(before.keys() & now.keys())
    return {key: (before[key], now[key]) for key in shared if before[key] != now[key]}


def check_same_settings(info: SourceInfo, settings: Settings) -> None:
    """Refuses what the user now gives differently. A new default is not theirs."""
    given = set(describe_settings(settings)["given_settings"]) - _FREE_SETTINGS
    changes = [
        f"{key} was {before!r:.40} and is now {now!r:.40}"
        for key, (before, now) in list_differences(info, settings).items()
        if key in given and not (info.is_live and key in _LAGS)
    ]
    if changes:
        raise RunError(
            f"the source '{info.name}' was begun with other settings ({'; '.join(changes)}): "
            "give the same ones, or another --out. `fformation regroup` applies other grouping "
            "or ground points without the video."
        )


def find_change(
    info: SourceInfo, settings: Settings, checksums: Mapping[str, str], from_frame: int
) -> SettingsChange | None:
    """What will make the rows from this frame on differ in kind from those before."""
    changed = {k: v for k, v in list_differences(info, settings).items() if k not in _FREE_SETTINGS}
    for role, checksum in checksums.items():
        if info.models.get(role, checksum) != checksum:
            changed[f"models.{role}"] = info.models[role], checksum
    if not changed:
        return None
    return SettingsChange(from_frame=from_frame, version=version("fformation"), changed=changed)


def _to_json(settings: Settings) -> dict[str, Any]:
    return json.loads(json.dumps(settings.model_dump(exclude=_UNSTORED), default=str))


def _flatten(settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {f"{name}.{key}": v for name, section in settings.items() for key, v in section.items()}
