"""`fformation`, with a stopwatch on each stage: python -m benchmarks.stage_times OUT.json ARGS...

Finding people includes the features of those who are followed. Stages run in three threads,
so their times add up to more than the whole.
"""

import atexit
import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path

from analytics.cli.main import main
from analytics.media.frames import Frame
from analytics.pipeline.single import Pipeline
from analytics.running.recorder import Recorder
from fformation.orientation.network import NetworkFeatures
from trackers.camera import FloorLocator
from trackers.detectors.following import Follower
from trackers.tracking import Tracker

STAGES = {
    "colour": [(Frame, "to_rgb")],
    "finding people": [(Follower, "look")],
    "features": [(NetworkFeatures, "extract")],
    "tracking": [(Tracker, "push"), (Tracker, "flush")],
    "floor": [(FloorLocator, "look"), (FloorLocator, "push"), (FloorLocator, "flush")],
    "solver and groups": [(Pipeline, "solve"), (Pipeline, "_release")],
    "writing": [(Recorder, "commit")],
}


def start_stopwatches() -> Counter[str]:
    """Gives the seconds in each stage, which go on counting."""
    seconds: Counter[str] = Counter(dict.fromkeys(STAGES, 0))

    def timed(stage: str, method: Callable) -> Callable:
        @wraps(method)
        def call(*arguments: object, **options: object) -> object:
            start = time.perf_counter()
            result = method(*arguments, **options)
            seconds[stage] += time.perf_counter() - start
            return result

        return call

    for stage, methods in STAGES.items():
        for owner, name in methods:
            setattr(owner, name, timed(stage, getattr(owner, name)))
    return seconds


if __name__ == "__main__":
    out, seconds = Path(sys.argv.pop(1)), start_stopwatches()
    atexit.register(lambda: out.write_text(json.dumps(seconds)))
    main()
