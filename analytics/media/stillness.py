"""Telling, without decoding it, that nothing moves in a group of pictures (GOP).

Whoever is there at one of its ends shows in those two keyframes. Whoever comes and goes in between
makes its packets larger than those of the GOPs around it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import av
import numpy as np

from trackers.detectors.changes import Changes, Thumbnail

NEIGHBOURS = 5  # GOPs on each side that say what is usual
FEWEST_ALIKE = 3  # GOPs of one length; a scene at rest gives an encoder no reason to vary that
MOST_WAITING_BYTES = 48_000_000
SHORTEST_GOP = 8  # frames: with fewer, the keyframes are most of the work anyway
# Bytes are counted over a second, in keyframes, whose size follows the picture's size and quality.
# A walker a sixth as tall as the picture added 0.05 to 0.09, and a sensor's noise mostly under 0.04
# (x264 at CRF 23, 720p). Less would decode more of an empty room; more would miss that walker.
MOST_EXTRA = 0.04
# Where packets are small, far less shows, as a share of their usual size.
LEAST_GROWTH, GROWTH_DEVIATIONS = 0.02, 3.0
# A stream that spends more than this on noise may be held to a bit rate, which hides a small
# walker. Then only GOPs are skipped that are too short for anyone small to get far.
MOST_SPENT, BRIEF_S = 1.5, 2.5
# Cameras print a clock near the top or the bottom. Shares of the picture's height.
CAPTION_BAND, TALLEST_CAPTION = 0.125, 0.07

Gop = list[av.Packet]


def mark_still(
    gops: Iterable[Gop], show_keyframe: Callable[[Gop], np.ndarray | None]
) -> Iterator[tuple[Gop, bool]]:
    """The same GOPs, each with whether it is still. It reads some GOPs ahead."""
    ahead: deque[Gop] = deque()
    sizes: deque[np.ndarray] = deque(maxlen=2 * NEIGHBOURS + 1)
    changes: Changes | None = None  # has seen the keyframe of the first GOP ahead

    def is_unchanged(changes: Changes, gop: Gop) -> bool:
        if (image := show_keyframe(gop)) is None:
            return False
        change = changes.find(Thumbnail(image))
        return change is None or _are_captions(change.rectangles / len(image))

    def judge() -> tuple[Gop, bool]:
        nonlocal changes
        own, gop = sizes[-len(ahead)], ahead.popleft()
        if not ahead or not _is_quiet(own, sizes, _measure_length_s(gop, ahead[0])):
            changes = None
            return gop, False
        if changes is None:
            is_unchanged(changes := Changes(), gop)
        return gop, is_unchanged(changes, ahead[0])

    for gop in gops:
        ahead.append(gop)
        sizes.append(np.array([packet.size for packet in gop], float))
        waiting_bytes = sum(each.sum() for each in list(sizes)[-len(ahead) :])
        if len(ahead) > NEIGHBOURS or (len(ahead) > 1 and waiting_bytes > MOST_WAITING_BYTES):
            yield judge()
    while ahead:
        yield judge()


def _is_quiet(own: np.ndarray, around: Iterable[np.ndarray], length_s: float) -> bool:
    """Packets are compared by their place in the GOP, which their size depends on most."""
    alike = np.array([own, *(each for each in around if len(each) == len(own) and each is not own)])
    if len(alike) < FEWEST_ALIKE or len(own) < SHORTEST_GOP or length_s <= 0:
        return False
    between = alike[:, 1:] / np.median(alike[:, 0])
    second = int(np.clip(len(own) / length_s, 1, len(own) - 1))
    if length_s > BRIEF_S and between[0].mean() * second > MOST_SPENT:
        return False
    extra, growth = (_compare(values, second) for values in (between, np.log(between) / second))
    deviation = 1.48 * np.median(np.abs(growth))  # the standard one, were they normal
    most_growth = LEAST_GROWTH + GROWTH_DEVIATIONS * deviation
    return bool(extra[0].max() < MOST_EXTRA and np.abs(growth[0]).max() < most_growth)


def _compare(rows: np.ndarray, count: int) -> np.ndarray:
    """Each row's running sums of that many values, less the median row's."""
    totals = np.pad(rows.cumsum(1), [(0, 0), (1, 0)])
    sums = totals[:, count:] - totals[:, :-count]
    return sums - np.median(sums, axis=0)


def _measure_length_s(gop: Gop, following: Gop) -> float:
    return ((following[0].pts or 0) - (gop[0].pts or 0)) * float(gop[0].time_base or 0)


def _are_captions(rectangles: np.ndarray) -> bool:
    _, top, _, height = rectangles.T
    is_at_edge = (top + height < CAPTION_BAND) | (top > 1 - CAPTION_BAND)
    return bool((is_at_edge & (height < TALLEST_CAPTION)).all())
