"""Tables, chairs and what lies about, built of boxes and drums. Each faces along x."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import numpy as np

from analytics.scenes.figure import SEAT_M
from analytics.scenes.shapes import rotation

Point = tuple[float, float]
Triple = tuple[float, float, float]

TABLE_M = 0.74
WOODS = [(196, 160, 112), (150, 104, 66), (96, 60, 40), (214, 190, 150), (58, 42, 34)]
PAINTS = [(232, 230, 224), (36, 36, 40), (120, 122, 126), (70, 92, 120), (140, 60, 52)]
CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True)
class Solid:
    centre: np.ndarray
    size: np.ndarray
    colour: np.ndarray
    is_round: bool = False  # about its own z
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))  # rows, in the room

    @property
    def corners(self) -> np.ndarray:
        return CORNERS * self.size @ self.axes + self.centre

    def move(self, to: Point, facing_deg: float = 0.0, up_m: float = 0.0) -> Self:
        turn = rotation(np.radians(facing_deg))
        return replace(self, centre=self.centre @ turn + (*to, up_m), axes=self.axes @ turn)


@dataclass(frozen=True)
class Furnishing:
    """One thing in a room. A table's first solid is its top."""

    kind: str
    solids: list[Solid]

    def move(self, to: Point, facing_deg: float = 0.0, up_m: float = 0.0) -> Self:
        return replace(self, solids=[solid.move(to, facing_deg, up_m) for solid in self.solids])

    @property
    def outline(self) -> np.ndarray:
        """Points (k, 3) round the upper face of the first solid."""
        top = self.solids[0]
        count, radius = (12, 0.5) if top.is_round else (4, 0.5**0.5)
        angles = (np.arange(count) + 0.5) * 2 * np.pi / count
        ring = np.c_[radius * np.cos(angles), radius * np.sin(angles), np.full(count, 0.5)]
        return ring * top.size @ top.axes + top.centre


def pick_finish(rng: np.random.Generator) -> np.ndarray:
    return rng.choice(WOODS + PAINTS) * rng.uniform(0.85, 1.08) + rng.normal(0, 4, 3)


def _solid(
    centre: Triple, size: Triple, colour: np.ndarray, is_round: bool = False, tip: float = 0.0
) -> Solid:
    return Solid(np.array(centre), np.array(size), colour, is_round, rotation(pitch=tip))


def _legs(size: Point, height_m: float, thick_m: float, colour: np.ndarray) -> list[Solid]:
    return [
        _solid((x * size[0], y * size[1], height_m / 2), (thick_m, thick_m, height_m), colour)
        for x, y in product((-0.44, 0.44), repeat=2)
    ]


def make_table(
    rng: np.random.Generator, size: Point, is_round: bool = False, height_m: float = TABLE_M
) -> Furnishing:
    top, frame = pick_finish(rng), pick_finish(rng)
    solids = [_solid((0, 0, height_m - 0.02), (*size, 0.04), top, is_round)]
    if is_round or rng.random() < 0.3:
        solids.append(_solid((0, 0, height_m / 2), (0.08, 0.08, height_m - 0.04), frame, True))
        solids.append(_solid((0, 0, 0.015), (0.45, 0.45, 0.03), frame, True))
    else:
        solids += _legs(size, height_m - 0.04, rng.uniform(0.03, 0.07), frame)
        if rng.random() < 0.3:
            solids.append(_solid((0, 0, height_m - 0.3), (0.02, 0.88 * size[1], 0.5), frame))
    return Furnishing("table", solids)


def make_chair(rng: np.random.Generator, seat_m: float = SEAT_M) -> Furnishing:
    """For someone whose hips are over the origin."""
    colour, back_m = pick_finish(rng), rng.uniform(0.3, 0.5)
    frame = colour if rng.random() < 0.6 else pick_finish(rng)
    style = rng.choice(
        ["slats", "rail", "solid", "office", "armchair"], p=[0.3, 0.3, 0.1, 0.2, 0.1]
    )
    if style == "office":
        return Furnishing("chair", _office_chair(colour.clip(0, 70), seat_m, back_m + 0.2))
    solids = [_solid((0, 0, seat_m - 0.03), (0.44, 0.44, 0.05), colour, style == "slats")]
    solids += _legs((0.4, 0.4), seat_m - 0.05, rng.uniform(0.02, 0.04), frame)
    if style in ("slats", "rail"):
        solids.append(_solid((-0.24, 0, seat_m + back_m - 0.04), (0.03, 0.44, 0.09), colour))
        solids += [
            _solid((-0.22, y, seat_m + back_m / 2), (0.025, 0.025, back_m), frame, tip=-0.1)
            for y in np.linspace(-0.19, 0.19, 5 if style == "slats" else 2)
        ]
    else:
        solids.append(
            _solid((-0.23, 0, seat_m + back_m / 2), (0.05, 0.46, back_m), colour, tip=-0.1)
        )
    if style == "armchair":
        solids += [_solid((0, y, 0.36), (0.54, 0.08, 0.56), colour) for y in (-0.29, 0.29)]
    return Furnishing("chair", [solid.move((0.05, 0)) for solid in solids])


def _office_chair(cloth: np.ndarray, seat_m: float, back_m: float) -> list[Solid]:
    """Dark and rounded, with arms and a headrest, so that it is easily taken for a person."""
    upright, frame = np.pi / 2 - 0.12, np.full(3, 30.0)
    solids = [
        _solid((0.05, 0, seat_m - 0.04), (0.52, 0.52, 0.09), cloth, True),
        _solid((-0.2, 0, seat_m + back_m / 2), (1.15 * back_m, 0.5, 0.08), cloth, True, upright),
        _solid((0.05, 0, seat_m / 2), (0.06, 0.06, seat_m), frame, True),
        *(_solid((0.03, y, seat_m + 0.2), (0.3, 0.06, 0.04), frame) for y in (-0.29, 0.29)),
        *(_solid((-0.05, y, seat_m + 0.1), (0.04, 0.03, 0.2), frame) for y in (-0.29, 0.29)),
    ]
    foot = _solid((0.16, 0, 0.06), (0.32, 0.04, 0.05), frame)
    solids += [foot.move((0.05, 0), angle) for angle in range(0, 360, 72)]
    if back_m > 0.56:
        solids.append(
            _solid((-0.24, 0, seat_m + back_m + 0.11), (0.2, 0.28, 0.09), cloth, True, upright)
        )
    return solids


def make_laptop(rng: np.random.Generator) -> Furnishing:
    """For someone who looks along x."""
    case = np.full(3, rng.choice([40.0, 110.0, 190.0]))
    keys = _solid((0, 0, 0.008), (0.22, 0.32, 0.016), case)
    return Furnishing("laptop", [keys, *_display(rng, (0.14, 0, 0.11), (0.32, 0.22), case, 0.3)])


def make_screen(rng: np.random.Generator) -> Furnishing:
    case, width_m = np.full(3, rng.choice([30.0, 45.0, 200.0])), rng.uniform(0.45, 0.62)
    stand = _solid((0.04, 0, 0.1), (0.04, 0.08, 0.2), case)
    keys = _solid((-0.3, 0, 0.01), (0.13, 0.42, 0.02), case)
    panel = _display(rng, (0, 0, 0.3), (width_m, 0.58 * width_m), case, 0.05)
    return Furnishing("screen", [stand, keys, *panel])


def _display(
    rng: np.random.Generator, centre: Triple, size: Point, case: np.ndarray, tip: float
) -> list[Solid]:
    glow, (x, y, z) = rng.uniform(60, 240) + rng.normal(0, 14, 3), centre
    lit = _solid((x - 0.006, y, z), (0.012, size[0] - 0.03, size[1] - 0.03), glow, tip=tip)
    return [_solid(centre, (0.014, *size), case, tip=tip), lit]


def make_tableware(rng: np.random.Generator) -> Furnishing:
    """A cup, a bottle, a plate or some paper."""
    sizes = (0.08, 0.08, 0.11), (0.07, 0.07, 0.24), (0.22, 0.22, 0.02), (0.21, 0.3, 0.015)
    kind = int(rng.integers(len(sizes)))
    colour = rng.uniform(190, 245) + rng.normal(0, 6, 3) if rng.random() < 0.7 else pick_finish(rng)
    return Furnishing(
        "tableware", [_solid((0, 0, sizes[kind][2] / 2), sizes[kind], colour, kind < 3)]
    )


def make_bag(rng: np.random.Generator) -> Furnishing:
    size = rng.uniform((0.15, 0.28, 0.25), (0.25, 0.4, 0.5)).tolist()
    return Furnishing("bag", [_solid((0, 0, size[2] / 2), size, pick_finish(rng), True, tip=0.15)])


def make_coat(rng: np.random.Generator) -> Furnishing:
    """Hung over the back of a chair."""
    cloth = rng.uniform(20, 150) + rng.normal(0, 20, 3)
    sleeves = [_solid((-0.2, y, 0.6), (0.1, 0.1, 0.56), cloth * 0.9, True) for y in (-0.25, 0.25)]
    return Furnishing("coat", [_solid((-0.22, 0, 0.64), (0.16, 0.5, 0.6), cloth, True), *sleeves])


def make_cabinet(rng: np.random.Generator, size: Triple) -> Furnishing:
    """A counter or shelves, with things on show at the front."""
    depth, width, height = size
    solids = [_solid((0, 0, height / 2), size, pick_finish(rng))]
    for y, z in rng.uniform((-0.4, 0.2), (0.4, 1), (rng.integers(0, 9), 2)):
        colour = rng.uniform(30, 220) + rng.normal(0, 25, 3)
        thing = rng.uniform(0.06, (0.15, 0.4, 0.3)).tolist()
        solids.append(_solid((depth / 2, y * width, z * height), thing, colour))
    return Furnishing("cabinet", solids)
