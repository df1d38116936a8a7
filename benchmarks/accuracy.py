"""The tables of docs/accuracy.md. Runs have default settings, and are kept for the next call."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks import ablation, anatomy, groups, orientation_network
from benchmarks.clip_runs import analyse
from benchmarks.clip_scores import score_conversation, score_orientation
from benchmarks.command import print_parts


def measure_video(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    clip, rows = data / "video" / "epfl_campus4_c0", {}
    for name, suffix, options in (
        ("Self-calibrated", "", []),
        ("With ground points", "-points", ["--ground-points", clip / "ground_points.csv"]),
    ):
        run = analyse(clip / "video.mp4", runs / f"{clip.name}{suffix}", *options)
        rows[name] = score_orientation(clip, run)._asdict() | score_conversation(run)._asdict()
    rows["Self-calibrated"]["floor_error"] = float("nan")
    yield "campus4, from video", pd.DataFrame(rows).T, 2


if __name__ == "__main__":
    parts = {
        "video": measure_video,
        "groups": lambda data, _: groups.measure(data),
        "crops": lambda data, _: orientation_network.measure(data),
        "anatomy": lambda data, _: anatomy.measure(data),
        "ablation": ablation.measure,
    }
    print_parts(__doc__, parts)
