"""What the picture and the plan both show: colours, names, and shapes that lie on the floor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow.compute as pc

from analytics.outputs.render import pen
from analytics.outputs.render.moments import Moment, to_columns
from analytics.store.info import SourceInfo
from analytics.store.schema import BOX_COLUMNS
from fformation.directions import to_vectors

# fmt: off
GROUP_COLOURS: list[pen.Colour] = [
    (0, 170, 235), (255, 140, 20), (40, 195, 110), (240, 90, 170), (240, 205, 30),
    (160, 125, 255), (250, 85, 75), (20, 200, 195), (165, 205, 50),
]
# fmt: on
ALONE: pen.Colour = (200, 204, 210)
UNIT_CIRCLE = to_vectors(np.linspace(0, 360, 49))

ToPixels = Callable[[np.ndarray], np.ndarray]  # from points on the floor (..., 2)


@dataclass(frozen=True)
class PersonMark:
    label: str
    colour: pen.Colour
    box: np.ndarray
    position: np.ndarray
    body_deg: float
    head_deg: float
    body_view_deg: float
    head_view_deg: float


@dataclass(frozen=True)
class GroupMark:
    colour: pen.Colour
    walking: bool
    centre: np.ndarray
    members: np.ndarray  # their positions


@dataclass(frozen=True)
class Marks:
    """One frame's people and groups. What is unknown is NaN."""

    people: list[PersonMark]
    groups: list[GroupMark]

    @classmethod
    def from_moment(
        cls,
        moment: Moment,
        source: SourceInfo,
        colours: dict[int, pen.Colour],
        focus: frozenset[int] | None = None,
    ) -> Self:
        """With a `focus`, groups that hold anyone else are drawn without colour."""
        colours = {
            group["group_id"]: colours[group["group_id"]]
            for group in moment.groups
            if focus is None or focus.issuperset(group["members"])
        }
        rows = moment.people.filter(pc.invert(moment.people["lifeless"].fill_null(False)))
        ids, positions = rows["person_id"].to_pylist(), to_columns(rows, "x_m", "y_m")
        labels = [source.person_names.get(i, str(i - source.id_offset)) for i in ids]
        shades = [colours.get(group_id, ALONE) for group_id in rows["group_id"].to_pylist()]
        boxes = to_columns(rows, *BOX_COLUMNS)
        angles = to_columns(rows, "body_deg", "head_deg", "body_view_deg", "head_view_deg")
        people = [
            PersonMark(labels[row], shades[row], boxes[row], positions[row], *angles[row])
            for row in range(len(rows))
        ]
        groups = [
            GroupMark(
                colours.get(group["group_id"], ALONE),
                group["kind"] == "walking",
                np.array([group["x_m"], group["y_m"]], float),
                positions[np.isin(ids, group["members"]) & np.isfinite(positions).all(1)],
            )
            for group in moment.groups
        ]
        return cls(people, groups)


class Palette:
    """Gives each new group the colour that has been free longest, and lets it keep it."""

    def __init__(self) -> None:
        self._queue = list(GROUP_COLOURS)
        self._colours: dict[int, pen.Colour] = {}

    def assign(self, group_ids: list[int]) -> dict[int, pen.Colour]:
        self._colours = {i: self._colours[i] for i in group_ids if i in self._colours}
        for group_id in group_ids:
            colour = self._colours.get(group_id) or min(
                self._queue, key=list(self._colours.values()).count
            )
            self._colours[group_id] = colour
            self._queue.remove(colour)
            self._queue.append(colour)
        return self._colours


def draw_group(picture: np.ndarray, to_pixels: ToPixels, group: GroupMark) -> None:
    """A ring for the space that a standing group shares; links between people who walk together."""
    if not len(group.members):
        return
    if group.walking:
        for member in group.members:
            pen.draw_line(
                picture, to_pixels(np.stack([group.members.mean(0), member])), group.colour, 3
            )
        return
    reach_m = np.linalg.norm(group.members - group.centre, axis=1).mean()
    ring = to_pixels(group.centre + UNIT_CIRCLE * max(0.8 * reach_m, 0.25))
    pen.fill_shape(picture, ring, group.colour, 0.3)
    pen.draw_line(picture, ring, group.colour, 2)
