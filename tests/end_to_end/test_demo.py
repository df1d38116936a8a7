from dataclasses import replace

import numpy as np
import pytest

from analytics.cli import demo
from analytics.cli.progress import show_progress
from analytics.media.video import read_video
from analytics.queries import Study, compute_episodes
from analytics.scenes.reception import stage_reception
from analytics.store.info import SourceInfo
from analytics.store.run import Run
from fformation.directions import compute_error
from trackers.boxes import compute_iou

SCENE = stage_reception()


@pytest.fixture(scope="module")
def finished(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "run"
    return out, cli("demo", "--out", out)


@pytest.fixture(scope="module")
def matches(finished):
    """For one frame a second, each actor's id and true angle beside the row that overlaps best."""
    people = Run.open(finished[0]).read("people").to_pandas()
    found = []
    for time_s in SCENE.times(1):
        truth, rows = SCENE.truth(time_s), people[people.frame == round(time_s * demo.FPS)]
        boxes = rows[["left", "top", "width", "height"]].to_numpy()
        # Those at the table may be boxed whole, or down to its top.
        cut = truth.boxes * np.where(truth.seated[:, None], [1, 1, 1, 0.55], 1)
        overlap = np.maximum(compute_iou(truth.boxes, boxes), compute_iou(cut, boxes))
        found += [
            (actor, angle, rows.iloc[shared.argmax()])
            for actor, angle, shared in zip(truth.ids, truth.body_view_deg, overlap, strict=True)
            if shared.max(initial=0) > 0.5
        ]
    return found


def test_the_demo_finds_the_conversations_that_were_staged(finished, matches):
    actor_of = {row.person_id: actor for actor, _, row in matches}
    episodes = compute_episodes(Study(finished[0])).to_pylist()
    found = {tuple(sorted(actor_of[i] for i in e["person_ids"])): e for e in episodes}
    assert len(episodes) == 4
    for cast, (start_s, end_s, size) in zip(
        [(7, 8, 9), (4, 5), (1, 2, 3), (2, 5)], demo.list_staged(SCENE), strict=True
    ):
        assert found[cast]["max_size"] == size
        assert found[cast]["start_s"] == pytest.approx(start_s, abs=2)
        assert found[cast]["end_s"] == pytest.approx(end_s, abs=2)


def test_everyone_is_seen_and_faces_the_right_way(matches):
    assert len(matches) > 0.95 * len(SCENE.actors) * SCENE.duration_s
    assert np.mean([compute_error(angle, row.body_view_deg) for _, angle, row in matches]) < 15


def test_those_at_the_table_sit_and_the_others_stand(matches):
    right = [row.posture == ("seated" if actor > 6 else "standing") for actor, _, row in matches]
    assert np.mean(right) > 0.95


def test_the_demo_says_that_it_is_rendered_and_where_the_results_are(finished):
    out, done = finished
    assert "rendered" in done.stdout
    assert "face to face" in done.stdout
    for name in demo.ANNOTATED_FILE, demo.REPORT_FILE:
        assert str(out / name) in done.stdout
    assert demo.NOTE in (out / demo.REPORT_FILE).read_text(encoding="utf-8")
    assert sum(1 for _ in read_video(out / demo.ANNOTATED_FILE)) == len(SCENE.times(demo.FPS))


def test_a_second_demo_replaces_the_first(tmp_path, monkeypatch):
    for frames in 3, 2:
        short = replace(SCENE, duration_s=frames / demo.FPS)
        monkeypatch.setattr(demo, "stage_reception", lambda short=short: short)
        demo.run_demo(tmp_path, None, show_progress)
        assert len(Run.open(tmp_path).read("frames")) == frames
        (tmp_path / f"notes-{frames}.txt").touch()
    assert (tmp_path / "notes-3.txt").exists()


def test_the_demo_leaves_a_users_run_alone(tmp_path):
    run = Run.create(tmp_path)
    run.register(SourceInfo(name="hall"))
    with pytest.raises(ValueError, match="not the demo's"):
        demo.run_demo(tmp_path, None, show_progress)
    assert [source.name for source in run.sources()] == ["hall"]
