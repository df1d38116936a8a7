"""Actors in a room before a camera: pictures at any moment, and the truth behind them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytics.scenes.figure import Figure, pose_figure
from analytics.scenes.furniture import Furnishing, Solid
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.raster import cast_shadows, draw_figure, find_box, outline, photograph
from analytics.scenes.room import draw_room
from analytics.scenes.script import Actor, Circle
from analytics.scenes.solids import draw_solids
from analytics.scenes.truth import Truth, measure_heads, measure_visible

FURNITURE = -1


@dataclass(frozen=True)
class Shot:
    picture: np.ndarray
    truth: Truth
    owners: np.ndarray  # what each pixel shows: a person's id, FURNITURE, or 0 for the bare room

    @property
    def visibility(self) -> np.ndarray:
        return self.truth.visibility


@dataclass(frozen=True)
class Scene:
    camera: Pinhole
    actors: list[Actor]
    duration_s: float
    seed: int = 0  # of the room and the sensor's noise
    furniture: Sequence[Furnishing] = ()

    @property
    def tables(self) -> list[np.ndarray]:
        """The outline (k, 3) of each table's top."""
        return [piece.outline for piece in self.furniture if piece.kind == "table"]

    def times(self, per_second: float) -> list[float]:
        return [index / per_second for index in range(round(self.duration_s * per_second))]

    def truth(self, time_s: float) -> Truth:
        """Several times faster than `shoot`, for when pixels are not needed."""
        return self._stage(time_s)[0]

    def shoot(self, time_s: float) -> Shot:
        truth, figures = self._stage(time_s)
        picture = cast_shadows(self._room, outline(figures), self.camera)
        colours, depths = self._furnishing[0], self._furnishing[1].copy()
        furnished = np.isfinite(depths)
        np.copyto(picture, colours, where=furnished[..., None])
        owners = furnished * np.int16(FURNITURE)
        # The farthest first, so that soft edges blend with what is behind them.
        for row in np.argsort(-self.camera.project(truth.head_positions)[:, 2]):
            opacity = draw_figure(figures[row], self.camera).paste(picture, depths)
            owners[opacity > 127] = truth.ids[row]
        noise = np.random.default_rng([self.seed, round(time_s * 1000)])
        return Shot(photograph(picture, noise), truth, owners)

    def find_groups(self, time_s: float) -> dict[Circle, list[int]]:
        """The ids of those who talk together, whether in the picture or not."""
        members: dict[Circle, list[int]] = defaultdict(list)
        for person_id, actor in enumerate(self.actors, 1):
            if (stay := actor.find_stay(time_s)) and stay.circle:
                members[stay.circle].append(person_id)
        return {circle: ids for circle, ids in members.items() if len(ids) > 1}

    def ground_points(self) -> np.ndarray:
        """Rows of (u_px, v_px, x_m, y_m), on a two-metre grid over the floor in view."""
        floor = np.array([(x, y, 0) for x in range(-4, 5, 2) for y in range(-4, 5, 2)], float)
        rows = np.c_[self.camera.project(floor)[:, :2], floor[:, :2]]
        return rows[self.camera.sees(floor)]

    @property
    def _solids(self) -> list[Solid]:
        return [solid for piece in self.furniture for solid in piece.solids]

    @cached_property
    def _room(self) -> np.ndarray:
        return draw_room(self.camera, self.seed, self._solids)

    @cached_property
    def _furnishing(self) -> tuple[np.ndarray, np.ndarray]:
        return draw_solids(self._solids, self.camera)

    def _stage(self, time_s: float) -> tuple[Truth, list[Figure]]:
        rows, figures, camera = [], [], self.camera
        for person_id, actor in enumerate(self.actors, 1):
            pose = actor.pose(time_s)
            figure = pose_figure(actor.look, pose)
            if (box := find_box(figure, camera)) is not None:
                place = [*pose.position, pose.body_deg, pose.head_deg, pose.seated]
                rows.append([person_id, *box, *place, *figure.head_centre])
                figures.append(figure)
        table = np.reshape(rows, (-1, 13))
        ids, positions, angles = table[:, 0].astype(int), table[:, 5:7], table[:, 7:9].T
        views = camera.to_view_deg(positions, angles)
        talking = self.find_groups(time_s).values()
        in_view = (tuple(i for i in group if i in ids) for group in talking)
        visible = measure_visible(figures, camera, self._furnishing[1])
        truth = Truth(
            time_s=time_s,
            ids=ids,
            boxes=table[:, 1:5],
            positions=positions,
            body_deg=angles[0],
            head_deg=angles[1],
            body_view_deg=views[0],
            head_view_deg=views[1],
            groups=[group for group in in_view if len(group) > 1],
            seated=table[:, 9] > 0.5,
            heads=measure_heads(figures, camera),
            head_positions=table[:, 10:],
            floor_points=camera.project(np.pad(positions, [(0, 0), (0, 1)]))[:, :2],
            visible_boxes=visible[:, :4],
            visibility=visible[:, 4],
            head_seen=visible[:, 5] > 0,
            feet_seen=visible[:, 6] > 0,
        )
        return truth, figures
