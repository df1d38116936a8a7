"""A whole table of positions, one row per person and moment, put in order as frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from fformation.errors import DataError
from fformation.grouping.certainty import BODY_CONFIDENCE, HEAD_CONFIDENCE, estimate_confidence
from fformation.grouping.decider import Decider, Decision
from fformation.people import People

SHORTEST_OUTAGE_S = 6.0  # a group outlasts a shorter gap
FASTEST_CLOCK_HZ = 30  # a faster one would only add rows

Locate = Callable[[int], str]  # names a row, for messages


@dataclass(frozen=True)
class Rows:
    """Equally long columns, as in `People`. NaN is unknown."""

    ids: np.ndarray
    positions: np.ndarray
    body_deg: np.ndarray
    head_deg: np.ndarray
    body_confidence: np.ndarray
    head_confidence: np.ndarray
    seated: np.ndarray
    position_covariance: np.ndarray
    observed: np.ndarray  # false where filled in between two reports

    @classmethod
    def complete(cls, ids: np.ndarray, positions: np.ndarray, **given: np.ndarray | None) -> Self:
        """Takes whichever angles, confidences and postures there are."""
        columns = {
            name: np.full(len(ids), np.nan) if (column := given.get(name)) is None else column
            for name in ("body_deg", "head_deg", "body_confidence", "head_confidence", "seated")
        }
        unknown = np.full((len(ids), 2, 2), np.nan, np.float32)
        observed = np.ones(len(ids), bool)
        return cls(ids, positions, position_covariance=unknown, observed=observed, **columns)

    def to_people(self, time_s: float) -> People:
        return People(time_s, **{k: v for k, v in vars(self).items() if k != "observed"})

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True)
class Recording:
    frames: np.ndarray  # (m,) rising
    time_s: np.ndarray  # (m,) rising, or all NaN
    starts: np.ndarray  # (m + 1,) each frame's first row
    rows: Rows

    @classmethod
    def from_rows(
        cls, rows: Rows, frames: np.ndarray | None, time_s: np.ndarray | None, locate: Locate
    ) -> Self:
        """Rows may come in any order. With neither frames nor times they are one snapshot."""
        for name in "body_confidence", "head_confidence", "seated":
            values = getattr(rows, name)
            for row in np.flatnonzero((values < 0) | (values > 1))[:1]:
                raise DataError(f"{locate(row)}: {name} {values[row]:g} is not between 0 and 1.")
        if frames is None and time_s is not None:
            frames = np.unique(time_s, return_inverse=True)[1]
            if _take_turns(rows.ids, frames):
                rows, frames, time_s = _share_a_clock(rows, time_s)
        elif frames is None:
            frames = np.zeros(len(rows.ids), np.int64)
        order = _sort_rows(rows, frames, locate)
        numbers, starts = np.unique(frames[order], return_index=True)
        times = np.full(len(numbers), np.nan)
        if time_s is not None:
            times = np.minimum.reduceat(time_s[order], starts)
        for late in np.flatnonzero(np.diff(times) <= 0)[:1] + 1:
            raise DataError(
                f"{locate(order[starts[late]])}: frame {numbers[late]} is at {times[late]} s, "
                f"which is not after frame {numbers[late - 1]} at {times[late - 1]} s."
            )
        if len(numbers) == len(order) and _take_turns(rows.ids, frames):
            raise DataError(
                "Every row has a frame of its own, so no two people are ever seen together; "
                "leave the frames out, and rows are matched by their times."
            )
        return cls(
            numbers, times, np.append(starts, len(order)), _fill_confidences(rows[order], times)
        )

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[People]:
        for index, time_s in enumerate(self.time_s.tolist()):
            yield self.get_rows(index).to_people(time_s)

    def get_rows(self, index: int) -> Rows:
        return self.rows[self.starts[index] : self.starts[index + 1]]

    def find_outages(self) -> np.ndarray:
        """Marks each frame that follows a gap much longer than the usual step."""
        steps = np.diff(self.time_s)
        longest = max(SHORTEST_OUTAGE_S, 3 * np.median(steps)) if len(steps) else np.inf
        return np.append(False, steps > longest)

    def decide(self, decider: Decider) -> Iterator[Decision]:
        """The groups of each frame in turn."""
        for people, after_gap in zip(self, self.find_outages(), strict=True):
            if after_gap:
                yield from decider.flush()
            yield from decider.push(people)
        yield from decider.flush()


def _fill_confidences(rows: Rows, times: np.ndarray) -> Rows:
    step_s = float(np.median(np.diff(times))) if len(times) > 1 else np.nan
    columns = {}
    for part, most in ("body", BODY_CONFIDENCE), ("head", HEAD_CONFIDENCE):
        degrees, given = getattr(rows, f"{part}_deg"), getattr(rows, f"{part}_confidence")
        usual = estimate_confidence(rows.ids, rows.positions, degrees, step_s, most)
        filled = np.nan_to_num(given, nan=usual)
        columns[f"{part}_confidence"] = np.where(np.isnan(degrees), np.nan, filled)
    return replace(rows, **columns)


def _sort_rows(rows: Rows, frames: np.ndarray, locate: Locate) -> np.ndarray:
    """By frame and person, without rows that merely repeat the one before."""
    order = np.lexsort((rows.ids, frames))
    again = np.flatnonzero((np.diff(frames[order]) == 0) & (np.diff(rows.ids[order]) == 0)) + 1
    first, second = (
        np.column_stack([c for c in vars(rows[order[places]]).values() if c.ndim < 3])
        for places in (again - 1, again)
    )
    for place in again[~np.isclose(first, second, 0, 1e-9, equal_nan=True).all(axis=1)][:1]:
        raise DataError(
            f"{locate(order[place])}: this person already has other values for the same moment "
            f"({locate(order[place - 1])}); give each person one row per frame or time."
        )
    return np.delete(order, again)


def _split_by_person(ids: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
    order = np.lexsort((times, ids))
    return np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)


def _take_turns(ids: np.ndarray, frames: np.ndarray) -> bool:
    """Whether people report at moments of their own, as radio tags do."""
    moments = np.unique(frames, return_inverse=True)[1]
    tracks = [moments[rows] for rows in _split_by_person(ids, moments) if len(rows) > 1]
    return sum(np.median(np.diff(track)) > 1 for track in tracks) > 0.1 * len(tracks)


def _share_a_clock(rows: Rows, time_s: np.ndarray) -> tuple[Rows, np.ndarray, np.ndarray]:
    """Resamples everyone at the usual rate of reports; returns rows, frames and times."""
    placed = np.isfinite(rows.positions).all(axis=1)
    rows, start_s, time_s = rows[placed], time_s.min(), time_s[placed] - time_s.min()
    tracks = _split_by_person(rows.ids, time_s)
    tracks = [track[np.unique(time_s[track], return_index=True)[1]] for track in tracks]
    intervals = [np.median(np.diff(time_s[track])) if len(track) > 1 else 0 for track in tracks]
    usual = [interval for interval in intervals if interval] or [1.0]
    step_s = max(float(np.median(usual)), 1 / FASTEST_CLOCK_HZ)
    parts = []
    for track, interval in zip(tracks, intervals, strict=True):
        reports = time_s[track] / step_s
        longest = min(max(2.5 * interval, 1), 2 * SHORTEST_OUTAGE_S) / step_s
        runs = np.split(np.arange(len(track)), np.flatnonzero(np.diff(reports) > longest) + 1)
        parts += [_resample(reports[run], track[run], rows.positions) for run in runs]
    frames, nearest, positions, observed = map(np.concatenate, zip(*parts, strict=True))
    once = np.unique(np.column_stack([frames, rows.ids[nearest]]), axis=0, return_index=True)[1]
    resampled = replace(rows[nearest], positions=positions, observed=observed)
    return resampled[once], frames[once], start_s + frames[once] * step_s


def _resample(reports: np.ndarray, rows: np.ndarray, positions: np.ndarray) -> tuple:
    """One unbroken run of a person's reports, timed in frames, at each whole frame."""
    frames = np.arange(round(reports[0]), round(reports[-1]) + 1)
    nearest = np.interp(frames, reports, np.arange(len(rows))).round().astype(int)
    between = np.column_stack([np.interp(frames, reports, axis) for axis in positions[rows].T])
    return frames, rows[nearest], between, np.abs(reports[nearest] - frames) <= 0.5
