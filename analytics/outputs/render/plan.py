"""The floor seen from above, turned so that the camera looks up the page."""

import textwrap
from collections.abc import Sequence

import numpy as np

from analytics.outputs.render import pen
from analytics.outputs.render.colours import ALONE, GROUP_COLOURS
from analytics.outputs.render.marks import (
    UNIT_CIRCLE,
    GroupMark,
    Marks,
    PersonMark,
    draw_group,
)
from fformation.directions import to_vectors
from trackers.camera.model import Camera

PAPER: pen.Colour = (252, 252, 250)
OUT_OF_VIEW: pen.Colour = (234, 235, 237)
GRID: pen.Colour = (216, 219, 223)
FAINT: pen.Colour = (112, 118, 128)
TABLE: pen.Colour = (226, 211, 184)
NOTE: pen.Colour = (255, 240, 200)
HEADER_PX, LEGEND_PX = 32, 52  # one line of text, and two
MARGIN_M = 1.0  # room for the arrows and labels of those at the edge
SMALLEST_SPAN_M = 6.0  # so that one group does not fill the plan
CLOSEST_GRID_PX = 6  # closer lines look like a fill
MOST_NOTE_LINES = 5  # more would hide the floor
UNIT_SQUARE = 0.9 * np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)])


class FloorPlan:
    def __init__(
        self,
        size: tuple[int, int],
        positions: np.ndarray,
        camera: Camera | None,
        zones: dict[str, list[tuple[float, float]]],
        tables: Sequence[np.ndarray] = (),
        notes: Sequence[str] = (),
    ) -> None:
        """The plan is fitted to `positions` (n, 2), a sample of where people will stand."""
        width, height = size
        self._size = np.array([width, height - HEADER_PX - LEGEND_PX])
        self._fit(positions, camera)
        self._floor = self._shade_view(camera)
        grid_m = self._draw_grid()
        for table in tables:
            pen.fill_shape(self._floor, self.to_pixels(table), TABLE)
        for name, corners in zones.items():
            outline = self.to_pixels(np.array([*corners, corners[0]]))
            pen.draw_line(self._floor, outline, FAINT)
            pen.write(self._floor, name, outline[:-1].mean(0), FAINT, (0.5, 0.5))
        if camera:
            self._draw_camera(camera)
        lines = [line for note in notes for line in textwrap.wrap(note, width // 7)]
        for number, line in enumerate(lines[:MOST_NOTE_LINES]):
            pen.write(self._floor, line, (4, 12 + 16 * number), ground=NOTE, scale=0.4)
        self._legend = _make_legend(width, grid_m)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return points @ self._matrix + self._offset

    def mark_camera(self, name: str, place: np.ndarray) -> None:
        """One of several, at its place or at the plan's edge."""
        shown = np.clip(self.to_pixels(place), 12, self._size - 12)
        pen.fill_shape(self._floor, shown + 6 * UNIT_SQUARE, FAINT)
        is_left = shown[0] < self._size[0] / 2
        pen.write(
            self._floor,
            name,
            shown + np.array([7 if is_left else -7, 0]),
            FAINT,
            (not is_left, 0.5),
        )

    def draw(self, marks: Marks, clock: str) -> np.ndarray:
        floor = self._floor.copy()
        for group in marks.groups:
            draw_group(floor, self.to_pixels, group)
        # On a plan of a large place, people are drawn larger than life.
        radius_px = max(0.18 * self._pixels_per_m, 5.5)
        for person in marks.people:
            self._draw_person(floor, person, radius_px)
        return np.vstack([self._make_header(marks, clock), floor, self._legend])

    def _draw_person(self, floor: np.ndarray, person: PersonMark, radius_px: float) -> None:
        at = self.to_pixels(person.position)
        facing = to_vectors(np.array([person.body_deg, person.head_deg]))
        body, head = facing @ self._matrix / self._pixels_per_m
        pen.draw_broad_arrow(floor, at, at + 3 * radius_px * body, person.colour)
        _draw_body(floor, at, radius_px, person.colour, person.seated)
        pen.draw_thin_arrow(floor, at - 0.3 * radius_px * head, at + 1.6 * radius_px * head)
        front = next(way for way in (body, head, np.array([0, 1])) if np.isfinite(way).all())
        # Behind the person, and ever more to one side the more they face the other.
        anchor = 0.5 + 0.5 * front[0], 0.5 + 0.5 * front[1]
        pen.write(floor, person.label, at - (radius_px + 1) * front, anchor=anchor)

    def _fit(self, positions: np.ndarray, camera: Camera | None) -> None:
        to_page = np.diag([1.0, -1.0])
        if camera:
            right = np.array(camera.axes[0][:2])
            x, y = right / np.linalg.norm(right)
            to_page = np.array([[x, y * camera.handedness], [y, -x * camera.handedness]])
        if not len(positions):
            positions = np.array([camera.position[:2] if camera else (0.0, 0.0)])
        # A few wild positions near the horizon must not shrink everyone else.
        low, high = np.percentile(positions @ to_page, [0.5, 99.5], axis=0)
        span_m = np.maximum(high - low + 2 * MARGIN_M, SMALLEST_SPAN_M)
        self._pixels_per_m = float((self._size / span_m).min())
        self._matrix = to_page * self._pixels_per_m
        self._offset = self._size / 2 - (low + high) / 2 * self._pixels_per_m

    def _to_floor(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self._offset) @ np.linalg.inv(self._matrix)

    def _shade_view(self, camera: Camera | None) -> np.ndarray:
        width, height = self._size
        floor = np.full((height, width, 3), PAPER, np.uint8)
        if camera:
            points = self._to_floor(np.mgrid[:width, :height].T)
            seen = camera.to_pixels(np.dstack([points, np.zeros((height, width))]))
            floor[~((seen >= 0) & (seen <= camera.picture_size)).all(-1)] = OUT_OF_VIEW
        return floor

    def _draw_grid(self) -> int:
        """Lines along the run's x and y, a metre apart unless that is too close to see."""
        step_m = 10 ** max(int(np.ceil(np.log10(CLOSEST_GRID_PX / self._pixels_per_m))), 0)
        corners = self._to_floor(self._size * [(0, 0), (1, 0), (0, 1), (1, 1)])
        ends = np.array([corners.min(0), corners.max(0)])
        for axis in 0, 1:
            for at_m in np.arange(np.ceil(ends[0, axis] / step_m) * step_m, ends[1, axis], step_m):
                line = np.where(np.arange(2) == axis, at_m, ends)
                pen.draw_line(self._floor, self.to_pixels(line), GRID)
        origin = np.array([40, self._size[1] - 40])
        for name, direction in zip("xy", self._matrix / self._pixels_per_m, strict=True):
            pen.draw_line(self._floor, [origin, origin + 20 * direction], FAINT)
            pen.write(self._floor, name, origin + 29 * direction, FAINT, (0.5, 0.5))
        return step_m

    def _draw_camera(self, camera: Camera) -> None:
        """At its place, or at the plan's edge with how much farther off it is."""
        true = self.to_pixels(np.array(camera.position[:2]))
        shown = np.clip(true, 16, self._size - 16)
        beyond_m = np.linalg.norm(true - shown) / self._pixels_per_m
        outline = [(-6, 9), (6, 9), (6, -3), (2, -3), (7, -10), (-7, -10), (-2, -3), (-6, -3)]
        pen.fill_shape(self._floor, shown + outline, FAINT)
        label = "camera" if beyond_m < 0.5 else f"camera, {beyond_m:.0f} m farther"
        side = 1 if shown[0] < self._size[0] - 180 else -1
        pen.write(self._floor, label, shown + np.array([10 * side, 0]), FAINT, (side < 0, 0.5))

    def _make_header(self, marks: Marks, clock: str) -> np.ndarray:
        header = np.full((HEADER_PX, self._size[0], 3), pen.INK, np.uint8)
        people, groups = len(marks.people), len(marks.groups)
        counts = f"{people} {'person' if people == 1 else 'people'}, "
        if people and not any(np.isfinite(person.position).all() for person in marks.people):
            counts += "no floor positions"
        else:
            counts += f"{groups} {'group' if groups == 1 else 'groups'}"
        pen.write(header, clock, (8, HEADER_PX / 2), pen.WHITE, scale=0.5)
        pen.write(
            header, counts, (self._size[0] - 8, HEADER_PX / 2), pen.WHITE, (1, 0.5), scale=0.5
        )
        return header


def _draw_body(
    picture: np.ndarray, at: np.ndarray, radius_px: float, colour: pen.Colour, seated: bool
) -> None:
    outline = at + radius_px * (UNIT_SQUARE if seated else UNIT_CIRCLE)
    pen.fill_shape(picture, outline, colour)
    pen.draw_line(picture, outline, pen.INK)


def _make_legend(width: int, grid_m: int) -> np.ndarray:
    legend = np.full((LEGEND_PX, width, 3), pen.WHITE, np.uint8)
    legend[0] = GRID
    names = ["body", "head", "standing", "seated", "formation", "walking", "table"]
    places = np.array([(24 + column * width / 4.1, y) for y in (15, 37) for column in range(4)])
    for name, place in zip([*names, f"{grid_m} m grid"], places, strict=True):
        pen.write(legend, name, place + np.array([16, 0]))
    body, head, standing, seated, formation, walking, table, grid = places
    across = np.array([(-12, 0), (12, 0)])
    pen.draw_broad_arrow(legend, body + across[0], body + across[1], ALONE)
    pen.draw_thin_arrow(legend, head + across[0], head + across[1])
    _draw_body(legend, standing, 7, ALONE, False)
    _draw_body(legend, seated, 7, ALONE, True)
    ring = GroupMark(GROUP_COLOURS[0], False, np.array([(-0.5, 0), (0.5, 0)]))
    draw_group(legend, lambda points: formation + 20 * points, ring)
    draw_group(legend, np.asarray, GroupMark(GROUP_COLOURS[1], True, walking + across))
    pen.fill_shape(legend, table + UNIT_SQUARE * (12, 7), TABLE)
    for stroke in (-9, -4, 9, -4), (-9, 4, 9, 4), (-4, -9, -4, 9), (4, -9, 4, 9):
        pen.draw_line(legend, grid + np.reshape(stroke, (2, 2)), ALONE)
    return legend
