"""How well the end of one path joins the beginning of another, by course and by height.

The constants were chosen on CMC2 through three and four cameras, the EPFL terrace and simulated
crowds. Halving or doubling one of them moves the mean IDF1 by a few points.
"""

from dataclasses import dataclass

import numpy as np

from trackers.fusion.columns import Columns, column
from trackers.fusion.poses import to_complex
from trackers.fusion.trails import SPEED_M_S, STEADY_S, Fixes

COURSE_S, TOP_S = 0.5, 4.0  # how much of a trail's future shows its velocity, and its height
END_ERROR_M, TURN_M_S = 0.15, 0.6  # how far off an end's place and velocity are, beside the fix's
STRAY_M_S = 0.4  # how far someone strays from their course in each second unseen
RETURN_S = 1.0  # after this long unseen, someone is half as likely to turn up at a given tick
# Someone who stood still and was lost from sight may well be there yet: how slow that is, the
# chance, and how near to the spot.
STILL_M_S, STAYS, SPOT_M = 0.4, 0.5, 0.3
# Of a head's height: its lasting error, that of one second, and the spread between people.
TOP_ERROR_M, TOP_NOISE_M, TOPS_M = 0.008, 0.025, 0.1
TOP_CHANGES = 0.01  # the chance that it says nothing, as when someone sits down
FREEDOM = 6.0  # of Student's t: fixes are sometimes far out


@dataclass(frozen=True)
class Ends(Columns):
    """Places and velocities are complex numbers here."""

    tick: np.ndarray = column()
    place: np.ndarray = column(complex)
    variance_m2: np.ndarray = column()  # of the place, along either axis
    velocity: np.ndarray = column(complex)
    top_m: np.ndarray = column()  # of the head, on average
    top_s: np.ndarray = column()  # how much is in that average


def sum_ahead(values: np.ndarray, memory_s: float, step_s: float) -> np.ndarray:
    """For each tick (rows), the sum over time of the values from then on. Later ones fade."""
    # Here, as it loads scipy.stats, which would slow the start of every run.
    from scipy.signal import lfilter

    return lfilter([step_s], [1, -np.exp(-step_s / memory_s)], values[::-1], axis=0)[::-1]


def lay_out(fixes: Fixes, ticks: range, trails: np.ndarray, step_s: float) -> Ends:
    """Each fix by itself, in a table (ticks, trails). Where there is none, the tick is infinite."""
    shape = len(ticks), len(trails)
    cells = fixes.tick - ticks.start, np.searchsorted(trails, fixes.trail)

    def spread(values: np.ndarray, missing: float = 0) -> np.ndarray:
        table = np.full(shape, missing, np.result_type(values, float))
        table[cells] = values
        return table

    return Ends(
        spread(fixes.tick, np.inf),
        spread(to_complex(fixes.points)),
        spread(np.einsum("nii->n", fixes.covariance) / 2),
        spread(to_complex(fixes.velocity)),
        spread(fixes.points[:, 2]),
        spread(np.array(step_s)),
    )


def look_ahead(fixes: Ends, step_s: float) -> Ends:
    """For each cell of such a table: the trail as it goes on, from its next fix."""
    is_fixed, rows = np.isfinite(fixes.tick), np.arange(len(fixes))[:, None]
    # The slope of a line through what follows, drawn towards standing still.
    weights, times_s = is_fixed / (fixes.variance_m2 + END_ERROR_M**2 / 4), rows * step_s
    one, t, tt, z, tz = (
        sum_ahead(weights * values, COURSE_S, step_s) / COURSE_S + 1e-12
        for values in (1, times_s, times_s**2, fixes.place, times_s * fixes.place)
    )
    velocity = (tz - t * z / one) / ((tt - t * t / one).clip(0) + SPEED_M_S**-2)
    top_s = sum_ahead(is_fixed, TOP_S, step_s) + 1e-9
    top_m = sum_ahead(fixes.top_m, TOP_S, step_s) / top_s
    ahead = np.minimum.accumulate(np.where(is_fixed, rows, len(fixes) - 1)[::-1])[::-1]
    table = Ends(fixes.tick, fixes.place, fixes.variance_m2, velocity, top_m, top_s)
    return table[ahead, np.arange(ahead.shape[1])]


def weigh_joints(ends: Ends, beginnings: Ends, step_s: float) -> np.ndarray:
    """The log density, per square metre, of each end (rows) going on as each beginning."""
    last = ends[:, None]
    gap_s = (beginnings.tick - last.tick) * step_s
    move, noise_m2 = beginnings.place - last.place, last.variance_m2 + beginnings.variance_m2
    course = (last.velocity + beginnings.velocity) / 2 * np.minimum(gap_s, STEADY_S)
    density = _find_density(move - course, noise_m2 + END_ERROR_M**2 + (STRAY_M_S * gap_s) ** 2)
    kept = np.exp(-gap_s / STEADY_S)
    turn = beginnings.velocity - kept * last.velocity
    density *= _find_density(turn, TURN_M_S**2 + SPEED_M_S**2 * (1 - kept**2))
    density /= _find_density(beginnings.velocity, TURN_M_S**2 + SPEED_M_S**2)
    stays = STAYS * np.exp(-(np.abs(last.velocity) ** 2) / STILL_M_S**2) * (1 - kept)
    density += stays * (_find_density(move, noise_m2 + SPOT_M**2) - density)

    variance_m2 = TOP_ERROR_M**2 + TOP_NOISE_M**2 * (1 / last.top_s + 1 / beginnings.top_s)
    alike = np.exp(-((beginnings.top_m - last.top_m) ** 2) / variance_m2 / 2)
    density *= alike * TOPS_M / np.sqrt(variance_m2) + TOP_CHANGES
    return np.log(density / (1 + gap_s / RETURN_S))


def _find_density(misses: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    squares = (misses.real**2 + misses.imag**2) / variance
    return (1 + squares / FREEDOM) ** (-FREEDOM / 2 - 1) / (2 * np.pi * variance)
