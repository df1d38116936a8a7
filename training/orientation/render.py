"""Step 2: rendered people with exact angles. `python -m training.orientation.render WORK`

They supply what photographs lack: steep views, and heads turned far from the body.
"""

import sys
from pathlib import Path

import numpy as np

from analytics.scenes.portrait import render_portrait
from fformation.orientation.crops import frame_squares
from training.orientation import samples
from training.orientation.labels import HEAD_WINDOW_M
from training.orientation.samples import Sample

# Far from the small seeds of the demo, the tests and the benchmarks.
SEEDS = range(1_000_000, 1_005_000)


def render(seed: int) -> Sample:
    portrait = render_portrait(seed)
    side = HEAD_WINDOW_M * portrait.head[2] / 0.24
    return Sample(
        "rendered",
        seed,
        portrait.picture,
        np.array(portrait.box, float),
        portrait.body_view_deg,
        portrait.head_view_deg,
        frame_squares(portrait.head[None, :2], np.array([side]))[0],
        portrait.opacity,
    )


if __name__ == "__main__":
    samples.save([render(seed) for seed in SEEDS], Path(sys.argv[1]) / "rendered.pickle")
