"""The tables of docs/accuracy.md. Runs have default settings, and are kept for the next call."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import ablation, groups, orientation_network
from benchmarks.clip_runs import analyse
from benchmarks.clip_scores import score_conversation, score_orientation
from benchmarks.tables import print_table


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


def main() -> None:
    parts = {
        "video": measure_video,
        "groups": lambda data, _: groups.measure(data),
        "crops": lambda data, _: orientation_network.measure(data),
        "ablation": ablation.measure,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data folder (docs/data.md)")
    parser.add_argument("runs", type=Path, help="a folder for videos and runs")
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    arguments = parser.parse_args()
    arguments.runs.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in arguments.only or parts:
            for table in parts[part](arguments.data, arguments.runs):
                print_table(*table)


if __name__ == "__main__":
    main()
