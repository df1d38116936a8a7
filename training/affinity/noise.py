"""Makes a recording look as other sensors would have given it."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from fformation.grouping.recording import Recording, Rows


def as_video(recording: Recording, rng: np.random.Generator, severity: float = 1.0) -> Recording:
    """Errors of a self-calibrated camera. They drift, so averaging removes only part of them.

    At severity 1: 0.08 m across the line of sight and 0.2 m along it, scale off by up to 15%,
    bodies off by 20 degrees (45 when half hidden) and heads by half as much again.
    """
    rows = recording.rows
    across, along, body, head, hiding = _drift(recording, rng, 5).T
    error = severity * (0.08 * across + 0.2j * along) * np.exp(2j * np.pi * rng.random())
    positions = (rows.positions + np.column_stack([error.real, error.imag])) * rng.uniform(
        0.85, 1.15
    )
    spread = severity * np.where(hiding > 1, 45, 20)

    def state_confidence(spread_deg: np.ndarray) -> np.ndarray:
        claimed = np.radians(spread_deg) * rng.uniform(0.8, 1.8) * rng.lognormal(0, 0.2, len(body))
        return np.exp(-0.5 * claimed**2)

    noisy = replace(
        rows,
        positions=positions,
        body_deg=rows.body_deg + spread * body,
        head_deg=rows.head_deg + 1.5 * spread * head,
        body_confidence=rows.body_confidence * state_confidence(spread),
        head_confidence=rows.head_confidence * state_confidence(1.5 * spread),
    )
    return replace(recording, rows=noisy)


def hide_angles(
    recording: Recording, rng: np.random.Generator, body: float, head: float
) -> Recording:
    """Takes the body's and the head's angle from these shares of the people."""
    rows = recording.rows
    people, person = np.unique(rows.ids, return_inverse=True)
    draw = rng.random(len(people))[person]
    hidden = replace(
        rows,
        body_deg=np.where(draw < body, np.nan, rows.body_deg),
        head_deg=np.where(draw < head, np.nan, rows.head_deg),
    )
    return replace(recording, rows=hidden)


def as_head_tracker(recording: Recording, rng: np.random.Generator) -> Recording:
    """Heads only, with errors of up to 70 degrees."""
    rows, spread = recording.rows, rng.uniform(10, 70)
    noisy = replace(
        rows,
        body_deg=np.full(len(rows.ids), np.nan),
        head_deg=rows.head_deg + spread * _drift(recording, rng, 1)[:, 0],
        head_confidence=np.full(len(rows.ids), 0.95 * np.exp(-0.5 * np.radians(spread) ** 2)),
    )
    return replace(recording, rows=noisy)


def rescale(recording: Recording, scale: float) -> Recording:
    return replace(
        recording, rows=replace(recording.rows, positions=recording.rows.positions * scale)
    )


def select_frames(recording: Recording, frames: slice) -> Recording:
    kept = np.zeros(len(recording), bool)
    kept[frames] = True
    counts = np.diff(recording.starts)
    rows: Rows = recording.rows[np.repeat(kept, counts)]
    starts = np.append(0, np.cumsum(counts[kept]))
    return Recording(recording.frames[kept], recording.time_s[kept], starts, rows)


def _drift(recording: Recording, rng: np.random.Generator, columns: int) -> np.ndarray:
    """Noise of variance one per row: part fixed for a person, part drifting, part fresh."""
    ids = recording.rows.ids
    step_s = np.nan_to_num(np.median(np.diff(recording.time_s)), nan=np.inf)
    kept = np.exp(-step_s / rng.uniform(0.5, 3))
    fresh, pushes, fixed = rng.normal(size=(3, len(ids), columns))
    drifting = np.empty_like(pushes)
    drifting[np.argsort(ids, kind="stable")] = lfilter(
        [np.sqrt(1 - kept**2)], [1, -kept], pushes, 0
    )
    return 0.4 * fixed[np.unique(ids, return_inverse=True)[1]] + 0.8 * drifting + 0.45 * fresh
