"""What the picture and the plan both show: people, groups, and shapes that lie on the floor."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.outputs.render import pen
from analytics.outputs.render.colours import ALONE, Palette
from analytics.store.schema import BOX_COLUMNS
from fformation.directions import to_vectors

UNIT_CIRCLE = to_vectors(np.linspace(0, 360, 49))
RING_SHARE = 0.8  # of the way out to the members, which leaves their feet outside it
NARROWEST_RING_M = 0.25  # as a radius, so that it shows between two people who stand close
PAIR_RING_M = 0.5  # the radius across the line on which two people, or a row of them, stand
_ANGLES = ("body_deg", "head_deg", "body_view_deg", "head_view_deg")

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
    seated: bool = False


@dataclass(frozen=True)
class GroupMark:
    colour: pen.Colour
    walking: bool
    members: np.ndarray  # their positions
    seated: bool = False  # half of them or more


@dataclass(frozen=True)
class Marks:
    """One frame's people and groups. What is unknown is NaN."""

    people: list[PersonMark]
    groups: list[GroupMark]

    @classmethod
    def from_rows(
        cls, rows: list[dict], id_offset: int, palette: Palette, focus: frozenset[int] | None = None
    ) -> Self:
        """Groups that the filters leave out are grey, as are those with anyone beyond a `focus`."""
        groups: dict[int, list[dict]] = defaultdict(list)
        for row in rows:
            if row["group_id"] is not None:
                groups[row["group_id"]].append(row)
        places = {i: _list_positions(members) for i, members in groups.items()}
        colours = palette.assign(
            {
                i: places[i].sum(0) / max(len(places[i]), 1)
                for i, members in groups.items()
                if members[0]["episode"] is not None
                and (focus is None or focus.issuperset(row["person_id"] for row in members))
            }
        )
        people = [
            PersonMark(
                row["person"] if row["named"] else str(row["person_id"] - id_offset),
                colours.get(row["group_id"], ALONE),
                _read(row, *BOX_COLUMNS),
                _read(row, "x_m", "y_m"),
                **dict(zip(_ANGLES, _read(row, *_ANGLES), strict=True)),
                seated=row["posture"] == "seated",
            )
            for row in rows
        ]
        rings = [
            GroupMark(
                colours.get(i, ALONE),
                members[0]["kind"] == "walking",
                places[i],
                seated=2 * sum(row["posture"] == "seated" for row in members) >= len(members),
            )
            for i, members in groups.items()
        ]
        return cls(people, rings)


def draw_group(picture: np.ndarray, to_pixels: ToPixels, group: GroupMark) -> None:
    """A ring amid the members of a formation; links between people who walk together."""
    if len(group.members) < 2:
        return
    if group.walking:
        for member in group.members:
            pen.draw_line(
                picture, to_pixels(np.stack([group.members.mean(0), member])), group.colour, 3
            )
        return
    ring = to_pixels(fit_ring(group.members))
    pen.fill_shape(picture, ring, group.colour, 0.3)
    pen.draw_line(picture, ring, group.colour, 2)


def fit_ring(members: np.ndarray) -> np.ndarray:
    """An ellipse, so that the ring of a long table does not reach the next one."""
    mean = members.mean(0)
    axes = np.linalg.svd(members - mean, full_matrices=False)[2]
    along = (members - mean) @ axes.T
    middle, radii = (along.max(0) + along.min(0)) / 2, RING_SHARE * np.ptp(along, axis=0) / 2
    radii = np.maximum(radii, max(min(radii.max(), PAIR_RING_M), NARROWEST_RING_M))
    return mean + (middle + UNIT_CIRCLE * radii) @ axes


def _read(row: dict, *names: str) -> np.ndarray:
    return np.array([row[name] for name in names], float)


def _list_positions(rows: list[dict]) -> np.ndarray:
    positions = np.array([_read(row, "x_m", "y_m") for row in rows])
    return positions[np.isfinite(positions).all(1)]
