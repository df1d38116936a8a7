"""The four comparisons of docs/supporting-methods.md, as Markdown tables."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import hand_signs, head_direction, stops

PARTS = ["stops", "signatures", "heads", "gestures"]


def measure_stops(data: Path, run: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if run is None:
            run, clip = Path(scratch) / "run", data / stops.CLIP
            options = ["--ground-points", clip / "ground_points.csv", "--out", run]
            command = [sys.executable, "-m", "analytics", "run", clip / "video.mp4", *options]
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        yield from stops.measure(data, run)


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|---|{'---:|' * len(table.columns)}")
    for name, row in table.iterrows():
        cells = ("" if pd.isna(value) else f"{value:.1f}" for value in row)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    parser.add_argument("--run", type=Path, help=f"a run of {stops.CLIP} with its ground points")
    arguments = parser.parse_args()
    tables = {
        "stops": measure_stops(arguments.data, arguments.run),
        "heads": head_direction.measure(arguments.data),
        "gestures": hand_signs.measure(arguments.data),
    }
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for part in arguments.only or PARTS:
            for title, table in tables[part]:
                print_table(title, table)


if __name__ == "__main__":
    main()
