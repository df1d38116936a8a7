"""What one camera gains on a poor picture from another's angles, on frames it was not taught on."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd


def measure_teaching(data: Path, runs: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    yield from ()
