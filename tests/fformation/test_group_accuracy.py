"""Floors on real labels. The shipped affinity was fitted to most of these sets, so they guard
against a loss of accuracy and do not measure it: benchmarks.accuracy does that."""

from dataclasses import replace

import pytest

from fformation.grouping import Decider, GroupingSettings
from training.affinity.noise import select_frames
from training.affinity.sets import is_walking, load_set

MOST_FRAMES = 330


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("cocktailparty", 0.72),
        ("cocktailparty_head", 0.65),
        ("salsa_poster", 0.86),
        ("salsa_cocktail", 0.565),
        ("gdet_s1", 0.59),
        ("gdet_s2", 0.7),
        ("gdet_s3", 0.47),
        ("coffeebreak_seq1", 0.5),
        ("walk_eth", 0.69),
        ("walk_zara01", 0.85),
        ("walk_students03", 0.795),
    ],
)
def test_exact_f1_on_the_first_frames(data, name, floor):
    labelled = load_set(data, name)
    recording = select_frames(labelled.recording, slice(MOST_FRAMES))
    frames = [frame for frame in labelled.labelled_frames if frame <= recording.frames[-1]]
    part = replace(labelled, recording=recording, labelled_frames=frames)
    scores = part.score(part.decide(Decider(GroupingSettings())))
    assert scores["exact_pooled" if is_walking(name) else "exact"].f1 >= floor
