"""Naming trails, from fixes that are made by hand."""

import numpy as np

from trackers.fusion.identities import Links, Outlook, Roster
from trackers.fusion.poses import to_pairs
from trackers.fusion.trails import Fixes

STEP_S = 0.25


def walk(trail, first, last, start, velocity, top_m=1.7):
    ticks = np.arange(first, last + 1)
    places = start + velocity * STEP_S * (ticks - first)
    return Fixes(
        ticks,
        np.full(len(ticks), trail),
        np.column_stack([to_pairs(places), np.full(len(ticks), top_m)]),
        np.tile(0.1**2 * np.eye(2), (len(ticks), 1, 1)),
        to_pairs(np.full(len(ticks), complex(velocity))),
    )


def name(*walks):
    """Ids (ticks, trails)."""
    fixes = Fixes.join(walks)
    ticks, trails = range(fixes.tick.max() + 1), np.unique(fixes.trail)
    outlook = Outlook(fixes, Links(), ticks, trails, np.zeros(1), STEP_S)
    return Roster().name(outlook, ticks[-1], 60)


def test_two_who_were_swapped_as_they_met_get_their_own_ids_back():
    meeting = walk(1, 0, 19, -4, 0.8, 1.85), walk(2, 0, 19, 4 + 0.3j, -0.8, 1.6)
    parting = walk(2, 20, 39, 0, 0.8, 1.85), walk(1, 20, 39, 0.3j, -0.8, 1.6)
    ids = name(*meeting, *parting)
    assert ids[0].tolist() == [1, 2] and ids[-1].tolist() == [2, 1]


def test_someone_who_was_lost_keeps_their_id_but_a_taller_stranger_does_not_get_it():
    lost = walk(1, 0, 19, -4, 0.8)
    assert name(lost, walk(2, 32, 50, 2.4, 0.8))[-1, 1] == 1
    assert name(lost, walk(2, 32, 50, 2.4, 0.8, 1.95))[-1, 1] == 2


def test_at_a_busy_door_who_comes_in_is_not_who_went_out():
    out, back = walk(20, 100, 139, 10, -1), walk(21, 148, 170, 0, 1)
    assert name(out, back)[-1, 1] == 1
    others = [walk(k, 6 * k, 170, 0, np.exp(1j * k + 1j)) for k in range(20)]
    ids = name(*others, out, back)
    assert ids[-1, -1] not in ids[:148] and ids.max() == 22
