"""`fformation run --dry-run`: what would be analysed, in what order, and at what cost."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from analytics.cli.progress import format_duration
from analytics.cores import count_cores
from analytics.media.video import to_text
from analytics.running.recording import is_done
from analytics.sources.plan import Plan, Source
from analytics.sources.recording import VideoClip, measure_breaks
from analytics.store.run import Run

# Roughly, for the default detector on a server's core. An empty scene costs far less.
CORE_S_PER_KEYFRAME = 0.2
CORE_S_PER_MEGAPIXEL = 0.002  # to decode it
BYTES_PER_ROW = 60  # in Parquet, of all tables together
ASSUMED_PEOPLE = 5  # the estimate says so
MOST_LISTED = 10  # skipped files of one kind


def print_plan(plan: Plan, run: Run, duration_s: float | None) -> None:
    known = {info.name: info for info in run.sources()}
    work_s = rows = 0.0
    for source in plan.sources:
        if source.address:
            print(f"{source.name}: a live camera at {source.address}")
            continue
        info = known.get(source.name)
        state = "new" if info is None else "finished" if is_done(source, info) else "to be resumed"
        files = f"{len(source.clips)} file{'s' * (len(source.clips) > 1)}"
        print(f"{source.name}: {files}, {format_duration(source.duration_s)}, {state}")
        for line in [*_list_clips(source.clips), *source.reasons, *source.notes]:
            print(f"  {line}")
        if state != "finished":
            seconds = min(source.duration_s, duration_s or source.duration_s)
            work_s += seconds * _estimate_work(source)
            rows_per_s = source.settings.output.rows_per_s or source.clips[0].facts.fps
            rows += seconds * min(rows_per_s, source.clips[0].facts.fps) * (ASSUMED_PEOPLE + 1)
    for line in _list_skipped(plan.skipped):
        print(f"Skipped: {line}")
    for failure in plan.failures:
        print(f"Unusable: {failure}")
    if work_s:
        cores = count_cores()
        print(
            f"Expected: roughly {format_duration(work_s / cores)} on {cores} cores, and "
            f"{decimal(round(rows * BYTES_PER_ROW))} of disk, with {ASSUMED_PEOPLE} people in view."
        )


def _list_skipped(skipped: Sequence[tuple[Path, str]]) -> list[str]:
    """Many in one folder for one reason, such as a recorder's snapshots, make one line."""
    alike = defaultdict(list)
    for path, reason in skipped:
        alike[path.parent, reason].append(to_text(path))
    lines = []
    for (_, reason), paths in alike.items():
        if len(paths) > MOST_LISTED:
            paths = [f"{paths[0]} and {len(paths) - 1} more"]
        lines += [f"{path} ({reason})" for path in paths]
    return lines


def _list_clips(clips: Sequence[VideoClip]) -> list[str]:
    lines = []
    for clip, break_s in zip(clips, measure_breaks(clips), strict=True):
        start = clip.start.isoformat(" ", "seconds") if clip.start else "-"
        length = format_duration(clip.facts.duration_s) if clip.facts.duration_s else "?"
        mark = "" if break_s == 0 else "  (overlap)" if (break_s or 0) < 0 else "  (after a gap)"
        shape = "{}x{}, {:g} fps".format(*clip.facts.size, round(clip.facts.fps, 2))
        lines.append(f"{start}  {length}  {shape}  {to_text(clip.path)}{mark}")
    return lines


def _estimate_work(source: Source) -> float:
    """Core-seconds for each second of video."""
    facts = source.clips[0].facts
    keyframes_per_s = min(source.settings.detector.keyframes_per_s, facts.fps)
    megapixels_per_s = facts.size[0] * facts.size[1] * facts.fps / 1e6
    return keyframes_per_s * CORE_S_PER_KEYFRAME + megapixels_per_s * CORE_S_PER_MEGAPIXEL
