"""How each track looked, second by second. It is held in memory only, and leaves out the head."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from trackers.boxes import compute_iou
from trackers.tracking import occlusion, signatures

GLIMPSE_S = 1.0  # how finely a track can be split, against memory
EDGE_HEIGHTS = 0.3  # about a step
TOUCHING_IOU = 0.1  # boxes that overlap this much could have traded people


@dataclass(frozen=True)
class Glimpses:
    """One track's, in order of time."""

    start_s: np.ndarray  # (n,): of the first frame in each
    colours: np.ndarray  # (n, bands, bins)
    weights: np.ndarray  # (n, bands): how many clear views each band rests on
    is_confusable: np.ndarray  # (n,): hidden, or touching someone
    is_seen: np.ndarray  # (n,): by the detector
    is_at_edge: np.ndarray  # (n,): of the picture
    places: np.ndarray  # (n, 2): metres on the floor, or NaN
    heights_m: np.ndarray  # (n,): or NaN


@dataclass
class _Gathering:
    start_s: float
    colours: np.ndarray
    weights: np.ndarray
    is_confusable: bool
    is_seen: bool
    is_at_edge: bool
    place: np.ndarray
    height_m: float


@dataclass
class GlimpseCollector:
    _tracks: dict[int, list[_Gathering]] = field(default_factory=lambda: defaultdict(list))

    def add(self, time_s: float, image: np.ndarray, people: dict[str, np.ndarray]) -> None:
        """`people` has `ids`, `boxes`, `observed`, `places` and `heights_m`, a row for each."""
        boxes, observed = people["boxes"], people["observed"]
        cover = occlusion.compute_mutual_cover(boxes)
        in_view = np.repeat(~cover, signatures.ROWS // cover.shape[1], axis=1)
        in_view &= _find_inside(boxes, image.shape)
        colours = signatures.describe_stripes(signatures.cut_thumbnails(image, boxes), in_view)
        weights = in_view.reshape(*colours.shape[:2], -1).mean(2) ** 2 * observed[:, None]
        is_confusable = ~observed | ((compute_iou(boxes, boxes) > TOUCHING_IOU).sum(1) > 1)
        margins = np.hstack([boxes[:, :2], image.shape[1::-1] - boxes[:, :2] - boxes[:, 2:]])
        is_at_edge = margins[:, [0, 2, 3]].min(1) < EDGE_HEIGHTS * boxes[:, 3]
        is_at_edge |= margins[:, 1] < 0
        for row, person_id in enumerate(people["ids"].tolist()):
            own = self._tracks[person_id]
            # The first band is the head, so no face has any part in a link.
            look, weight = colours[row, 1:], weights[row, 1:]
            if not own or time_s - own[-1].start_s >= GLIMPSE_S:
                blank = np.zeros(look.shape, np.float16), np.zeros(len(look))
                own.append(
                    _Gathering(time_s, *blank, False, False, False, people["places"][row], np.nan)
                )
            last = own[-1]
            last.weights += weight
            last.colours += (weight / (last.weights + 1e-9))[:, None] * (look - last.colours)
            last.is_confusable |= bool(is_confusable[row])
            last.is_seen |= bool(observed[row])
            last.is_at_edge |= bool(is_at_edge[row])
            if not is_confusable[row]:
                last.height_m = people["heights_m"][row]

    def finish(self) -> dict[int, Glimpses]:
        return {
            person_id: Glimpses(
                *(np.array(values) for values in zip(*map(_unpack, own), strict=True))
            )
            for person_id, own in self._tracks.items()
        }


def _unpack(gathering: _Gathering) -> tuple:
    return tuple(vars(gathering).values())


def _find_inside(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(n, 1, 1): whether most of each box is in the picture, so that its bands are the body's."""
    near, far = boxes[:, :2].clip(0), np.minimum(boxes[:, :2] + boxes[:, 2:], shape[1::-1])
    return ((far - near).clip(0) > (0.5, 0.85) * boxes[:, 2:]).all(1)[:, None, None]
