"""Nobody is in two places. Where two tracks of one person overlap, the worse seen is an extra."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby, pairwise

from trackers.linking.glimpses import GLIMPSE_S, Glimpses
from trackers.linking.linker import Assignment

Life = tuple[float, float]  # from a track's first frame until just after its last


def part_overlaps(
    links: list[Assignment], tracks: Mapping[int, Glimpses], lives: Mapping[int, Life]
) -> list[Assignment]:
    """Extras, such as a second box on someone, are as few persons as can be: -1, -2 and so on."""
    by_person = defaultdict(list)
    for link in links:
        first_s, end_s = lives[link.person_id]
        span = first_s if link.from_s is None else link.from_s, link.to_s or end_s
        by_person[link.person].append((*span, link))
    parts, extras = [], []
    for own in by_person.values():
        for from_s, to_s in pairwise(sorted({end for span in own for end in span[:2]})):
            present = [link for start, end, link in own if start <= from_s < end]
            sight = {link: _measure_sight(tracks[link.person_id], from_s, to_s) for link in present}
            present.sort(key=sight.__getitem__, reverse=True)
            parts += [(link.person_id, from_s, to_s, link) for link in present[:1]]
            extras += [(from_s, to_s, link.person_id) for link in present[1:]]
    busy_until: list[float] = []
    for from_s, to_s, person_id in sorted(extras):
        free = next((i for i, end in enumerate(busy_until) if end <= from_s), len(busy_until))
        busy_until[free : free + 1] = [to_s]
        parts.append((person_id, from_s, to_s, Assignment(person_id, None, None, -1 - free, 0.0)))
    parted = []
    for link, run in groupby(sorted(parts, key=lambda part: part[:2]), lambda part: part[3]):
        spans, (first_s, end_s) = list(run), lives[link.person_id]
        start, end = spans[0][1], spans[-1][2]
        parted.append(
            replace(
                link, from_s=start if start > first_s else None, to_s=end if end < end_s else None
            )
        )
    return parted


def _measure_sight(track: Glimpses, from_s: float, to_s: float) -> float:
    is_then = (from_s - GLIMPSE_S < track.start_s) & (track.start_s < to_s)
    return float(track.weights[is_then].sum())
