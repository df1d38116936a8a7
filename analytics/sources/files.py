"""Finding the videos in folders, and what each says of itself."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from analytics.errors import MENDABLE
from analytics.media.sequence import is_sequence
from analytics.media.video import VideoFacts, VideoFile, to_text
from analytics.settings.sources import RecordingSettings
from analytics.sources.names import read_names
from analytics.sources.recording import VideoClip
from analytics.sources.starts import read_named_starts
from analytics.store.guard import MARKER

VIDEO_SUFFIXES = re.compile(
    r"\.(mp4|m4v|mov|3gp|mkv|webm|avi|m?2?ts|mpe?g|vob|flv|wmv|asf|dav|mxf|ogv|dv|y4m|mjpe?g"
    r"|h?26[45]|hevc)",
    re.IGNORECASE,
)
PROXY_SUFFIXES = {".lrv", ".lrf", ".thm"}
PROBING_THREADS = 4  # they hide a network disk's delay; each holds a decoder

Skipped = list[tuple[Path, str]]  # with the reason


def list_videos(folder: Path, has_fps: bool, skipped: Skipped) -> tuple[list[Path], list[Path]]:
    """The videos in it and its subfolders, and the folders of numbered pictures that are left out.

    Those folders are the videos where there are no others, and `has_fps`.
    """
    videos, sequences, others = [], [], []

    def note(error: OSError) -> None:
        skipped.append((Path(error.filename), "cannot be listed"))

    for parent, folders, names in os.walk(folder, onerror=note):
        if MARKER in names:
            skipped.append((Path(parent), "a run"))
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if is_sequence(names):
            sequences.append(Path(parent))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in PROXY_SUFFIXES:
                skipped.append((path, "a proxy or thumbnail"))
            elif VIDEO_SUFFIXES.fullmatch(path.suffix):
                videos.append(path)
            else:
                others.append(path)
    if has_fps and not videos:
        videos, sequences = sequences, []
    analysed = set(videos)
    skipped += [(path, "not named like a video") for path in others if path.parent not in analysed]
    return videos, sequences


def probe_files(
    paths: Sequence[Path], settings: RecordingSettings
) -> tuple[list[VideoClip], dict[Path, str]]:
    """Those that can be read, with the starts that their names give, and why the rest cannot."""

    def probe(path: Path) -> VideoFacts | str:
        try:
            return VideoFile(path, settings.fps, settings.pixel_aspect).probe()
        except MENDABLE as error:
            return to_text(str(error))

    with ThreadPoolExecutor(PROBING_THREADS) as threads:
        probed = dict(zip(paths, threads.map(probe, paths), strict=True))
    names = read_names(paths, settings.name_pattern)
    clips = [
        VideoClip(p, facts, names[p]) for p, facts in probed.items() if not isinstance(facts, str)
    ]
    failures = {path: problem for path, problem in probed.items() if isinstance(problem, str)}
    return read_named_starts(clips, settings), failures
