"""Accuracy and speed of grouping, as in docs/grouping.md: python -m benchmarks.groups DATA"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.group_sets import RECORDINGS, LabelledSet, load_set
from fformation.grouping import Group, Grouper, GroupingSettings, People
from fformation.grouping.affinity import Affinity, load_shipped
from training.affinity.corpus import draw_corpus, fit_without
from training.affinity.noise import as_video

CONFIDENCE_BANDS = [0.7, 0.8, 0.9, 0.97]


def report_accuracy(data: Path) -> None:
    corpus = draw_corpus(data)
    held_out = {name: fit_without(corpus, name) for name in set(RECORDINGS.values())}
    verdicts = []
    print("| Set | Held out | Held out, 2/3 | Held out, 1 s lag | Held out, noisy | Shipped |")
    for name, recording in RECORDINGS.items():
        labelled, affinity = load_set(data, name), held_out[recording]
        noisy = replace(labelled, recording=as_video(labelled.recording, np.random.default_rng(0)))
        pooled = "_pooled" if name.startswith("walk") else ""
        found = _find(labelled, affinity)
        figures = [
            labelled.score(found)["exact" + pooled],
            labelled.score(found)["two_thirds" + pooled],
            labelled.score(_find(labelled, affinity, lag_s=1))["exact" + pooled],
            labelled.score(_find(noisy, affinity))["exact" + pooled],
            labelled.score(_find(labelled, load_shipped()))["exact" + pooled],
        ]
        print(f"| `{name}` |", " | ".join(f"{score.f1:.3f}" for score in figures), "|", flush=True)
        verdicts += [
            (group.confidence, set(group.members) in labelled.truth.get(frame, []))
            for frame in labelled.labelled_frames
            for group in found.get(frame, [])
        ]
    confidence, right = np.array(verdicts).T
    bands = np.digitize(confidence, CONFIDENCE_BANDS)
    print(
        f"\nHeld-out groups in bands of confidence cut at {CONFIDENCE_BANDS}:", np.bincount(bands)
    )
    print("Share exactly right:", (np.bincount(bands, right) / np.bincount(bands)).round(2))


def report_speed() -> None:
    times = {count: min(_time_frame(count) for _ in range(3)) for count in (20, 100, 1000)}
    for count, seconds in times.items():
        print(f"{count} people at 25 fps: {1000 * seconds:.2f} ms of CPU a frame")
    print(f"1000 people take {times[1000] / times[100]:.1f} times as long as 100")


def _find(labelled: LabelledSet, affinity: Affinity, **settings: float) -> dict[int, list[Group]]:
    return labelled.find_groups(Grouper(GroupingSettings(**settings), affinity=affinity))


def _time_frame(count: int, duration_s: float = 30) -> float:
    """A party of circles of four, 2.5 m apart, seen with the noise of video."""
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of research data")
    report_accuracy(parser.parse_args().data)
    report_speed()
