"""The fusion stage: several cameras' people in, one floor's people out, after a bounded lag."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from trackers.fusion.feeds import Feed
from trackers.fusion.following import follow_ticks
from trackers.fusion.footage import FRAME_REACH_S, LONGEST_STEP_S, Footage
from trackers.fusion.frames import FrameGrid
from trackers.fusion.hidden import carry_on, find_hidden
from trackers.fusion.hindsight import Held
from trackers.fusion.identities import Links, Roster
from trackers.fusion.paths import LONGEST_FILL_S, trace_paths
from trackers.fusion.results import FloorFrames, FloorPeople, Fused, read_frames
from trackers.fusion.settings import FloorSettings
from trackers.fusion.trails import Fixes, TrailState

# Ticks are worked through in batches this long at most. Shorter ones cost more, and let what is
# learned of the cameras apply sooner.
BATCH_S = 20.0
HINDSIGHT_S = 8.0  # with which trails are named, if the lag allows. More mends no more swaps


@dataclass
class FuserState:
    grid: FrameGrid
    feeds: list[Feed]
    trails: TrailState = field(default_factory=TrailState)
    roster: Roster = field(default_factory=Roster)
    held: Held = field(default_factory=Held)
    # Those that are settled, under people's ids:
    fixes: Fixes = field(default_factory=Fixes)
    links: Links = field(default_factory=Links)
    last_shown: FloorPeople = field(default_factory=FloorPeople)
    next_tick: int = 0  # to be followed
    next_frame: int = 0  # to be released
    last_frame: int | None = None  # the last one at which any camera was up

    @classmethod
    def begin(cls, grid: FrameGrid, cameras: int, last_frame: int | None, last_id: int) -> Self:
        """With nobody in view, after the frames and ids that are already written."""
        tick = (last_frame or 0) // grid.frames_per_tick
        return cls(
            grid,
            [Feed() for _ in range(cameras)],
            roster=Roster(count=last_id),
            held=Held(first_tick=tick),
            next_tick=tick,
            next_frame=0 if last_frame is None else last_frame + 1,
            last_frame=last_frame,
        )

    @property
    def people_in_view(self) -> int:
        return int(np.isin(self.roster.known.trail, self.trails.trails.ids).sum())


class Fuser:
    """Push each camera's footage in order, and `advance` to the time that all have reached.

    Each frame comes out once, after the lag in the settings.
    """

    def __init__(self, settings: FloorSettings, state: FuserState) -> None:
        self.state, self._lag_s, self._max_hidden_s = state, settings.lag_s, settings.max_hidden_s

    def push(self, camera: int, footage: Footage) -> None:
        self.state.feeds[camera].push(footage)

    def advance(self, until_s: float) -> Iterator[Fused]:
        state, grid = self.state, self.state.grid
        last_tick = grid.to_tick(until_s)
        while state.next_tick <= last_tick:
            # A night on which every camera is down takes no time.
            wake_tick = min(grid.to_tick(self._find_next_frame_s(until_s)), last_tick)
            if (wake_tick - state.next_tick) * grid.step_s > BATCH_S:
                yield from self._release(state.next_tick * grid.frames_per_tick - 1)
                state.next_tick = wake_tick
                self._end_trails()
                state.next_frame = wake_tick * grid.frames_per_tick
            end = min(state.next_tick + math.ceil(BATCH_S / grid.step_s), last_tick + 1)
            follow_ticks(
                state.trails, state.feeds, state.held, np.arange(state.next_tick, end), grid
            )
            state.next_tick = end
            yield from self._release(
                (end - 1) * grid.frames_per_tick - math.ceil(self._lag_s * grid.fps)
            )

    def flush(self) -> Iterator[Fused]:
        """Releases every frame up to the last footage. Nothing about single people is kept."""
        state, grid = self.state, self.state.grid
        times_s = np.concatenate([feed.footage.frames.time_s[-1:] for feed in state.feeds])
        if len(times_s):
            yield from self.advance(times_s.max() + FRAME_REACH_S)
            yield from self._release(round((times_s.max() - grid.start_s) * grid.fps))
        self._end_trails()
        for feed in state.feeds:
            feed.footage = Footage()

    def _end_trails(self) -> None:
        state = self.state
        state.trails.end()
        state.roster = Roster(count=state.roster.count)
        state.held, state.last_shown = Held(first_tick=state.next_tick), FloorPeople()
        state.fixes, state.links = Fixes(), Links()

    def _find_next_frame_s(self, latest_s: float) -> float:
        now_s = self.state.grid.to_time_s(self.state.next_tick)
        for feed in self.state.feeds:
            frames = feed.footage.frames
            later = frames[np.searchsorted(frames.time_s, now_s - LONGEST_STEP_S) :]
            if len(later):
                latest_s = min(latest_s, later.time_s[0] if later.after_gap[0] else now_s)
        return latest_s

    def _release(self, last_frame: int) -> Iterator[Fused]:
        state, grid = self.state, self.state.grid
        first_frame = math.ceil(state.next_frame / grid.stride) * grid.stride
        last_tick, end_tick = math.ceil(last_frame / grid.frames_per_tick), state.next_tick - 1
        due_tick = min(max(last_tick, end_tick - math.ceil(HINDSIGHT_S / grid.step_s)), end_tick)
        odds = state.trails.reliability.odds
        fixes, links = state.held.settle(
            state.roster, due_tick, end_tick, odds, grid.step_s, self._max_hidden_s
        )
        fixes, links = Fixes.join([state.fixes, fixes]), Links.join([state.links, links])
        state.fixes = fixes[fixes.tick < state.held.first_tick]
        state.links = links[links.tick < state.held.first_tick]
        if first_frame > last_frame or end_tick < 0:
            return
        state.next_frame = last_frame + 1
        if len(frames := self._list_frames(np.arange(first_frame, last_frame + 1, grid.stride))):
            first_tick = min(first_frame // grid.frames_per_tick, *fixes.tick[:1], end_tick)
            is_hidden = partial(find_hidden, state.feeds, fixes)
            paths = trace_paths(fixes, range(first_tick, end_tick + 1), grid.step_s, is_hidden)
            ticks = frames.frame / grid.frames_per_tick
            fused = read_frames(frames, ticks, paths, links, state.feeds)
            people, state.last_shown = carry_on(fused.people, state.last_shown, grid.fps)
            yield replace(fused, people=people)
        self._forget(last_tick)

    def _list_frames(self, numbers: np.ndarray) -> FloorFrames:
        """Those of these frames at which any camera was up."""
        state, grid = self.state, self.state.grid
        times_s = grid.start_s + numbers / grid.fps
        is_up = np.any([f.footage.find_nearest_frames(times_s) >= 0 for f in state.feeds], axis=0)
        numbers = numbers[is_up]
        before = numbers[:1] if state.last_frame is None else state.last_frame
        state.last_frame = int(numbers[-1]) if len(numbers) else state.last_frame
        return FloorFrames(numbers, times_s[is_up], np.diff(numbers, prepend=before) > grid.stride)

    def _forget(self, released_tick: int) -> None:
        """Keeps as much of the past as smoothing and filling reach into."""
        state, fixes, step_s = self.state, self.state.fixes, self.state.grid.step_s
        keep_tick = released_tick - math.ceil(LONGEST_FILL_S / step_s)
        is_old, ids = fixes.tick < keep_tick, fixes.trail
        # Whoever has been hidden since before then keeps their last fix, to be filled in from.
        is_shown = ~is_old & (fixes.tick <= released_tick)
        hidden = np.setdiff1d(ids[~is_old], ids[is_shown])
        rows = np.flatnonzero(is_old & np.isin(ids, hidden))[::-1]
        ends = rows[np.unique(ids[rows], return_index=True)[1]]
        fixes.tick[ends], is_old[ends] = keep_tick, False
        state.fixes, state.links = fixes[~is_old], state.links[state.links.tick >= keep_tick]
        keep_s = state.grid.to_time_s(released_tick) - 2 * LONGEST_STEP_S
        for feed in state.feeds:
            feed.footage = feed.footage.cut(keep_s, np.inf)
