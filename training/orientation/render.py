"""Rendered people with exact truth, and places with nobody.

They supply what photographs lack: steep views, backs, neighbours and tables in the way, and heads
turned far from the body.
"""

import multiprocessing
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, filterfalse
from pathlib import Path

import cv2
import numpy as np

from analytics.scenes.scene import Scene, Shot
from analytics.scenes.venues import TRAINING_SEEDS, stage_venue
from trackers.boxes import compute_iou
from training.orientation.labels import is_held_out, load_labelled
from training.orientation.samples import Sample

KINDS = ["cafe"] * 4 + ["visit"] * 3 + ["office"] * 2 + ["classroom", "audience", "queue"]
TALLEST_PX = 150
LEAST_PX, LEAST_SEEN = 22, 0.12  # a detector finds nobody smaller, or more hidden
NOBODY_IOU = 0.08


def gather(work: Path, rooms: int, first: int = 0) -> tuple[list[Sample], list[Sample]]:
    """Real and rendered samples: those to train on, and those held out."""
    with multiprocessing.Pool(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        rendered = pool.map(render_room, TRAINING_SEEDS[first : first + rooms], 4)
    samples = [*chain(*rendered), *load_labelled(work)]
    return list(filterfalse(is_held_out, samples)), list(filter(is_held_out, samples))


def render_room(seed: int) -> list[Sample]:
    """The room at one moment, and again after half of its people have left their places."""
    rng = np.random.default_rng([seed, 5])
    scene = stage_venue(KINDS[seed % len(KINDS)], seed)
    full = scene.shoot(rng.uniform(0, scene.duration_s))
    staying = [actor for actor in scene.actors if rng.random() < 0.5]
    scene.actors[:] = staying  # in place, to keep the room that has been drawn
    time_s = rng.uniform(0, scene.duration_s)
    for actor in staying:
        actor.head_turns = [(0.0, rng.uniform(-80, 80))]
    later = scene.shoot(time_s)
    vacated = [box for box in full.truth.visible_boxes if box[3] > LEAST_PX]
    empty = [*vacated, *_box_things(scene, rng)]
    return [*_cut_people(full, seed), *_cut_people(later, seed), *_cut_nobody(later, empty, seed)]


def _box_things(scene: Scene, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """What a detector may take for a person, and a few other things."""
    for piece in scene.furniture:
        if piece.kind not in ("chair", "coat", "bag") and rng.random() > 0.15:
            continue
        corners = np.concatenate([solid.corners for solid in piece.solids])
        pixels = scene.camera.project(corners)[:, :2].clip(0, scene.camera.size)
        yield np.r_[pixels.min(0), np.ptp(pixels, axis=0) * rng.uniform((0.85, 0.55), 1)]


def _cut_people(shot: Shot, seed: int) -> Iterator[Sample]:
    truth = shot.truth
    for row in np.flatnonzero(truth.visibility > LEAST_SEEN):
        if truth.visible_boxes[row, 3] > LEAST_PX:
            sample = Sample(
                "rendered",
                seed,
                shot.picture,
                truth.visible_boxes[row],
                truth.body_view_deg[row],
                truth.head_view_deg[row] if truth.head_seen[row] else np.nan,
                truth.heads[row],
                seated=float(truth.seated[row]),
                feet_seen=float(truth.feet_seen[row]),
                floor_point=truth.floor_points[row],
                whole_box=truth.boxes[row],
                others=np.nan_to_num(np.delete(truth.visible_boxes, row, 0)),
            )
            yield _cut(sample, shot.owners)


def _cut_nobody(shot: Shot, boxes: list[np.ndarray], seed: int) -> Iterator[Sample]:
    people = np.nan_to_num(shot.truth.visible_boxes)
    for box in boxes:
        left, top, width, height = box.astype(int)
        if min(width, height) > LEAST_PX / 2:
            covered = (shot.owners[top : top + height, left : left + width] > 0).mean()
            if covered < 0.1 and compute_iou(box[None], people).max(initial=0) < 2 * NOBODY_IOU:
                sample = Sample("rendered_empty", seed, shot.picture, box, present=0, others=people)
                yield _cut(sample, shot.owners)


def _cut(sample: Sample, owners: np.ndarray) -> Sample:
    """Only the surroundings of the box, and no larger than a crop needs."""
    box = sample.box
    reach = np.array([max(1.1 * box[2], 0.6 * box[3]), 0.9 * box[3]])
    corner = (box[:2] + box[2:] / 2 - reach).clip(0).astype(int)
    right, bottom = (box[:2] + box[2:] / 2 + reach).astype(int)
    window = np.s_[corner[1] : bottom, corner[0] : right]
    scale = min(1, TALLEST_PX / box[3])
    image, mask = (
        cv2.resize(layer, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for layer in (sample.image[window], np.uint8(255) * (owners[window] != 0))
    )

    def move(places: np.ndarray | None) -> np.ndarray | None:
        return (
            None if places is None else (places - np.r_[corner, 0, 0][: places.shape[-1]]) * scale
        )

    places = "box", "head", "floor_point", "whole_box", "others"
    moved = {name: move(getattr(sample, name)) for name in places}
    return replace(sample, image=image, mask=cv2.blur(mask, (2, 2)), **moved)
