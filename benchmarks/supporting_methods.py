"""The four comparisons of docs/supporting-methods.md. Runs are kept for the next call."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import hand_signs, head_direction, signatures, stops
from benchmarks.clip_runs import analyse
from benchmarks.tables import print_table


def measure_stops(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    clip = data / stops.CLIP
    points = "--ground-points", clip / "ground_points.csv"
    return stops.measure(
        data, analyse(clip / "video.mp4", runs / f"{clip.name}-points", *points).path
    )


def main() -> None:
    parts = {
        "stops": measure_stops,
        "signatures": signatures.measure,
        "heads": lambda data, _: head_direction.measure(data),
        "gestures": lambda data, _: hand_signs.measure(data),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the research data folder (docs/data.md)")
    parser.add_argument("runs", type=Path, help="a folder for the runs")
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in arguments.only or parts:
            for table in parts[part](arguments.data, arguments.runs):
                print_table(*table)


if __name__ == "__main__":
    main()
