"""Finding how one camera lies to another, from the people who walk through both pictures.

Each likely clock offset gets its best geometry. The winner counts only if it explains the walks far
better than chance, and clearly better than every rival.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackers.fusion.clocks import FLOW, OCCUPANCY, Correlation, find_drift
from trackers.fusion.evidence import weigh
from trackers.fusion.poses import Pose
from trackers.fusion.refinement import WINDOW_STEP_S, Excerpt, refine
from trackers.fusion.stretches import BLOCK_S, CameraStretch
from trackers.fusion.walks import STEP_S

PIECES, OFFSETS = 3, 6  # of a long recording that are searched, and that are tried in each
PIECE_REACH = 2  # blocks to either side: longer pieces are surer, until drift blurs them
# How far a clock may be out: usually, and at most, which is a day and a wrong time zone.
NEAR_S, FAR_S = 900.0, 26 * 3600.0
RIVAL_SHIFTS_S = -2.0, 2.0  # one straight walk fits these as well as the truth
WINDOW_S = 120.0  # that a fit is made on: short enough for drift not to show
GUESSES, VOTERS, REFINED = 300, 1500, 2  # RANSAC's effort
# How far a right guess misses another walker: beside its own, per metre from it, and in velocity.
GUESS_MISS_M, GUESS_MISS_SHARE, GUESS_MISS_M_S = 0.4, 0.15, 0.4
MOST_SCALE = 1.8  # between two calibrations of one floor
SITTING_M_S = 0.25  # what sitting in the right place is worth
# Log odds that the winner needs, and the share of them that a rival may have. Pairs of CMC, EPFL
# and UFES cameras that follow the same people reach 39 to 550, and others 12 at most. Three people
# who walk round one circle give a rival 0.55 to 0.84.
LEAST_ODDS, RIVAL_SHARE = 20.0, 0.8
SURVEY_SHARE = 0.6  # of the best odds, which ground points must reach to count as shared
# Fits this near are one. The place is also how far out ground points may be, as warps mend that.
SAME_CLOCK_S, SAME_PLACE_M = 1.0, 0.6


@dataclass(frozen=True)
class Fit:
    pose: Pose  # of the other camera, on the anchor's floor and clock
    odds: float
    window_s: tuple[float, float]  # in the other's time
    places: np.ndarray  # some of the other's own positions, by which two fits are compared
    is_surveyed: bool  # it takes both floors as they are

    @property
    def offset_s(self) -> float:
        middle_s = sum(self.window_s) / 2
        return float(self.pose.to_floor_s(middle_s) - middle_s)

    def is_overruled_by(self, free: "Fit") -> bool:
        """Ground points that are only a little out are kept."""
        return (
            self.odds < SURVEY_SHARE * free.odds
            and free.odds >= LEAST_ODDS
            and self.differs_from(free)
        )

    def differs_from(self, rival: "Fit") -> bool:
        middle_s = sum(self.window_s) / 2
        late_s = self.pose.to_floor_s(middle_s) - rival.pose.to_floor_s(middle_s)
        apart_m = np.abs(self.pose.to_floor(self.places) - rival.pose.to_floor(self.places))
        return bool(abs(late_s) > SAME_CLOCK_S or apart_m.mean() > SAME_PLACE_M)


@dataclass(frozen=True)
class Finding:
    """`fit` is None where the two share nobody. With a `rival`, it is in doubt."""

    fit: Fit | None = None
    rival: Fit | None = None


def search(
    anchor: CameraStretch, other: CameraStretch, clock_s: float | None, is_far: bool
) -> Finding:
    """`clock_s` is the anchor's time less the other's, if something other than people says so.

    With `is_far`, it searches the offsets that are left when a search without it has failed.
    """
    is_surveyed, expected_s = anchor.is_surveyed and other.is_surveyed, clock_s or 0.0
    furthest_s = max(
        anchor.to_s - other.from_s - expected_s, other.to_s + expected_s - anchor.from_s
    )
    if is_far and furthest_s < NEAR_S:
        return Finding()
    mirrors = [False, True]
    if anchor.camera and other.camera:
        mirrors = [anchor.camera.handedness != other.camera.handedness]
    blocks = other.list_busy_blocks(4 * PIECES)
    blocks.sort(key=lambda block: -np.abs(other.get_flow(block)).sum())
    finding, done = Finding(), set[int]()
    for block in blocks:
        if block in done or len(done) >= PIECES * (2 * PIECE_REACH + 1):
            continue
        done.update(piece := range(block - PIECE_REACH, block + PIECE_REACH + 1))
        reach_s = FAR_S if is_far else NEAR_S
        if is_surveyed and not is_far and (fit := _check_survey(anchor, other, piece, expected_s)):
            found = Finding(fit)
        else:
            flows = [
                Correlation(FLOW, anchor, other, piece, expected_s, reach_s, mirrored)
                for mirrored in mirrors
            ]
            found = _judge(_list_fits(anchor, other, flows, expected_s), clock_s)
        if found.fit and not found.rival:
            pose = find_drift(anchor, other, found.fit.pose, float(np.mean(found.fit.window_s)))
            return Finding(replace(found.fit, pose=pose))
        finding = found if found.fit else finding
    if is_surveyed and clock_s is not None and not is_far:
        return _check_sitters(anchor, other, blocks[:PIECES], clock_s) or finding
    return finding


def read_excerpt(
    anchor: CameraStretch, other: CameraStretch, window_s: tuple[float, float], offset_s: float
) -> Excerpt:
    start_s, end_s = window_s[0] + offset_s, window_s[1] + offset_s
    walks = {0: anchor.sample(start_s, end_s), 1: other.sample(*window_s)}
    return Excerpt(walks[0].times_s[:: round(WINDOW_STEP_S / STEP_S)], walks)


def _list_fits(
    anchor: CameraStretch, other: CameraStretch, matches: list[Correlation], expected_s: float
) -> list[Fit]:
    fits = []
    for flows in matches:
        offsets_s = flows.find_offsets(OFFSETS)
        unturned = OFFSETS // 2 * (anchor.is_surveyed and other.is_surveyed)
        for offset_s in *flows.find_offsets(unturned, np.ones(1)), expected_s:
            if all(abs(offset_s - known_s) > STEP_S for known_s in offsets_s):
                offsets_s.append(offset_s)
        own = [fit for offset_s in offsets_s for fit in _try_offset(anchor, other, flows, offset_s)]
        if own and (best := max(own, key=lambda fit: fit.odds)).odds >= LEAST_ODDS:
            for shift_s in RIVAL_SHIFTS_S:
                own += _try_offset(anchor, other, flows, best.offset_s + shift_s)
        fits += own
    return fits


def _check_survey(
    anchor: CameraStretch, other: CameraStretch, blocks: range, expected_s: float
) -> Fit | None:
    """Both floors as they are, if their occupancy agrees and their walks do not pull them apart."""
    occupancies = Correlation(OCCUPANCY, anchor, other, blocks, expected_s, NEAR_S)
    if (offset_s := occupancies.find_sure_offset()) is None:
        return None
    window_s, pose = occupancies.find_window(offset_s, WINDOW_S), Pose(offset_s=offset_s)
    excerpt = read_excerpt(anchor, other, window_s, offset_s)
    places = excerpt.walks[1].positions[np.isfinite(excerpt.walks[1].positions)]
    free = refine([excerpt], {0: Pose(), 1: pose}, [])[1]
    fit = Fit(pose, weigh(excerpt, pose), window_s, places, is_surveyed=True)
    return None if fit.is_overruled_by(replace(fit, pose=free, odds=weigh(excerpt, free))) else fit


def _check_sitters(
    anchor: CameraStretch, other: CameraStretch, blocks: list[int], clock_s: float
) -> Finding | None:
    """Where ground points and clocks say all, people who never walk are enough to confirm it."""
    for block in blocks:
        window_s = max(block * BLOCK_S, other.from_s), (block + 1) * BLOCK_S
        excerpt, pose = read_excerpt(anchor, other, window_s, clock_s), Pose(offset_s=clock_s)
        if (odds := weigh(excerpt, pose, SITTING_M_S)) >= LEAST_ODDS:
            return Finding(Fit(pose, odds, window_s, np.zeros(0), is_surveyed=True))
    return None


def _try_offset(
    anchor: CameraStretch, other: CameraStretch, flows: Correlation, offset_s: float
) -> list[Fit]:
    mirrored = flows.mirrored
    window_s = flows.find_window(offset_s, WINDOW_S)
    excerpt, start = read_excerpt(anchor, other, window_s, offset_s), Pose(offset_s=offset_s)
    own = excerpt.walks[1]
    if not (own.paces.any() and excerpt.walks[0].paces.any()):
        return []
    guesses = [(pose, False) for pose in _guess(excerpt, replace(start, mirrored=mirrored))]
    if anchor.is_surveyed and other.is_surveyed and not mirrored:
        guesses.append((start, True))
    fits = []
    for guess, is_surveyed in guesses:
        pose = refine([excerpt], {0: Pose(), 1: guess}, [1] if is_surveyed else [])[1]
        if 1 / MOST_SCALE < pose.scale < MOST_SCALE:
            places = own.positions[own.paces > 0]
            fits.append(Fit(pose, weigh(excerpt, pose), window_s, places, is_surveyed))
    return fits


def _guess(excerpt: Excerpt, start: Pose) -> list[Pose]:
    """RANSAC. Two walkers at one moment give a whole pose, should they be the same person."""
    first = excerpt.walks[0].move(Pose(), excerpt.times_s)
    second = excerpt.walks[1].move(start, excerpt.times_s)
    paces, other_paces = first.paces[:, :, None], second.paces[:, None]
    t, i, j = np.nonzero((paces < MOST_SCALE * other_paces) & (other_paces < MOST_SCALE * paces))
    some = np.random.default_rng(0).permutation(len(t))[:VOTERS]
    t, i, j = t[some], i[some], j[some]
    here, going, there, other_going = (
        values.astype(np.complex64)
        for values in (
            first.positions[t, i],
            first.velocities[t, i],
            second.positions[t, j],
            second.velocities[t, j],
        )
    )
    turns = (going / other_going)[:GUESSES, None]
    turns /= np.sqrt(np.abs(turns))  # speeds are rough, and scales are near 1
    arms = there - there[:GUESSES, None]
    misses = np.abs(here - here[:GUESSES, None] - turns * arms)
    misses /= GUESS_MISS_M + GUESS_MISS_SHARE * np.abs(arms)
    votes = np.exp(-(misses**2 + np.abs((going - turns * other_going) / GUESS_MISS_M_S) ** 2) / 2)
    poses = []
    for _ in range(min(REFINED, len(t))):
        best = int(votes.sum(1).argmax())
        turn = complex(turns[best, 0])
        poses.append(start.with_similarity(turn, complex(here[best] - turn * there[best])))
        votes *= votes[best] < 0.1
    return poses


def _judge(fits: list[Fit], clock_s: float | None) -> Finding:
    fits = sorted(fits, key=lambda fit: -fit.odds)
    if not fits or fits[0].odds < LEAST_ODDS:
        return Finding()
    surveyed = [fit for fit in fits if fit.is_surveyed]
    if surveyed and not surveyed[0].is_overruled_by(fits[0]):
        fits = surveyed
    close = [
        fit
        for fit in fits
        if fit.odds >= min(RIVAL_SHARE * fits[0].odds, fits[0].odds - LEAST_ODDS / 2)
    ]
    if clock_s is not None:
        on_time = [fit for fit in close if abs(fit.offset_s - clock_s) <= SAME_CLOCK_S]
        close = on_time or close
    return Finding(close[0], next((fit for fit in close if close[0].differs_from(fit)), None))
