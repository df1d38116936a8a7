"""Deciding where, and how closely, the detector looks in each keyframe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from trackers.boxes import Detections, compute_intersection, compute_iou
from trackers.detectors import regions
from trackers.detectors.base import Detector, suppress_repeats
from trackers.detectors.changes import Changes, RestlessPlaces, Thumbnail
from trackers.detectors.views import Viewport, make_levels

# Heights in pixels of a view: below the first, people are missed; in a crowd, below the second.
SMALL_HEIGHT = 40
SMALL_IN_CROWD = 80
# DETR has 100 slots for all kinds of object, and starts to miss people well before they run out.
CROWD = 24
# In pixels of the picture itself. Anyone smaller shows no direction, and is not sought out.
SPECK_HEIGHT = 28
# A tile costs as much as a whole picture. One that showed nobody new is left alone for this long,
# and for three times as long whenever that happens again.
REST_S, LONGEST_REST_S = 5.0, 45.0
SURVEY_EVERY_S = 10.0  # bounds the cost of a tree in the wind
MOST_SURVEYED = 6  # tiles at one time
NEAR = 0.25  # of their height: movement this close to someone is their shadow, or where they were
SAME_IOU = 0.5  # the usual bar for one object


class Search:
    """A look at the whole picture if it changed, and at tiles where people are small or crowded.

    It has no state to save: a new one starts by looking at everything.
    """

    def __init__(
        self, detector: Detector, trusted_score: float, changes_only: bool, is_still: bool = False
    ) -> None:
        """A scene that `is_still` is searched for small people only once something moves."""
        self._is_still = is_still
        self._detector, self._trusted_score = detector, trusted_score
        self._changes = Changes() if changes_only else None
        self._size = (0, 0)
        self._levels: list[list[Viewport]] = []
        self._unsurveyed: dict[Viewport, None] = {}  # oldest first
        self._survey_s = -np.inf
        self._restless = RestlessPlaces()
        self._rests: dict[Viewport, tuple[float, float]] = {}  # since when, and for how long
        self._was_crowded = False

    def look(
        self,
        time_s: float,
        image: np.ndarray,
        settled: np.ndarray | None = None,
        thumbnail: Thumbnail | None = None,
    ) -> Detections | None:
        """Everyone in the picture, or None if it is as it was at the last look.

        What changed within `settled` boxes is not looked at, so their people are found as before.
        """
        size = image.shape[1], image.shape[0]
        changed = np.array([[0.0, 0, *size]])
        if self._changes:
            change = self._changes.find(thumbnail or Thumbnail(image), settled)
            changed = change.rectangles if change else changed[:0]
        is_first = size != self._size
        if is_first:
            self._size, self._levels = size, make_levels(size, self._detector)
            self._unsurveyed = dict.fromkeys([] if self._is_still else self._list_surveyable())
        surveyed = self._choose_surveyed(
            time_s, len(self._unsurveyed) if is_first else MOST_SURVEYED
        )
        if not len(changed) and not surveyed:
            return None

        (whole,), *closer = self._levels
        whole.update(image, changed)
        used, coarser = [whole], [whole]
        self._was_crowded |= _is_crowd(_list_legible(whole))
        for tiles in closer:
            wanted = self._choose_tiles(tiles, coarser, changed)
            for tile in tiles:
                if tile in surveyed or (tile in wanted and not self._is_resting(tile, time_s)):
                    tile.update(image, changed)
                    _, rest_s = self._rests.pop(tile, (0, REST_S / 3))
                    if not len(self._list_small(tile, coarser[0])):
                        self._rests[tile] = time_s, min(3 * rest_s, LONGEST_REST_S)
                        tile.forget_picture()
                    used.append(tile)
                else:
                    tile.close()
            coarser = tiles
        found = _list_legible(whole, used)
        for tile in used[1:]:
            found = self._combine(found, _list_legible(tile, used), tile)
        self._note_unexplained(time_s, changed[:0] if is_first else changed, found)
        self._was_crowded = _is_crowd(found)
        found = self._raise_scores(found) if self._was_crowded else found
        return replace(found, tables=whole.found.tables)

    def _choose_tiles(
        self, tiles: list[Viewport], coarser: list[Viewport], changed: np.ndarray
    ) -> set[Viewport]:
        """Tiles that hold someone whom the coarser views show too small."""
        small = []
        for view in coarser:
            found, heights = view.found, view.found.boxes[:, 3] * view.zoom
            if _is_crowd(_list_legible(view)) or (self._was_crowded and len(coarser) == 1):
                is_small = (heights < SMALL_IN_CROWD) & (
                    found.confidence >= self._trusted_score / 2
                )
            else:
                is_small = (heights < SMALL_HEIGHT) & (
                    found.confidence >= 0.9 * self._trusted_score
                )
                # Neither a part of someone larger, nor a doubtful speck that never moves.
                is_small &= ~regions.touches(found.boxes, self._list_sure(found[~is_small]))
                is_small &= regions.touches(found.boxes, changed)
            small.append(found.boxes[is_small & (found.boxes[:, 3] >= SPECK_HEIGHT)])
        small += [self._list_small(tile, coarser[0]) for tile in tiles]
        boxes, areas = np.vstack(small), np.array([tile.region for tile in tiles])
        offsets = (boxes[:, None, :2] + boxes[:, None, 2:] / 2) - (areas[:, :2] + areas[:, 2:] / 2)
        return {tiles[nearest] for nearest in np.linalg.norm(offsets, axis=-1).argmin(1)}

    def _list_small(self, tile: Viewport, coarser: Viewport) -> np.ndarray:
        """The people for whose sake a tile is worth its cost."""
        sure = self._list_sure(tile.found)
        limit = SMALL_IN_CROWD if self._was_crowded else SMALL_HEIGHT
        return sure[(sure[:, 3] >= SPECK_HEIGHT) & (sure[:, 3] * coarser.zoom < limit)]

    def _combine(self, found: Detections, close: Detections, tile: Viewport) -> Detections:
        """Where two views show one person, the surer box stays."""
        # A tile sees only part of someone large, and takes that for a smaller person.
        large = self._list_sure(found)
        large = large[large[:, 3] > tile.region[3] / 3]
        inside = (
            compute_intersection(close.boxes, large) > 0.8 * close.boxes[:, 2:].prod(1)[:, None]
        )
        close = close[inside.sum(1) == 0]
        same = compute_iou(found.boxes, close.boxes) > SAME_IOU
        surer = found.confidence[:, None] > close.confidence
        found, close = found[(same & ~surer).sum(1) == 0], close[(same & surer).sum(0) == 0]
        return Detections(
            np.vstack([found.boxes, close.boxes]),
            np.concatenate([found.confidence, close.confidence]),
        )

    def _raise_scores(self, found: Detections) -> Detections:
        """Scores fall in a crowd. Raise the odds until as many are trusted as are expected."""
        distinct = _list_chances(found)
        least = np.sort(distinct)[-int(distinct.sum())]
        gain = max(logit(self._trusted_score) - logit(min(least, self._trusted_score)), 0)
        gains = gain * (found.boxes[:, 3] >= SPECK_HEIGHT)
        return Detections(found.boxes, expit(logit(found.confidence) + gains))

    def _note_unexplained(self, time_s: float, changed: np.ndarray, found: Detections) -> None:
        """In a large picture, movement with nobody in it may be people too small to be seen."""
        (whole,), *_ = self._levels
        small = changed[changed[:, 3] * whole.zoom < SMALL_IN_CROWD]
        likely = found.boxes[found.confidence >= self._trusted_score / 2]
        known = np.vstack([regions.pad(likely, NEAR * likely[:, 3]), self._restless.recall(time_s)])
        unexplained = small[~regions.touches(small, known)]
        self._restless.add(time_s, unexplained)
        for tile in self._list_surveyable() if len(unexplained) else []:
            if regions.touches(tile.region[None], unexplained)[0]:
                self._unsurveyed[tile] = None

    def _choose_surveyed(self, time_s: float, most: int) -> set[Viewport]:
        if not self._unsurveyed or time_s - self._survey_s < SURVEY_EVERY_S:
            return set()
        chosen = [tile for tile in self._unsurveyed if not self._is_resting(tile, time_s)][:most]
        self._survey_s = time_s if chosen else self._survey_s
        for tile in chosen:
            del self._unsurveyed[tile]
        return set(chosen)

    def _is_resting(self, tile: Viewport, time_s: float) -> bool:
        since_s, rest_s = self._rests.get(tile, (-np.inf, 0))
        return time_s - since_s < rest_s

    def _list_surveyable(self) -> list[Viewport]:
        """Tiles that show real pixels which the whole view has lost."""
        return [tile for tiles in self._levels[1:] for tile in tiles if tile.zoom <= 1.3]

    def _list_sure(self, found: Detections) -> np.ndarray:
        return found.boxes[found.confidence >= self._trusted_score]


def _list_legible(view: Viewport, others: Sequence[Viewport] = ()) -> Detections:
    """Without the boxes that shrinking has made guesses of. Those only say where to look closer."""
    found, heights = view.found, view.found.boxes[:, 3] * view.zoom
    if view.zoom >= 1:
        return found
    closer = np.reshape([other.region for other in others if other.zoom > 1.1 * view.zoom], (-1, 4))
    inside = compute_intersection(found.boxes, closer) > 0.99 * found.boxes[:, 2:].prod(1)[:, None]
    return found[heights >= np.where(inside.any(1), SMALL_HEIGHT, SPECK_HEIGHT)]


def _list_chances(found: Detections) -> np.ndarray:
    """Each distinct person's score. Their sum is how many people to expect."""
    found = found[found.boxes[:, 3] >= SPECK_HEIGHT]
    return found.confidence[suppress_repeats(found, SAME_IOU)]


def _is_crowd(found: Detections) -> bool:
    return bool(_list_chances(found).sum() >= CROWD)
