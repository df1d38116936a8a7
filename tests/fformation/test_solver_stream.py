"""The solver on simulated streams, whose features are a noisy, biased code of the true angle."""

from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from analytics.store.state import dump_state, load_state
from fformation import directions
from fformation.features import Anatomy, Features, LabelledSums
from fformation.grouping import Grouper, GroupingSettings
from fformation.solver.coupled import CoupledSolver, SolverState
from fformation.solver.settings import OrientationSettings
from fformation.solver.sightings import Sighting
from fformation.solver.sums import SceneSums

CAMERA = np.array([0.0, -8.0])
UNADAPTED = {"manifold": 0, "coupling": 0, "walking": 0, "formation": 0}


def describe(view_deg, rng, noise=0.15):
    waves = np.hstack([directions.to_vectors(k * view_deg) for k in (1, 2, 3)])
    waves += rng.normal(0, noise, waves.shape)
    return np.hstack([waves, np.ones((len(waves), 1))])


def make_solver(state=None, **settings):
    angles = np.arange(0, 360, 0.5)
    sums = LabelledSums.from_samples(describe(angles, np.random.default_rng(0)), angles)
    extractor = SimpleNamespace(body_sums=sums, head_sums=sums, checksum="waves")
    return Loop(CoupledSolver(OrientationSettings(**settings), extractor, state))


class Loop:
    """A solver whose angles go to a grouper, and whose labels are that grouper's centres."""

    def __init__(self, solver):
        self.solver, self.state = solver, solver.state
        self.grouper, self.groups = Grouper(GroupingSettings()), deque()

    def push(self, sighting):
        return self.group(self.solver.push(sighting))

    def flush(self):
        frames = self.group(self.solver.release()) + self.teach(self.grouper.flush())
        return frames + self.attach(self.solver.finish())

    def group(self, frames):
        return [done for frame in frames for done in self.teach(self.grouper.push(frame.people))]

    def teach(self, grouped):
        self.groups += grouped
        return [done for groups in grouped for done in self.attach(self.solver.learn(groups))]

    def attach(self, frames):
        return [SimpleNamespace(**vars(frame), groups=self.groups.popleft()) for frame in frames]


def sight(time_s, positions, body_deg, rng, *, head_turn=0, bias=0, handedness=1, keyframe=True):
    positions, body_deg = np.array(positions, float), np.array(body_deg, float)
    bearing = directions.to_degrees(CAMERA - positions)
    view_deg = handedness * (body_deg - bearing) + bias
    features = Features(
        describe(view_deg, rng), describe(view_deg + head_turn, rng), Anatomy.unknown(len(view_deg))
    )
    count = len(positions)
    return Sighting(
        time_s,
        np.arange(1, count + 1),
        positions,
        bearing,
        handedness,
        np.ones(count),
        np.full(count, keyframe),
        features if keyframe else None,
    )


def solve(solver, sightings):
    return [frame for sighting in sightings for frame in solver.push(sighting)] + solver.flush()


def circle(time_s, rng, **options):
    """Three people round a point, at new places every ten seconds."""
    places = np.array([0, 120, 240]) + 37.0 * (time_s // 10)
    return sight(time_s, 0.65 * directions.to_vectors(places), places + 180, rng, **options)


@pytest.mark.parametrize("handedness", [1, -1])
def test_every_frame_comes_out_once_with_angles_and_its_group(handedness):
    rng, times = np.random.default_rng(1), np.arange(200) / 25
    stream = [
        circle(t, rng, handedness=handedness, keyframe=i % 8 == 0) for i, t in enumerate(times)
    ]
    frames = solve(make_solver(), stream)
    assert [frame.people.time_s for frame in frames] == times.tolist()
    body_deg = np.array([frame.people.body_deg for frame in frames])
    assert directions.compute_error(body_deg, np.array([180, 300, 60])).max() < 20
    assert {(g.id, g.members) for frame in frames for g in frame.groups} == {(1, (1, 2, 3))}


def test_a_picture_taken_for_its_reverse_does_not_flip_the_track():
    rng = np.random.default_rng(2)
    stream = [sight(i / 3, [[0, 0]], [90], rng, bias=180 * (i % 7 == 3)) for i in range(40)]
    body_deg = np.array([frame.people.body_deg for frame in solve(make_solver(), stream)])
    assert directions.compute_error(body_deg, 90).max() < 30


def test_a_real_turn_is_followed_within_a_second():
    rng = np.random.default_rng(3)
    stream = [sight(i / 3, [[0, 0]], [90 + 180 * (i >= 20)], rng) for i in range(40)]
    body_deg = np.array([frame.people.body_deg[0] for frame in solve(make_solver(), stream)])
    assert directions.compute_error(body_deg[:18], 90).max() < 25
    assert directions.compute_error(body_deg[22:], 270).max() < 25


def test_a_turned_head_keeps_its_own_angle():
    rng = np.random.default_rng(4)
    last = solve(make_solver(), [circle(i / 3, rng, head_turn=60) for i in range(200)])[-2]
    turn = directions.compute_error(last.head_view_deg, last.body_view_deg)
    assert turn.mean() == pytest.approx(60, abs=12)


def test_confidence_falls_while_nobody_looks():
    rng = np.random.default_rng(5)
    stream = [sight(i / 3, [[0, 0]], [90], rng, keyframe=i < 15) for i in range(60)]
    confidence = [frame.people.body_confidence[0] for frame in solve(make_solver(), stream)]
    assert confidence[10] > 0.9
    assert confidence[-1] < 0.4


def walk(time_s, rng, **options):
    """Alone, round a wide circle."""
    place = np.array([time_s * 17])
    return sight(time_s, 4 * directions.to_vectors(place), place + 90, rng, **options)


@pytest.mark.parametrize(("scene", "term"), [(walk, "walking"), (circle, "formation")])
def test_each_kind_of_free_label_lessens_a_cameras_bias(scene, term):
    def measure_bias(**weights):
        rng, solver = np.random.default_rng(6), make_solver(**{**UNADAPTED, **weights})
        solve(solver, [scene(i / 3, rng, bias=20) for i in range(600)])
        angles = np.arange(0.0, 360)
        scores = describe(angles + 20, rng, 0) @ solver.state.adaptation.regressors.body.T
        return directions.compute_error(directions.decode(scores), angles).mean()

    assert measure_bias() == pytest.approx(20, abs=1)
    assert measure_bias(**{term: getattr(OrientationSettings(), term)}) < 19
    assert measure_bias(**{term: 10}) < 12


def test_hindsight_corrects_the_first_frames_too_and_leaves_their_groups():
    rng = np.random.default_rng(10)
    stream = [circle(i / 3, rng, bias=20) for i in range(180)]
    early = [solve(make_solver(formation=40, hindsight_s=s), stream)[:30] for s in (0, 45)]
    errors = [
        directions.compute_error(np.array([f.people.body_deg for f in frames]), np.r_[180, 300, 60])
        for frames in early
    ]
    assert errors[1].mean() < errors[0].mean() - 1.5
    assert [frame.groups for frame in early[0]] == [frame.groups for frame in early[1]]


def test_strangers_stay_apart_after_an_hour_of_adaptation_in_constant_memory():
    queue = [([0.8 * i, 0], 0) for i in range(4)]
    back_to_back = [([8, 0], 180), ([8.6, 0], 0)]
    ring = [((16, 0) + 0.65 * directions.to_vectors(a), a + 180) for a in (30.0, 150.0, 270.0)]
    onlooker = [([16, 1.9], 270)]
    rng, solver = np.random.default_rng(7), make_solver()
    found, sizes = set(), []
    for second in range(3600):
        passer_by = [([13 + 1.2 * (second % 6), -1.5], 0)]
        places, angles = zip(*queue, *back_to_back, *ring, *onlooker, *passer_by, strict=True)
        sighting = sight(float(second), places, angles, rng)
        sighting.ids[-1] += second // 6
        found |= {group.members for frame in solver.push(sighting) for group in frame.groups}
        if second in (600, 3594):
            sizes.append(len(dump_state(solver.state)))
    assert found == {(7, 8, 9)}
    assert sizes[1] < 1.05 * sizes[0]


def test_a_saved_state_carries_on_exactly():
    rng = np.random.default_rng(8)
    stream = [circle(i / 9, rng, keyframe=i % 3 == 0) for i in range(300)]
    first = make_solver()
    frames = [frame for sighting in stream[:160] for frame in first.push(sighting)]
    second = make_solver(load_state(dump_state(first.state), SolverState))
    second.grouper, second.groups = first.grouper, first.groups
    frames += solve(second, stream[160:])
    for resumed, whole in zip(frames, solve(make_solver(), stream), strict=True):
        np.testing.assert_allclose(resumed.body_view_deg, whole.body_view_deg)
        assert [g.members for g in resumed.groups] == [g.members for g in whole.groups]


def test_saved_adaptation_starts_the_next_run_of_the_same_features(tmp_path):
    rng, first, path = np.random.default_rng(9), make_solver(), tmp_path / "adaptation.npz"
    solve(first, [walk(i / 3, rng, bias=20) for i in range(300)])
    with path.open("wb") as file:
        first.state.adaptation.sums.save(file, "waves")
    learned = first.state.adaptation.regressors.body
    carried = make_solver(start_from=path).state.adaptation.regressors.body
    fresh = make_solver().state.adaptation.regressors.body
    assert np.abs(carried - learned).max() < np.abs(fresh - learned).max() / 5
    with pytest.raises(ValueError, match="other features"):
        SceneSums.load(path, SimpleNamespace(checksum="others", conversions={}))
    path.write_text("no sums")
    with pytest.raises(ValueError, match="not the adaptation"):
        SceneSums.load(path, SimpleNamespace(checksum="waves"))
