"""Writes marks into a settings file, and keeps its other settings, its order and its comments."""

import json
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from trackers.camera import CameraSettings

LISTS = {"ground_points": "u_px, v_px, x_m, y_m", "masks": "corners in pixels"}
TABLES = "zones", "tables", "table_tops"
MARKS = {"picture_size", *LISTS, *TABLES}


def list_marks(settings: CameraSettings) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=MARKS)


def write_settings(settings: CameraSettings) -> str:
    """A file of what is set besides the marks."""
    others = settings.model_dump(mode="json", exclude=MARKS, exclude_defaults=True)
    return tomlkit.dumps({"camera": others})


def write_marks(text: str, marks: CameraSettings) -> str:
    """What has not changed stays as it was typed."""
    document, camera = _open(text)
    new = list_marks(marks)
    if camera.get("picture_size") != new["picture_size"]:
        camera["picture_size"] = new["picture_size"]
    for key in (key for key in LISTS if camera.get(key, []) != new[key]):
        is_new = key not in camera
        camera[key] = tomlkit.array(json.dumps(new[key])).multiline(True)
        if is_new:
            camera[key].comment(LISTS[key])
    absent = {key: new[key] for key in TABLES if new[key] and key not in camera}
    for key in (key for key in TABLES if key in camera):
        for name in set(camera[key]) - new[key].keys():
            del camera[key][name]
        camera[key].update({n: c for n, c in new[key].items() if camera[key].get(n) != c})
    added = tomlkit.dumps({"camera": absent}) if absent else ""
    return "\n\n".join(filter(None, [tomlkit.dumps(document).rstrip(), added.rstrip()])) + "\n"


def make_template(text: str) -> str:
    """The file with a gap for each kind of mark, which the page that works offline fills.

    A list's value is "@key@". A table that is there holds the line "@key@" = 0.
    """
    document, camera = _open(text)
    for key in "picture_size", *LISTS:
        camera[key] = f"@{key}@"
    for key in (key for key in TABLES if key in camera):
        if f"[camera.{key}]" in text:
            for name in list(camera[key]):
                del camera[key][name]
            camera[key][f"@{key}@"] = 0
        else:
            del camera[key]
    return tomlkit.dumps(document)


def _open(text: str) -> tuple[tomlkit.TOMLDocument, Any]:
    document = tomlkit.parse(text)
    if isinstance(document.get("camera"), InlineTable):  # to which nothing could be added below
        document["camera"] = document.pop("camera").unwrap()
    document.setdefault("camera", tomlkit.table())
    return document, document["camera"]
