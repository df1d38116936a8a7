"""Putting every camera on one floor and clock: through a chain of overlaps, then all at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackers.errors import AlignmentError
from trackers.fusion.poses import LEAST_ERROR_M, Pose, View, to_complex
from trackers.fusion.refinement import (
    TOLERANCES_M,
    WINDOW_STEP_S,
    Excerpt,
    match,
    measure_miss_m,
    refine,
)
from trackers.fusion.search import Finding, search
from trackers.fusion.stretches import BLOCK_S, CameraStretch

EXCERPTS = 8  # spread over the recording, beside those in which cameras were found to overlap
# In a recording that is not long, a drift of less than this in all is the tracks' own noise.
LONG_S, SURE_DRIFT_S = 600.0, 0.6
# The lower quartile of two views' distance that the boxes' own noise explains. In a Rayleigh
# distribution, that quartile is 1.07 times each view's error along one axis.
NOISE_MISS_M = 0.11


@dataclass(frozen=True)
class Aligned:
    """One stretch on the shared floor."""

    stretch: CameraStretch
    view: View
    through: str | None  # the camera whose people placed it
    is_surveyed: bool  # its own floor is the shared one
    miss_m: float  # the median distance between it and other views of one person; NaN with none


@dataclass
class Chain:
    """The stretches that are on the floor of the first, and on its clock, so far."""

    poses: dict[CameraStretch, Pose]
    through: dict[CameraStretch, str]
    surveyed: set[CameraStretch]
    windows_s: list[float]  # when each link was found
    doubts: dict[CameraStretch, tuple[CameraStretch, Finding]]


def align(stretches: Sequence[CameraStretch], is_declared: bool = False) -> list[Aligned]:
    """The clock is the first camera's. The floor is that of the first ground points, or else the
    first camera's too. A stretch that cannot be placed is left out.

    Raises AlignmentError if that leaves out a whole camera. If the user has declared them to share
    a floor, ground points and start times place a camera that shares nobody.
    """
    longest = sorted(stretches, key=lambda s: (s.camera_number, s.from_s - s.to_s))
    chain = _grow(next((s for s in longest if s.is_surveyed), longest[0]), longest, is_declared)
    _check_all_placed(chain, longest)
    return _refine_all(chain, clock=next(s for s in longest if s in chain.poses))


def align_to(root: CameraStretch, stretches: Sequence[CameraStretch]) -> list[Aligned]:
    """Those of the stretches that can be put on the floor and the clock of one of them."""
    return _refine_all(_grow(root, stretches), clock=root)


def _refine_all(chain: Chain, clock: CameraStretch) -> list[Aligned]:
    placed, excerpts = list(chain.poses), _read_excerpts(chain)
    fixed = [k for k, stretch in enumerate(placed) if stretch in chain.surveyed]
    first = dict(enumerate(chain.poses.values()))
    poses, lengths_s = refine(excerpts, first, fixed, first), [s.to_s - s.from_s for s in placed]
    drifting = [
        k
        for k, length_s in enumerate(lengths_s)
        if length_s > LONG_S or abs(poses[k].drift) * length_s > SURE_DRIFT_S
    ]
    if len(drifting) < len(placed):
        poses = refine(excerpts, first, fixed, drifting)
    matches = match(excerpts, poses, TOLERANCES_M[-1])

    own = poses[placed.index(clock)]
    to_clock = Pose(offset_s=float(own.to_camera_s(0)), drift=1 / (1 + own.drift) - 1)
    aligned = []
    for k, stretch in enumerate(placed):
        excess_m = np.sqrt(max(measure_miss_m(matches, k, 0.25) ** 2 - NOISE_MISS_M**2, 0))
        pose = replace(to_clock.after(poses[k]), error_m=float(np.fmax(excess_m, LEAST_ERROR_M)))
        view, through = View.place(stretch.camera, pose), chain.through.get(stretch)
        miss_m = measure_miss_m(matches, k)
        aligned.append(Aligned(stretch, view, through, stretch in chain.surveyed, miss_m))
    return sorted(aligned, key=lambda one: (one.stretch.camera_number, one.stretch.from_s))


def carry_over(known: CameraStretch, pose: Pose, other: CameraStretch) -> Pose | None:
    """The pose under another calibration of the same camera, if that stood in the same place."""
    if known.is_surveyed and other.is_surveyed:
        return pose
    if known.has_moved or other.has_moved or not (known.camera and other.camera):
        return None
    across, down = np.meshgrid(np.linspace(0.1, 0.9, 5), np.linspace(0.5, 0.9, 5))
    pixels = np.column_stack([across.ravel(), down.ravel()]) * known.camera.picture_size
    there, here = (to_complex(camera.to_floor(pixels)) for camera in (known.camera, other.camera))
    is_floor = np.isfinite(here + there)
    if is_floor.sum() < 2:
        return None
    mirrored = known.camera.handedness != other.camera.handedness
    turn, shift = np.polyfit((here.conj() if mirrored else here)[is_floor], there[is_floor], 1)
    return pose.after(Pose(mirrored=mirrored).with_similarity(turn, shift))


def _grow(
    root: CameraStretch, stretches: Sequence[CameraStretch], is_declared: bool = False
) -> Chain:
    """Each stretch that is placed becomes an anchor for the rest. Far-off clocks are tried last."""
    chain = Chain({root: Pose()}, {}, {root} if root.is_surveyed else set(), [], {})
    untried = [(far, root) for far in (False, True)]
    while untried:
        is_far, anchor = untried.pop(min(range(len(untried)), key=lambda k: untried[k][0]))
        for other in stretches:
            if other not in chain.poses and _link(chain, anchor, other, is_far):
                untried += [(far, other) for far in (False, True)]
        if is_declared and not untried and (trusted := _take_on_trust(chain, root, stretches)):
            untried += [(far, trusted) for far in (False, True)]
    for other in stretches:
        for known, pose in list(chain.poses.items()):
            is_open = known.camera_number == other.camera_number and other not in chain.poses
            if is_open and (carried := carry_over(known, pose, other)):
                chain.poses[other] = carried
                chain.surveyed |= (
                    {other} if known in chain.surveyed and other.is_surveyed else set()
                )
    return chain


def _take_on_trust(
    chain: Chain, root: CameraStretch, stretches: Sequence[CameraStretch]
) -> CameraStretch | None:
    """Places the next stretch that has ground points and a start time, as the root has."""
    placed = {stretch.camera_number for stretch in chain.poses}
    for other in stretches:
        is_open = root.is_surveyed and other.is_surveyed and other.camera_number not in placed
        if is_open and root.started_s is not None and other.started_s is not None:
            chain.poses[other] = Pose(offset_s=other.started_s - root.started_s)
            chain.surveyed.add(other)
            return other
    return None


def _link(chain: Chain, anchor: CameraStretch, other: CameraStretch, is_far: bool) -> bool:
    if anchor.camera_number == other.camera_number:
        return False
    pose, clock_s = chain.poses[anchor], None
    if anchor.started_s is not None and other.started_s is not None:
        clock_s = other.started_s - anchor.started_s
    for known, own in chain.poses.items():
        if known.camera_number == other.camera_number:
            clock_s = float(pose.to_camera_s(own.to_floor_s(other.from_s))) - other.from_s
    finding = search(anchor, other, clock_s, is_far)
    if finding.rival:
        chain.doubts[other] = anchor, finding
    if finding.rival or not finding.fit:
        return False
    chain.poses[other], chain.through[other] = pose.after(finding.fit.pose), anchor.name
    chain.windows_s.append(float(chain.poses[other].to_floor_s(finding.fit.window_s[0])))
    if finding.fit.is_surveyed and anchor in chain.surveyed:
        chain.surveyed.add(other)
    return True


def _read_excerpts(chain: Chain) -> list[Excerpt]:
    spread_s = sorted(
        float(pose.to_floor_s(max(block * BLOCK_S, stretch.from_s)))
        for stretch, pose in chain.poses.items()
        for block in stretch.list_busy_blocks(EXCERPTS)
    )
    some = np.linspace(0, len(spread_s) - 1, EXCERPTS).round().astype(int)
    excerpts: list[Excerpt] = []
    for start_s in sorted([*chain.windows_s, *np.array(spread_s)[some].tolist()]):
        if excerpts and start_s < excerpts[-1].times_s[-1] - BLOCK_S / 2:
            continue
        walks = {}
        for k, (stretch, pose) in enumerate(chain.poses.items()):
            from_s, to_s = pose.to_camera_s(np.array([start_s, start_s + BLOCK_S])).tolist()
            if from_s < stretch.to_s and to_s > stretch.from_s:
                walks[k] = stretch.sample(from_s, to_s)
        excerpts.append(Excerpt(start_s + np.arange(0, BLOCK_S, WINDOW_STEP_S), walks))
    return excerpts


def _check_all_placed(chain: Chain, stretches: Sequence[CameraStretch]) -> None:
    placed = list(dict.fromkeys(stretch.name for stretch in chain.poses))
    problems = {}
    for stretch in stretches:
        if stretch.name not in placed and (stretch in chain.doubts or stretch.name not in problems):
            problems[stretch.name] = _explain(stretch, chain, placed)
    if problems:
        raise AlignmentError(" ".join(problems.values()))


def _explain(stretch: CameraStretch, chain: Chain, placed: list[str]) -> str:
    walk = "have one person walk a winding path for half a minute where both cameras see them"
    known = "give both --ground-points in the same coordinates and their --start times"
    if stretch not in chain.doubts:
        others = ", ".join(f"'{name}'" for name in placed)
        return (
            f"'{stretch.name}' shares no people with {others}, or too few who walk. If it shows "
            f"another place or time, leave it out. Otherwise add a camera that overlaps both, or "
            f"{walk}; if all stay seated, {known}."
        )
    anchor, finding = chain.doubts[stretch]
    ways = " or ".join(
        f"starting at {fit.offset_s:+.1f} s and turned by {fit.pose.rotation_deg:.0f} degrees"
        for fit in (finding.fit, finding.rival)
        if fit
    )
    return (
        f"how '{stretch.name}' lies to '{anchor.name}' is ambiguous: their people fit about as "
        f"well with it {ways}. To settle it, {walk}, or {known}."
    )
