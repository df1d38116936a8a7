"""Accuracy and speed of grouping. benchmarks.accuracy prints these tables."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fformation.grouping import Grouper, GroupingSettings, People
from fformation.grouping.affinity import Affinity, load_shipped
from training.affinity.corpus import draw_corpus, fit_without
from training.affinity.noise import as_video
from training.affinity.sets import RECORDINGS, LabelledSet, is_walking, load_set

PARTIES = ["cocktailparty", "salsa_poster", "salsa_cocktail"]
LIVE_LAG_S = 1.0


def measure(data: Path) -> Iterator[tuple[str, pd.DataFrame, int]]:
    yield "Groups from positions and angles: F1", measure_accuracy(data), 3
    yield "The cost of grouping", measure_speed(), 2


def measure_accuracy(data: Path) -> pd.DataFrame:
    """F1 on each set, and the mean of the three parties. Walking sets are pooled over frames.

    All columns but the last use an affinity that was fitted without the set's recording.
    """
    corpus = draw_corpus(data)
    held_out = {name: fit_without(corpus, name) for name in set(RECORDINGS.values())}
    scores = {
        name: _score_set(load_set(data, name), held_out[recording], is_walking(name))
        for name, recording in RECORDINGS.items()
    }
    scores["mean of the three parties"] = {
        column: float(np.mean([scores[name][column] for name in PARTIES]))
        for column in scores[PARTIES[0]]
    }
    return pd.DataFrame(scores).T


def measure_speed() -> pd.DataFrame:
    """CPU time for a party at 25 frames a second."""
    times = pd.Series({f"{count} people": _time_frame(count) for count in (20, 100, 1000)})
    return pd.DataFrame({"ms a frame": 1000 * times, "Against 100": times / times["100 people"]})


def _score_set(labelled: LabelledSet, held_out: Affinity, pooled: bool) -> dict[str, float]:
    def score(chosen: LabelledSet, affinity: Affinity, **settings: float) -> list[float]:
        grouper = Grouper(GroupingSettings(**settings), affinity=affinity)
        scores = chosen.score(chosen.find_groups(grouper))
        return [scores[match + "_pooled" * pooled].f1 for match in ("exact", "two_thirds")]

    noisy = replace(labelled, recording=as_video(labelled.recording, np.random.default_rng(0)))
    exact, two_thirds = score(labelled, held_out)
    return {
        "Exact": exact,
        "2/3": two_thirds,
        "Exact, 1 s lag": score(labelled, held_out, lag_s=LIVE_LAG_S)[0],
        "Exact, video noise": score(noisy, held_out)[0],
        "Exact, shipped affinity": score(labelled, load_shipped())[0],
    }


def _time_frame(count: int, duration_s: float = 30) -> float:
    """Circles of four, 2.5 m apart, seen with the noise of video."""
    rng = np.random.default_rng(0)
    ids = np.arange(count)
    circle, place = np.divmod(ids, 4)
    bearings = np.pi / 2 * place + circle
    centres = 2.5 * np.column_stack(np.divmod(circle, int(np.sqrt(count / 4))))
    positions = centres + 0.6 * np.column_stack([np.cos(bearings), np.sin(bearings)])
    sure = np.full(count, 0.9)
    frames = []
    for time_s in np.arange(0, duration_s, 1 / 25):
        body, head = np.degrees(bearings) + 180 + rng.normal(0, 20, (2, count))
        seen = positions + rng.normal(0, 0.15, (count, 2))
        frames.append(People(time_s, ids, seen, body, head, sure, sure))
    grouper, start = Grouper(GroupingSettings()), time.process_time()
    for people in frames:
        grouper.push(people)
    grouper.flush()
    return (time.process_time() - start) / len(frames)
