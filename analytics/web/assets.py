"""The pages' files, among them the report's drawing code as a module."""

import re
from importlib.resources import files
from pathlib import PurePath
from typing import NamedTuple

# Windows takes media types from its registry, where a script's is often wrong.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_CHARTS = "draw", "labels", "floor", "replay", "timeline", "network", "bars"


class Asset(NamedTuple):
    text: str
    media_type: str


def list_assets() -> dict[str, Asset]:
    texts = {"charts.js": _export_charts()}
    static = files(__package__) / "static"
    for prefix, folder in ("", static), ("calibrate/", static / "calibrate"):
        own = (file for file in folder.iterdir() if PurePath(file.name).suffix in _TYPES)
        texts |= {prefix + file.name: file.read_text("utf-8") for file in own}
    return {name: Asset(text, _TYPES[PurePath(name).suffix]) for name, text in texts.items()}


def join_modules(*names: str) -> str:
    """One script for a page that loads nothing. Each module follows those that it imports."""
    assets = list_assets()
    return "\n".join(re.sub(r"(?m)^(import .*\n|export )", "", assets[n].text) for n in names)


def _export_charts() -> str:
    folder = files("analytics.outputs") / "report" / "assets"
    text = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _CHARTS)
    return re.sub(r"(?m)^(?=function |const )", "export ", text)
