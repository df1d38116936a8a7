"""Step 5: lets users keep what they fitted with the last release's network.

`python -m training.orientation.conversion WORK RELEASE FOLDER`, where RELEASE is a checkout of that
release. Its own code describes the same people as today's does, in a process of its own.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from fformation import directions
from fformation.features import Conversion
from fformation.orientation.network import NetworkFeatures
from fformation.orientation.sums import save_sums
from training.orientation.render import gather

ROOMS = 100
DESCRIBE = """
import pickle, sys
from fformation.orientation.network import NetworkFeatures
network = NetworkFeatures()
found = [network.extract(image, box[None]) for image, box in pickle.load(sys.stdin.buffer)]
parts = [[getattr(each, part)[0] for each in found] for part in ("body", "head")]
pickle.dump((network.checksum, parts), sys.stdout.buffer)
"""


def fit_conversion(earlier: np.ndarray, now: np.ndarray, degrees: np.ndarray) -> Conversion:
    known = np.isfinite(degrees)
    earlier, now, count = earlier[known].astype(float), now[known], known.sum()
    # The probabilities among the features sum to one, so one direction holds only rounding.
    matrix = np.linalg.lstsq(earlier, now, rcond=1e-4)[0].T
    rest = now - earlier @ matrix.T
    sums = matrix, rest.T @ rest / count, directions.encode(degrees[known]).T @ rest / count
    return Conversion(*(each.astype(np.float32) for each in sums))


def main(work: Path, release: Path, folder: Path) -> None:
    people = [each for each in gather(work, ROOMS)[0] if each.present and each.box is not None]
    pictures = [(each.image, each.box) for each in people]
    command = [sys.executable, "-E", "-c", DESCRIBE]
    answer = subprocess.check_output(command, input=pickle.dumps(pictures), cwd=release)
    checksum, earlier = pickle.loads(answer)
    network = NetworkFeatures(folder=folder)
    found = [network.extract(image, box[None]) for image, box in pictures]
    body, head = (
        fit_conversion(
            np.array(rows),
            np.concatenate([getattr(each, part) for each in found]),
            np.array([getattr(each, f"{part}_deg") for each in people]),
        )
        for part, rows in zip(("body", "head"), earlier, strict=True)
    )
    save_sums(folder / f"from_{checksum[:8]}.npz", checksum, body, head)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
