"""What the affinity is trained on."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from analytics.scenes.venues import KINDS, TUNING_SEEDS
from fformation.grouping.affinity import Affinity
from training.affinity import layouts, seating
from training.affinity.examples import LabelledPairs, draw_from_set, draw_staged
from training.affinity.fit import fit_affinity
from training.affinity.sets import RECORDINGS, LabelledSet, is_walking, load_set
from training.affinity.staged import stage_scene
from training.affinity.venues import record_venue

# For each source: the stretches or scenes to draw, and its weight in training.
# The gdet and coffeebreak sets are never used, nor any real café.
REAL = {
    "cocktailparty": (700, 12),
    "cocktailparty_head": (300, 4),
    "salsa_poster": (500, 18),
    "salsa_cocktail": (500, 15),
    "walk_eth": (500, 5),
    "walk_zara01": (500, 4),
    "walk_students03": (260, 32),
}
STAGED = {
    layouts.party: (4000, 35),
    layouts.foyer: (4000, 13),
    seating.cafe: (1600, 12),
    seating.office: (2000, 13),
    seating.classroom: (500, 6),
    layouts.audience: (300, 4),
    layouts.concourse: (1500, 2),
}
VENUES = 150, 6
STYLE_GAIN = 3.0  # large inputs need small weights, which the decay then spares
# The share seen with no angles at all. A queue seen so would teach that being close means nothing.
BLIND_SHARES = {
    layouts.party: 0.04,
    seating.cafe: 0.08,
    seating.office: 0.04,
    layouts.concourse: 0.4,
}

Corpus = dict[str, tuple[LabelledPairs, float]]


def draw_corpus(data: Path) -> Corpus:
    corpus: Corpus = {}
    for seed, (name, (count, weight)) in enumerate(REAL.items()):
        rng = np.random.default_rng(seed)
        corpus[name] = draw_from_set(load_set(data, name), count, rng), weight
    for seed, (room, (count, weight)) in enumerate(STAGED.items(), 20):
        rng = np.random.default_rng(seed)
        stage, blind_share = partial(stage_scene, room), BLIND_SHARES.get(room, 0)
        corpus[room.__name__] = draw_staged(stage, count, rng, blind_share=blind_share), weight
    count, weight = VENUES
    corpus["venues"] = draw_staged(_stage_venue, count, np.random.default_rng(30), views=8), weight
    return corpus


def fit_without(corpus: Corpus, recording: str | None) -> Affinity:
    """Leaves out every set that was made from `recording`."""
    kept = {name: part for name, part in corpus.items() if RECORDINGS.get(name, name) != recording}
    counts = np.array([len(part.pairs) for part, _ in kept.values()])
    return fit_affinity(
        LabelledPairs.join([part for part, _ in kept.values()]),
        np.repeat([weight for _, weight in kept.values()] / counts, counts),
        np.repeat(_code_styles(list(kept)), counts, axis=0),
    )


def _code_styles(names: list[str]) -> np.ndarray:
    """A row for each source that names its recording of a party, such that zero is their average.

    Some labellers count more people in than others. Told whose labels it sees, a network need not
    blame that on the cues.
    """
    recordings = np.array([RECORDINGS.get(name, "") for name in names])
    parties = sorted({name for name in recordings if name and not is_walking(name)})
    own = recordings[:, None] == parties
    return STYLE_GAIN * (own - own.mean(axis=1, keepdims=True)).astype(np.float32)


def _stage_venue(rng: Generator, times: np.ndarray) -> LabelledSet:
    kind = rng.choice(list(KINDS))
    return record_venue(kind, int(rng.integers(TUNING_SEEDS.start, TUNING_SEEDS.stop)), times)
