"""Makes a recording look as other sensors would have given it."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from fformation import directions
from fformation.grouping.cues import STRIDE_M
from fformation.grouping.furniture import find_seats
from fformation.grouping.recording import Recording, Rows
from training.affinity.sets import LabelledSet

JITTER = 0.49  # of a changing error, what is new in each frame; a smoothed track has none


def as_video(
    labelled: LabelledSet, rng: Generator, severity: float = 1.0, jitter: float = JITTER
) -> LabelledSet:
    """Errors of a self-calibrated camera. They drift, so averaging removes only part of them.

    At severity 1: 0.08 m across the line of sight and 0.2 m along it, scale off by up to 15%,
    bodies off by 20 degrees (45 when half hidden) and heads by half as much again. Seated people
    keep most of their error for good, and their bodies are read no better than their heads.
    """
    recording, rows = labelled.recording, labelled.recording.rows
    seated = rows.seated > 0.5
    lasting = np.where(seated, 0.85, 0.4)
    across, along, body, head, hiding = _drift(recording, rng, 5, lasting, jitter).T
    sight = np.exp(2j * np.pi * rng.random())
    error = severity * (0.2 * along + 0.08j * across) * sight
    spread = severity * np.where(hiding > 1, 45, 20)
    body_spread = spread * np.where(seated, 1.5, 1)

    def state_confidence(spread_deg: np.ndarray) -> np.ndarray:
        claimed = np.radians(spread_deg) * rng.uniform(0.55, 1.6) * rng.lognormal(0, 0.2, len(body))
        return np.exp(-0.5 * claimed**2)

    axes = np.array([[sight.real, -sight.imag], [sight.imag, sight.real]]) * [0.2, 0.08]
    claimed = axes @ axes.T * (severity * rng.lognormal(0, 0.4)) ** 2
    noisy = replace(
        rows,
        positions=rows.positions + np.column_stack([error.real, error.imag]),
        body_deg=rows.body_deg + body_spread * body,
        head_deg=rows.head_deg + 1.5 * spread * head,
        body_confidence=rows.body_confidence * state_confidence(body_spread),
        head_confidence=rows.head_confidence * state_confidence(1.5 * spread),
        position_covariance=np.broadcast_to(claimed, (len(body), 2, 2)),
    )
    return rescale(_with_rows(labelled, noisy), rng.uniform(0.85, 1.15))


def misread(labelled: LabelledSet, rng: Generator, share: float) -> LabelledSet:
    """This share of people is read wrongly throughout, in body, posture or place."""
    rows = labelled.recording.rows
    person = np.unique(rows.ids, return_inverse=True)[1]
    body, posture, place = rng.random((3, person.max(initial=0) + 1))[:, person] < share
    turns, doubts, *shifts = rng.random((4, person.max(initial=0) + 1))[:, person]
    seated = np.abs(np.abs(np.nan_to_num(rows.seated) - posture) - 0.5 * doubts**3)
    wrong = replace(
        rows,
        positions=rows.positions + place[:, None] * (np.column_stack(shifts) - 0.5),
        body_deg=rows.body_deg + 360 * body * turns,
        seated=seated,
    )
    return _with_rows(labelled, wrong)


def lean(labelled: LabelledSet, rng: Generator) -> LabelledSet:
    """People lean over their table, and with their legs hidden they are placed by their heads."""
    rows = labelled.recording.rows
    people, person = np.unique(rows.ids, return_inverse=True)
    ahead = np.nan_to_num(directions.to_vectors(rows.body_deg))
    tops = [corners @ [1, 1j] for corners in labelled.tables]
    at_table = find_seats((rows.positions + STRIDE_M * ahead) @ [1, 1j], tops).sum(axis=1)
    lean_m = rng.normal(rng.uniform(0.05, 0.35), 0.08, len(people))[person]
    shifts = (at_table * (rows.seated > 0.5) * lean_m)[:, None] * ahead
    return _with_rows(labelled, replace(rows, positions=rows.positions + shifts))


def as_detected(tables: list[np.ndarray], rng: Generator) -> list[np.ndarray]:
    """A detector misses some tables, gets most roughly right, and a few wrong by a metre."""
    found, usual_m = rng.uniform(0.4, 1), rng.uniform(0, 0.3)
    seen = []
    for corners in tables:
        middle, error_m = corners.mean(axis=0), 0.7 if rng.random() < usual_m else usual_m
        size = rng.lognormal(error_m / 3, min(error_m, 0.35))
        if rng.random() < found:
            seen.append(middle + size * (corners - middle) + rng.normal(0, error_m, 2))
    return seen


def hide_angles(labelled: LabelledSet, rng: Generator, body: float, head: float) -> LabelledSet:
    """Takes the body's and the head's angle from these shares of the people."""
    rows = labelled.recording.rows
    people, person = np.unique(rows.ids, return_inverse=True)
    draw = rng.random(len(people))[person]
    hidden = replace(
        rows,
        body_deg=np.where(draw < body, np.nan, rows.body_deg),
        head_deg=np.where(draw < head, np.nan, rows.head_deg),
    )
    return _with_rows(labelled, hidden)


def forget(labelled: LabelledSet, column: str) -> LabelledSet:
    rows = labelled.recording.rows
    return _with_rows(labelled, replace(rows, **{column: getattr(rows, column) * np.nan}))


def as_head_tracker(labelled: LabelledSet, rng: Generator) -> LabelledSet:
    """Heads only, with errors of up to 50 degrees, lapses, and perhaps only a few directions."""
    rows, spread, lapses = labelled.recording.rows, rng.uniform(5, 50), rng.uniform(0, 0.45)
    errors, guesses = spread * _drift(labelled.recording, rng, 1)[:, 0], rng.random(len(rows.ids))
    step, start = rng.choice([1, 45, 90], p=[0.4, 0.15, 0.45]), rng.uniform(0, 360)
    # At a loss, some classifiers guess at random, and others give a favourite answer or two.
    guessed = start + rng.choice([0, 180, 1]) * np.round(360 * guesses / lapses)
    degrees = np.where(guesses < lapses, guessed, rows.head_deg + errors)
    worth = (1 - lapses) * np.exp(-0.5 * np.radians(spread) ** 2) * np.sinc(step / 360)
    noisy = replace(
        rows,
        body_deg=np.full(len(rows.ids), np.nan),
        head_deg=start + step * np.round((degrees - start) / step),
        head_confidence=np.full(len(rows.ids), min(worth * rng.lognormal(0, 0.15), 0.95)),
    )
    return _with_rows(labelled, noisy)


def rescale(labelled: LabelledSet, scale: float) -> LabelledSet:
    rows = labelled.recording.rows
    scaled = _with_rows(labelled, replace(rows, positions=rows.positions * scale))
    return replace(scaled, tables=[corners * scale for corners in labelled.tables])


def select_frames(recording: Recording, frames: slice) -> Recording:
    kept = np.arange(len(recording))[frames]
    counts = np.diff(recording.starts)[kept]
    starts = np.append(0, np.cumsum(counts))
    rows = np.repeat(recording.starts[kept] - starts[:-1], counts) + np.arange(starts[-1])
    return Recording(recording.frames[kept], recording.time_s[kept], starts, recording.rows[rows])


def _with_rows(labelled: LabelledSet, rows: Rows) -> LabelledSet:
    return replace(labelled, recording=replace(labelled.recording, rows=rows))


def _drift(
    recording: Recording,
    rng: Generator,
    columns: int,
    lasting: float | np.ndarray = 0.4,
    jitter: float = JITTER,
) -> np.ndarray:
    """Noise of variance one. `lasting` is fixed for a person; the rest drifts or jitters."""
    ids, steps = recording.rows.ids, np.diff(recording.time_s)
    step_s = np.nan_to_num(np.median(steps), nan=np.inf) if len(steps) else np.inf
    kept = np.exp(-step_s / rng.uniform(0.5, 3))
    fresh, pushes, fixed = rng.normal(size=(3, len(ids), columns))
    drifting = np.empty_like(pushes)
    drifting[np.argsort(ids, kind="stable")] = lfilter(
        [np.sqrt(1 - kept**2)], [1, -kept], pushes, 0
    )
    share = np.reshape(lasting, (-1, 1))
    own = fixed[np.unique(ids, return_inverse=True)[1]]
    wandering = np.sqrt(1 - jitter**2) * drifting + jitter * fresh
    return share * own + np.sqrt(1 - share**2) * wandering
