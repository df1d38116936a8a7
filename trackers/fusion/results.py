"""The floor's finished frames: paths read at each frame, with what the cameras saw there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackers.fusion import angles
from trackers.fusion.columns import Columns, column, look_up, max_by, sum_by
from trackers.fusion.feeds import Feed
from trackers.fusion.footage import UNTRACKED, Footage, PersonRows
from trackers.fusion.identities import Links
from trackers.fusion.paths import Paths
from trackers.fusion.sightings import ID_BITS, to_keys


@dataclass(frozen=True)
class FloorFrames(Columns):
    frame: np.ndarray
    time_s: np.ndarray  # on the shared clock
    after_gap: np.ndarray  # no camera was up since the frame before


@dataclass(frozen=True)
class FloorPeople(Columns):
    """One row for each person and frame, in order of frame. Fields are as in `PersonRows`."""

    frame: np.ndarray = column(int)
    ids: np.ndarray = column(int)
    positions: np.ndarray = column(float, 2)
    error_m: np.ndarray = column()  # a standard deviation, along either axis
    views: np.ndarray = column(int)  # how many cameras have a row of them
    confidence: np.ndarray = column()
    observed: np.ndarray = column(bool)
    angles_deg: np.ndarray = column(float, 2)
    angle_confidence: np.ndarray = column(float, 2)
    seated: np.ndarray = column()


@dataclass(frozen=True)
class Appearances(Columns):
    """Which row of which camera shows a person in a frame, in order of frame."""

    frame: np.ndarray = column(int)
    ids: np.ndarray = column(int)
    camera: np.ndarray = column(int)
    camera_frame: np.ndarray = column(int)
    camera_ids: np.ndarray = column(int)
    boxes: np.ndarray = column(float, 4)
    # The body's angle according to the other cameras alone, as this one should see it: a label for
    # its regressors. NaN unless the row was observed.
    others_view_deg: np.ndarray = column()
    others_confidence: np.ndarray = column()


@dataclass(frozen=True)
class Fused:
    frames: FloorFrames
    people: FloorPeople
    appearances: Appearances


def read_frames(
    frames: FloorFrames,
    ticks: np.ndarray,
    paths: Paths,
    links: Links,
    feeds: Sequence[Feed],
) -> Fused:
    """`ticks` place each frame among the ticks, with a fraction."""
    places = (ticks - paths.first_tick).clip(0, len(paths.positions) - 1)
    early, late = np.floor(places).astype(int), np.ceil(places).astype(int)
    near = np.where(places - early <= 0.5, early, late)
    moments, columns = np.nonzero(np.isfinite(paths.positions[near, :, 0]))
    start, end = paths.positions[early[moments], columns], paths.positions[late[moments], columns]
    between = start + (places - early)[moments, None] * (end - start)
    positions = np.where(np.isnan(between), paths.positions[near[moments], columns], between)

    row_of = np.full((len(frames), len(paths.ids) + 1), -1)
    row_of[moments, columns] = np.arange(len(moments))
    either = paths.first_tick + np.stack([near, early + late - near])
    found = [
        _find_rows(camera, feed.footage, frames.time_s, either, links, paths.ids, row_of)
        for camera, feed in enumerate(feeds)
    ]
    rows = np.concatenate([own for own, _ in found])
    cameras = np.repeat(np.arange(len(found)), [len(own) for own, _ in found])
    order = np.argsort(rows, kind="stable")
    rows, cameras, shown = (
        rows[order],
        cameras[order],
        PersonRows.join([p for _, p in found])[order],
    )

    count, evidence = len(moments), angles.to_evidence(shown.angles_deg, shown.angle_confidence)
    together = sum_by(rows, evidence, count)
    has_posture = np.isfinite(shown.seated)
    postures = np.bincount(rows[has_posture], minlength=count)
    seated = np.bincount(rows[has_posture], shown.seated[has_posture], count)
    people = FloorPeople(
        frames.frame[moments],
        paths.ids[columns],
        positions,
        paths.error_m[near[moments], columns],
        np.bincount(rows, minlength=count),
        max_by(rows, np.nan_to_num(shown.confidence), count),
        np.bincount(rows, shown.observed, count) > 0,
        *angles.from_evidence(together),
        seated / np.where(postures, postures, np.nan),
    )
    others_deg, confidence = angles.from_evidence(together[rows, 0] - evidence[:, 0])
    for camera, feed in enumerate(feeds):
        own = (cameras == camera) & np.isfinite(others_deg)
        others_deg[own] = feed.to_view_deg(shown[own], others_deg[own])
    labels = np.where(shown.observed & np.isfinite(others_deg), [others_deg, confidence], np.nan)
    appearances = Appearances(
        people.frame[rows], people.ids[rows], cameras, shown.frame, shown.ids, shown.boxes, *labels
    )
    return Fused(frames, people, appearances)


def _find_rows(
    camera: int,
    footage: Footage,
    times_s: np.ndarray,
    ticks: np.ndarray,
    links: Links,
    ids: np.ndarray,
    row_of: np.ndarray,
) -> tuple[np.ndarray, PersonRows]:
    """The floor's rows that this camera shows, and its own rows of them.

    `ticks` (2, frames) are the nearer tick and the other, for tracks that begin or end between.
    """
    moments, own = footage.find_rows(footage.find_nearest_frames(times_s))
    is_tracked = footage.people.ids[own] != UNTRACKED
    moments, own = moments[is_tracked], own[is_tracked]
    links = links[links.key >> ID_BITS == camera]
    keys, tracks = np.unique(links.key, return_inverse=True)
    track = look_up(to_keys(camera, footage.people.ids[own]), keys, np.arange(len(keys)), -1)
    first, last = ticks.min() - 1, ticks.max() + 1
    is_due = (links.tick >= first) & (links.tick <= last)
    column_of = np.full((last - first + 1, len(keys) + 1), -1)
    column_of[links.tick[is_due] - first, tracks[is_due]] = look_up(
        links.owner[is_due], ids, np.arange(len(ids)), -1
    )
    # One odd box does not take a track off its person.
    mended, before, after = column_of.copy(), column_of[:-2], column_of[2:]
    mended[1:-1] = np.where((column_of[1:-1] < 0) & (before == after), before, column_of[1:-1])
    nearer, other = mended[ticks[:, moments] - first, track]
    rows = row_of[moments, np.where(nearer < 0, other, nearer)]
    # A person has one row in each camera: that of the nearer tick, should there be two.
    order = np.argsort(column_of[ticks[0, moments] - first, track] < 0, kind="stable")
    rows, first_of = np.unique(rows[order], return_index=True)
    return rows[rows >= 0], footage.people[own[order][first_of][rows >= 0]]
