"""The four comparisons of docs/supporting-methods.md. Runs are kept for the next call."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks import hand_signs, head_direction, signatures, stops
from benchmarks.clip_runs import analyse
from benchmarks.command import print_parts


def measure_stops(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    clip = data / stops.CLIP
    points = "--ground-points", clip / "ground_points.csv"
    return stops.measure(
        data, analyse(clip / "video.mp4", runs / f"{clip.name}-points", *points).path
    )


if __name__ == "__main__":
    parts = {
        "stops": measure_stops,
        "signatures": signatures.measure,
        "heads": lambda data, _: head_direction.measure(data),
        "gestures": lambda data, _: hand_signs.measure(data),
    }
    print_parts(__doc__, parts)
