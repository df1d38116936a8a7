"""What is measured about each pair of neighbours.

No cue changes when the floor is turned, shifted or mirrored. Cues come in two halves: the first
row of pairs as (i, j), the second as (j, i).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fformation.grouping.furniture import find_seats
from fformation.grouping.motion import Motion, estimate_motion, mix
from fformation.grouping.timeline import HORIZON_S, Window

# The affinity is trained on these cues: after changing any number in this file, train it again.
STRIDE_M = 0.5  # from a person to the centre that they vote for
REACH_M = 3.2  # across a wide circle; the ends of a longer table join through those between
NEIGHBOURS = 12  # caps the cost in a crush
CROWD_M = 4.73  # those this near make the room feel full; not round, so that grids do not tie
FAR_M = 4.0  # greater distances say no more than this one
HEAD_AGREEMENT = 0.75  # the expected cosine between head and body
BODY_RADIUS_M = 0.3  # with the elbows


@dataclass(frozen=True)
class Cues:
    """The rows of a window, and the cues of the pairs that are near enough to matter."""

    positions: np.ndarray
    facing: np.ndarray
    motion: Motion
    standing: np.ndarray  # from 0, for someone who sits or walks, to 1
    crowd: np.ndarray  # how many people are about
    pairs: np.ndarray  # (e, 2) rows, the lesser first
    values: np.ndarray  # (2e, cues)

    @property
    def votes(self) -> np.ndarray:
        return self.positions + STRIDE_M * self.facing


def describe_pairs(window: Window, tables: Sequence[np.ndarray]) -> Cues:
    """Each of `tables` is its corners, as x + iy."""
    motion = estimate_motion(window)
    # A walker faces the way, not the company, and so is judged by motion alone.
    standing = np.clip((0.7 - motion.speed) / 0.3, 0, 1)
    all_facing = standing * _blend_facing(window.bodies, window.heads)
    cells = window.cells
    positions, facing, motion = window.positions[cells], all_facing[cells], motion[cells]
    # Each tick has a storey of its own.
    tree = KDTree(np.column_stack([positions.real, positions.imag, 2 * CROWD_M * cells[0]]))
    neighbours, distances = _find_neighbours(tree)
    crowd = tree.query_ball_point(tree.data, CROWD_M, return_length=True)
    pairs = _list_pairs(neighbours, distances)
    seats = find_seats(positions + STRIDE_M * facing, tables)
    cues = np.concatenate(
        [
            _describe_poses(window, all_facing, standing * window.heads, pairs),
            _describe_motion(positions, motion, pairs),
            _describe_crowd(positions, facing, neighbours, distances, pairs),
            _describe_ranks(positions, facing, neighbours, distances, crowd, pairs),
            _describe_seats(window, seats, pairs),
        ]
    )
    standing = standing[cells] * (1 - np.maximum(window.posture[cells], seats.sum(axis=1)))
    return Cues(positions, facing, motion, standing, crowd, pairs, cues.T)


def both_ways(mutual: list[np.ndarray], own: list[np.ndarray]) -> np.ndarray:
    """Stacks cues of the pair (e,) and cues of each partner (2, e) as (cues, 2e)."""
    shared, partners = np.array(mutual, np.float32), np.array(own, np.float32)
    cues = np.concatenate([np.stack([shared, shared], axis=1), partners, partners[:, ::-1]])
    return cues.reshape(len(cues), 2 * cues.shape[2])


def to_unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / (np.abs(vectors) + 1e-6))


def _blend_facing(bodies: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The expected direction of the body, which leans on the head where it is unsure."""
    parts = np.stack([bodies, HEAD_AGREEMENT * heads])
    weights = np.abs(parts) / (1.05 - np.abs(parts))
    return (weights * parts).sum(axis=0) / (weights.sum(axis=0) + 1e-9)


def _find_neighbours(tree: KDTree) -> tuple[np.ndarray, np.ndarray]:
    """Rows and distances (n, k) of those nearest; an empty place is oneself, infinitely far."""
    distances, rows = tree.query(tree.data, NEIGHBOURS + 2, distance_upper_bound=REACH_M)
    own = np.arange(tree.n)[:, None]
    # Dropping all who tie for the last place keeps the order of people from mattering.
    kept = (distances < np.minimum(distances[:, -1:], REACH_M) - 1e-6) & (rows != own)
    return np.where(kept, rows, own), np.where(kept, distances, np.inf)


def _list_pairs(neighbours: np.ndarray, distances: np.ndarray) -> np.ndarray:
    first, place = np.nonzero(np.isfinite(distances))
    second, count = neighbours[first, place], len(neighbours)
    keys = np.unique(np.minimum(first, second) * count + np.maximum(first, second))
    return np.column_stack(np.divmod(keys, count))


def _describe_poses(
    window: Window, facing: np.ndarray, heads: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Distance and mutual facing, averaged over the moment, its surroundings, past and future."""
    ticks, people = window.cells
    # Two people are followed through the window once, for all the ticks at which they are a pair.
    count = window.present.shape[1]
    keys, couple = np.unique(people[pairs] @ [count, 1], return_inverse=True)
    first, second = np.divmod(keys, count)
    places = (ticks[pairs[:, 0]] - window.batch.start) * len(keys) + couple
    kernels = _make_kernels(window.times_s - window.times_s[window.batch, None])
    together = (window.present[:, first] & window.present[:, second]).astype(np.float32)

    def total(values: np.ndarray) -> np.ndarray:
        """From (..., ticks, couples) to (..., 4, pairs)."""
        sums = mix(kernels, values * together)
        return sums.reshape(*sums.shape[:-2], 4, len(kernels) // 4 * len(keys)).take(places, -1)

    def average(values: np.ndarray) -> np.ndarray:
        return total(values) * shares

    totals = total(together)
    shares = 1 / totals
    facing, heads = facing.astype(np.complex64), heads.astype(np.complex64)
    gap = (window.positions[:, second] - window.positions[:, first]).astype(np.complex64) * together
    distance = np.abs(gap)
    towards = np.conj(gap) * (1 / (distance + 1e-6))
    # Seen from each partner: the real part looks at the other; the imaginary part looks past them.
    aims, gazes = (
        np.stack([part[:, first] * towards, -part[:, second] * towards]) for part in (facing, heads)
    )
    # How far a head is turned from its body toward the other, and whether it is within 40 degrees.
    necks = -(gazes * np.conj(aims)).imag * np.sign(aims.imag)
    looking = np.maximum(4 * gazes.real - 3 * np.abs(gazes), 0)
    aim, gaze, turned, looks = (average(v).swapaxes(0, 1) for v in (aims, gazes, necks, looking))
    turn = facing[:, second] - facing[:, first]
    mean_gap, mean_turn = average(gap), average(turn)[0]
    drift = np.sqrt(np.maximum(average(distance**2) - np.abs(mean_gap) ** 2, 0))
    seen_s = (totals[2:] - 1) * min(window.step_s, 5)
    certainty = [np.abs(part[window.cells])[pairs.T] for part in (facing, heads)]
    apart = np.log(0.3 + average(np.minimum(distance, FAR_M)))
    votes_apart = np.log(0.3 + average(np.minimum(np.abs(gap + STRIDE_M * turn), FAR_M)))
    costs = [apart[1], votes_apart[0], votes_apart[1], -aim[1].real, -gaze[1].real]
    return both_ways(
        [
            *apart,
            *votes_apart,
            *(np.log(0.3 + np.abs(mean_gap[0] + stride * mean_turn)) for stride in (0.3, 1.0)),
            *np.log(0.15 + np.minimum(drift[1:], FAR_M)),
            *np.minimum(seen_s, 4),
            *(aim[:2, 0].imag * aim[:2, 1].imag),
        ],
        [
            *aim.real,
            np.abs(aim[0].imag),
            *gaze[:2].real,
            gaze[2:].real.mean(axis=0),
            turned[2:].mean(axis=0),
            looks[2:].mean(axis=0),
            *certainty,
            *(_compare_with_best(cost, pairs) for cost in costs),
        ],
    )


def _make_kernels(offsets_s: np.ndarray) -> np.ndarray:
    """The moment, its surroundings, the past and the future of each row, (4 * rows, ticks)."""
    away_s = np.abs(offsets_s)
    lasting = np.exp(-away_s / 8)
    kernels = np.stack(
        [
            np.exp(-0.5 * (np.minimum(away_s, 3) / 0.5) ** 2),
            np.exp(-away_s / 2.5),
            lasting * (offsets_s <= 0),
            lasting * (offsets_s >= 0),
        ]
    )
    return np.concatenate(kernels * (away_s <= HORIZON_S), dtype=np.float32)


def _compare_with_best(cost: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """How much worse this partner is than each person's best one, (2, e)."""
    best = np.full(pairs.max(initial=0) + 1, np.inf, cost.dtype)
    cost = np.broadcast_to(cost, pairs.T.shape)
    np.minimum.at(best, pairs.T.ravel(), cost.ravel())
    return cost - best[pairs.T]


def _describe_motion(positions: np.ndarray, motion: Motion, pairs: np.ndarray) -> np.ndarray:
    first, second = motion.velocity[pairs.T]
    shared = (first + second) / 2
    heading = shared / np.maximum(np.abs(shared), 0.4)
    offset = (positions[pairs[:, 1]] - positions[pairs[:, 0]]) * np.conj(heading)
    return both_ways(
        [
            np.log(0.15 + np.minimum(np.abs(first - second), 3)),
            np.minimum(np.abs(shared), 1.5),
            np.abs(offset.real),  # one behind the other
            np.abs(offset.imag),  # abreast
        ],
        [np.minimum(speed, 1)[pairs.T] for speed in (motion.speed_before, motion.speed_after)],
    )


def _describe_crowd(
    positions: np.ndarray,
    facing: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    """Who else stands between the two or in their shared space, and how dense it is around."""
    own, partner = pairs.T, pairs.T[::-1]
    others = neighbours[own]  # (2, e, k)
    third = np.isfinite(distances[own]) & (others != partner[..., None])
    gap = (positions[partner] - positions[own])[..., None]
    seen = (positions[others] - positions[own][..., None]) * np.conj(to_unit(gap))
    inside = np.clip(np.minimum(seen.real, np.abs(gap) - seen.real) / BODY_RADIUS_M, 0, 1)
    blocked = (third * inside * np.exp(-0.5 * (seen.imag / BODY_RADIUS_M) ** 2)).max(axis=2)
    space = (positions + STRIDE_M * facing)[own].mean(axis=0)[:, None]
    clearance = np.where(third, np.abs(positions[others] - space), np.inf).min(axis=(0, 2))
    nearest = np.where(third, distances[own], np.inf).min(axis=2)
    density = np.exp(-0.5 * (distances / 1.2) ** 2).sum(axis=1)
    return both_ways(
        [blocked.max(axis=0), np.minimum(clearance, 1.5)],
        [np.minimum(nearest, 2), np.log1p(np.minimum(density, 6))[own]],
    )


def _describe_ranks(
    positions: np.ndarray,
    facing: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    crowd: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    """Whether those around face one way, as in a queue or an audience, and how they are spaced."""
    weights = np.exp(-0.5 * (distances / 2) ** 2)
    parallel = (facing[neighbours] * np.conj(facing[:, None])).real
    alignment = (weights * parallel).sum(axis=1) / (weights.sum(axis=1) + 0.5)
    seen = to_unit(positions[neighbours] - positions[:, None]) * np.conj(to_unit(facing))[:, None]
    in_file = weights * np.maximum(parallel, 0) * seen.real**2 * seen.real
    abreast = weights * parallel**2 * seen.imag**2
    desk_away = np.clip(distances / 0.4 - 2, 0, 1)  # further than the next chair at a table
    nearest = np.minimum(distances.min(axis=1), 2)
    spacing = ((weights * nearest[neighbours]).sum(axis=1) + nearest) / (weights.sum(axis=1) + 1)
    first, second = pairs.T
    return both_ways(
        [(facing[first] * np.conj(facing[second])).real, alignment[first] * alignment[second]],
        [
            own[pairs.T]
            for own in (
                alignment,
                in_file.max(axis=1),  # behind someone's back
                -in_file.min(axis=1),  # with someone behind
                np.log1p((abreast * desk_away).sum(axis=1)),  # in a bank of desks
                np.log(0.3 + spacing),
                np.log1p(weights.sum(axis=1)),
                np.log(np.minimum(crowd, 20)),
            )
        ],
    )


def _describe_seats(window: Window, seats: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Postures, who is at which table, and how far off the gap between the two may be."""
    cells, (first, second) = window.cells, pairs.T
    positions, posture = window.positions[cells], window.posture[cells]
    at_table, shared = seats.sum(axis=1), (seats[first] * seats[second]).sum(axis=1)
    seated, standing = np.maximum(posture, 0), np.maximum(-posture, 0)
    way = to_unit(positions[second] - positions[first])
    variance = window.variance[cells][pairs].sum(axis=1)
    stretch = (window.stretch[cells][pairs].sum(axis=1) * np.conj(way) ** 2).real
    return both_ways(
        [
            shared,
            at_table[first] * at_table[second] - shared,
            seated[first] * seated[second],
            *np.sqrt(np.clip([variance + stretch, variance - stretch], 0, 1)),
        ],
        [own[pairs.T] for own in (at_table, seated, standing)],
    )
