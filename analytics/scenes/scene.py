"""Actors in a room before a camera: pictures at any moment, and the truth behind them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analytics.scenes.figure import Figure, pose_figure
from analytics.scenes.pinhole import Pinhole
from analytics.scenes.raster import Sprite, cast_shadows, draw_figure, find_box, photograph
from analytics.scenes.room import draw_room
from analytics.scenes.script import Actor, Circle


@dataclass(frozen=True)
class Truth:
    """One row for each person who is at least partly in the picture."""

    time_s: float
    ids: np.ndarray  # the actor's place in the scene, from 1
    boxes: np.ndarray  # of the whole person, also where hidden or out of the picture
    positions: np.ndarray
    body_deg: np.ndarray
    head_deg: np.ndarray
    body_view_deg: np.ndarray
    head_view_deg: np.ndarray
    groups: list[tuple[int, ...]]


@dataclass(frozen=True)
class Shot:
    picture: np.ndarray
    truth: Truth
    visibility: np.ndarray  # the share of each figure that is in the picture and not hidden


@dataclass(frozen=True)
class Scene:
    camera: Pinhole
    actors: list[Actor]
    duration_s: float
    seed: int = 0  # of the room and the sensor's noise

    def times(self, per_second: float) -> list[float]:
        return [index / per_second for index in range(round(self.duration_s * per_second))]

    def truth(self, time_s: float) -> Truth:
        """Several times faster than `shoot`, for when pixels are not needed."""
        return self._stage(time_s)[0]

    def shoot(self, time_s: float) -> Shot:
        truth, figures = self._stage(time_s)
        picture = cast_shadows(self._room, figures, self.camera)
        sprites = [draw_figure(figure, self.camera) for figure in figures]
        near_first = np.linalg.norm(truth.positions - self.camera.position[:2], axis=1).argsort()
        for row in near_first[::-1]:
            sprites[row].paste(picture)
        covered = np.zeros(picture.shape[:2], bool)
        visibility = np.zeros(len(sprites))
        for row in near_first:
            visibility[row] = _cover(covered, sprites[row])
        noise = np.random.default_rng([self.seed, round(time_s * 1000)])
        return Shot(photograph(picture, noise), truth, visibility)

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

    @cached_property
    def _room(self) -> np.ndarray:
        return draw_room(self.camera, self.seed)

    def _stage(self, time_s: float) -> tuple[Truth, list[Figure]]:
        rows, figures = [], []
        for person_id, actor in enumerate(self.actors, 1):
            pose = actor.pose(time_s)
            figure = pose_figure(actor.look, pose)
            if (box := find_box(figure, self.camera)) is not None:
                rows.append([person_id, *box, *pose.position, pose.body_deg, pose.head_deg])
                figures.append(figure)
        table = np.reshape(rows, (-1, 9))
        ids, positions, angles = table[:, 0].astype(int), table[:, 5:7], table[:, 7:].T
        views = self.camera.to_view_deg(positions, angles)
        talking = self.find_groups(time_s).values()
        in_view = (tuple(i for i in group if i in ids) for group in talking)
        groups = [group for group in in_view if len(group) > 1]
        truth = Truth(
            time_s, ids, table[:, 1:5], positions, angles[0], angles[1], views[0], views[1], groups
        )
        return truth, figures


def _cover(covered: np.ndarray, sprite: Sprite) -> float:
    """Marks the sprite's pixels as covered, and gives the share of them that were still free."""
    window, pixels = sprite.overlap(covered)
    solid = pixels[..., 3] > 127
    free = (solid & ~covered[window]).sum()
    covered[window] |= solid
    return free / max((sprite.pixels[..., 3] > 127).sum(), 1)
