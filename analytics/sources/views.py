"""Whether two files show the same view."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from analytics.errors import MENDABLE
from analytics.media.thumbnails import (
    ALIKE_SHARE,
    find_edges,
    measure_likeness,
    sample_thumbnails,
)
from analytics.sources.recording import VideoClip

KEPT_FILES = 256  # at 50 kB a picture


class Views:
    """Looks beyond files' first frames only where those leave a doubt."""

    def __init__(self) -> None:
        self._first = lru_cache(KEPT_FILES)(lambda clip: find_edges(clip.facts.thumbnail))
        self._sample = lru_cache(KEPT_FILES)(_sample_edges)

    def match_at_first(self, clip: VideoClip, other: VideoClip) -> bool | None:
        return _judge([self._first(clip)], [self._first(other)])

    def match(self, clip: VideoClip, other: VideoClip) -> bool | None:
        """None if either is too dark or blank to tell."""
        # A file may open on black, or on whoever started the camera.
        return self.match_at_first(clip, other) or _judge(self._all(clip), self._all(other))

    def _all(self, clip: VideoClip) -> list[np.ndarray]:
        return [self._first(clip), *self._sample(clip.path, clip.facts.duration_s)]


def _sample_edges(path: Path, duration_s: float | None) -> list[np.ndarray]:
    with suppress(*MENDABLE):  # a recorder may have deleted it by now
        return [find_edges(thumbnail) for thumbnail in sample_thumbnails(path, duration_s)]
    return []


def _judge(ones: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> bool | None:
    shares = [measure_likeness(one, other) for one, other in product(ones, others)]
    known = [share for share in shares if share is not None]
    return max(known) >= ALIKE_SHARE if known else None
