"""What the affinity is trained on."""

from pathlib import Path

import numpy as np

from fformation.grouping.affinity import Affinity
from training.affinity.examples import Examples, draw_from_set, draw_staged
from training.affinity.fit import fit_affinity
from training.affinity.sets import RECORDINGS, is_walking, load_set

# For each set, the pairs to draw and the weight of each; crowded sets have many easy pairs.
# gdet_s1 has an assumed scale and four directions, and is never used.
PAIRS = {
    "cocktailparty": (16_000, 4),
    "cocktailparty_head": (8_000, 4),
    "salsa_poster": (90_000, 1),
    "salsa_cocktail": (90_000, 1),
    "walk_eth": (12_000, 3),
    "walk_zara01": (12_000, 3),
    "walk_students03": (100_000, 1),
    "staged": (60_000, 2),
}
STYLE_GAIN = 3.0  # large inputs need small weights, which the decay then spares


def draw_corpus(data: Path) -> dict[str, Examples]:
    corpus = {}
    for seed, (name, (pairs, _)) in enumerate(PAIRS.items()):
        rng = np.random.default_rng(seed)
        if name == "staged":
            corpus[name] = draw_staged(pairs, rng)
        else:
            corpus[name] = draw_from_set(load_set(data, name), pairs, rng)
    return corpus


def fit_without(corpus: dict[str, Examples], recording: str | None) -> Affinity:
    """Leaves out every set that was made from `recording`."""
    kept = [name for name in corpus if RECORDINGS.get(name, name) != recording]
    counts = [len(corpus[name].pairs) for name in kept]
    return fit_affinity(
        Examples.join([corpus[name] for name in kept]),
        np.repeat([PAIRS[name][1] for name in kept], counts),
        np.repeat(_code_styles(kept), counts, axis=0),
    )


def _code_styles(names: list[str]) -> np.ndarray:
    """A row for each set that names its recording of formations, such that zero is their average.

    Some labellers count more people in than others. Told whose labels it sees, a network need not
    blame that on the cues.
    """
    recordings = np.array([RECORDINGS.get(name, name) for name in names])
    parties = sorted({name for name in recordings if name != "staged" and not is_walking(name)})
    own = recordings[:, None] == parties
    return STYLE_GAIN * (own - own.mean(axis=1, keepdims=True)).astype(np.float32)
