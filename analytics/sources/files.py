"""Finding the videos in folders, and which of them are one camera's."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from analytics.settings.sources import RecordingSettings
from analytics.sources.names import Name, read_name, sort_naturally
from analytics.store.run import MARKER

VIDEO_SUFFIXES = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|m?2?ts|mpe?g|vob|flv|wmv|asf|dav|mxf|ogv|dv|y4m|mjpe?g"
    r"|h?26[45]|hevc)",
    re.IGNORECASE,
)
PROXY_SUFFIXES = {".lrv", ".lrf", ".thm"}
# Folders that divide one camera's files by day or by hour, or when a card's folder is full.
_DIVIDERS = re.compile(r"(/20\d\d[-_/]?[01]\d[-_/]?[0-3]\d(/[0-2]\d)?|(/DCIM)?/\d{3}GOPRO)(?=/|$)")


@dataclass(frozen=True)
class Series:
    """One camera's files, in order."""

    folder: Path
    label: str
    files: list[tuple[Path, Name]]


def list_videos(folder: Path, skipped: list[tuple[Path, str]]) -> list[Path]:
    """Those in subfolders too. Everything else is added to `skipped`, with the reason."""
    videos = []

    def note(error: OSError) -> None:
        skipped.append((Path(error.filename), "cannot be listed"))

    for parent, folders, names in os.walk(folder, onerror=note):
        if MARKER in names:
            skipped.append((Path(parent), "a run"))
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in PROXY_SUFFIXES:
                skipped.append((path, "a proxy or thumbnail"))
            elif VIDEO_SUFFIXES.fullmatch(path.suffix):
                videos.append(path)
            else:
                skipped.append((path, "not named like a video"))
    return videos


def group_files(
    paths: Iterable[Path], settings: RecordingSettings, by_number: bool
) -> list[Series]:
    """With `by_number`, files that differ only in their last number are one camera's too."""
    groups: dict[tuple, list[tuple[Path, Name]]] = defaultdict(list)
    for path in paths:
        name = read_name(path, settings.name_pattern)
        # The pattern may reach into the folders' names.
        parent = path.parents[(settings.name_pattern or "").count("/") if name.time else 0]
        folder = Path(_DIVIDERS.sub("", parent.as_posix()) or "/")
        is_joined = settings.join == "auto" and (name.is_sure or by_number)
        if settings.join == "all":
            groups[Path(), "", None].append((path, name))
        elif is_joined and name.series is not None:
            kind = (name.time is None, name.is_sure)
            groups[folder, name.series, kind].append((path, name))
        else:
            groups[path.parent, path.stem, path.name].append((path, name))
    found = []
    for (folder, label, _), files in groups.items():
        if settings.join == "all":
            folder = Path(os.path.commonpath([path.parent for path, _ in files]))
        if len(files) == 1 and not (by_number and files[0][1].is_sure and settings.join != "none"):
            folder, label = files[0][0].parent, files[0][0].stem
        found.append(Series(folder, label or folder.name, _sort(files)))
    return found


def _sort(files: list[tuple[Path, Name]]) -> list[tuple[Path, Name]]:
    files = sorted(files, key=lambda file: sort_naturally(file[0].as_posix()))
    if all(name.time for _, name in files):
        return sorted(files, key=lambda file: file[1].time or 0)
    if all(name.number and name.is_sure for _, name in files):
        return sorted(files, key=lambda file: file[1].number or (0, 0))
    return files
