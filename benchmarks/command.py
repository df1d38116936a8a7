"""The command line of a benchmark that prints several tables."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_table

# Takes the research data and a folder for runs, and gives the arguments of `print_table`.
Part = Callable[[Path, Path], Iterable[tuple]]


def print_parts(description: str, parts: Mapping[str, Part]) -> None:
    parser = argparse.ArgumentParser(description=description)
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
