"""Two recordings of the rendered party, declared to share a floor."""

import av
import cv2
import numpy as np
import pytest

import fformation
from analytics.errors import SettingsError
from analytics.media.video import VideoWriter
from analytics.outputs.charts.backdrop import draw_backdrop
from analytics.outputs.charts.floors import map_floors
from analytics.outputs.charts.replay import sample_replay
from analytics.outputs.link import propose_links
from analytics.outputs.render.still import draw_still
from analytics.outputs.render.videos import write_videos
from analytics.outputs.thumbnails import PICTURES_PER_TRACK, write_thumbnails
from analytics.running.recovery import ADAPTATION_FILE
from analytics.store.run import Run
from tests.party import DURATION_S, FPS, FRAMES, SCENE, SIZE, Oracle, list_episodes, list_pictures

ONE = {
    "camera": {"ground_points": SCENE.ground_points().tolist()},
    "recording": {"start": "2030-05-17T09:00Z"},
}


def read_lessons(run):
    with np.load(run / "sources" / "000001" / ADAPTATION_FILE) as sums:
        return float(sums["taught_weight"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name, light in ("door", 1), ("bar", 0.7):
        with VideoWriter(folder / f"{name}.mp4", SIZE, FPS) as writer:
            for number, picture in enumerate(list_pictures()):
                if light < 1:  # all but the bar code is smeared too
                    picture = np.vstack([picture[:16], cv2.blur(picture[16:], (13, 13))])
                writer.write((light * picture).astype(np.uint8), number / FPS)
    sources = {name: {"path": str(folder / f"{name}.mp4")} for name in ("door", "bar")}
    config = ONE | {"sources": sources, "floor": {"cameras": ["door", "bar"], "name": "hall"}}
    fformation.run(out=folder / "run", config=config, detector=Oracle(), duration_s=13)
    assert not Run(folder / "run").sources()[0].finished
    fformation.run(out=folder / "run", config=config, detector=Oracle())
    return folder, config


def test_the_run_is_the_floor_and_counts_the_conversation_once(site):
    run = Run(site[0] / "run")
    [info] = run.sources()
    assert (info.name, info.finished, run.find_shortfalls()) == ("hall", True, {"hall": []})
    assert run.read("frames")["frame"].to_pylist() == list(range(FRAMES))
    [(start_s, end_s, people)] = list_episodes(run.path)
    assert people == [1, 2] and end_s - start_s > DURATION_S / 2
    assert len(list_episodes(run.path / "cameras")) == 2


def test_a_floor_takes_its_own_cameras_and_no_others(site, tmp_path):
    folder, config = site
    with pytest.raises(SettingsError, match=r"no \[sources.yard\]"):
        fformation.run(out=tmp_path, config=config | {"floor": {"cameras": ["door", "yard"]}})
    with pytest.raises(SettingsError, match="its cameras and no others"):
        fformation.run(["door", "bar", str(folder / "bar.mp4")], tmp_path, config=config)
    assert not list(tmp_path.iterdir())


def test_both_views_are_drawn_beside_the_plan_in_one_colour(site, tmp_path):
    study = fformation.open(site[0] / "run", start=9, end=10)
    picture, blurred = (draw_still(study, 9.5, blur=blur).astype(int) for blur in (False, True))
    door, bar, plan = picture[:, :700], picture[:, 700:1400], picture[:, 1400:]
    assert np.median(bar) == pytest.approx(0.7 * np.median(door), rel=0.1)
    colours, counts = np.unique(plan[np.ptp(plan, axis=2) > 100], axis=0, return_counts=True)
    for view in door, bar:
        assert (view == colours[counts.argmax()]).all(2).sum() > 1000
    assert all((picture != blurred)[:, columns].any() for columns in (slice(700), slice(700, 1400)))
    [path] = write_videos(study, tmp_path / "hall.mp4")
    with av.open(path) as video:
        assert sum(1 for _ in video.decode(video=0)) == FPS


def test_the_floors_picture_comes_from_its_cameras(site):
    study = fformation.open(site[0] / "run")
    [floor] = map_floors(study, sample_replay(study, 1000))
    backdrop = draw_backdrop(study, floor)
    assert (backdrop < 255).any(2).mean() > 0.3 and backdrop.std() > 5


def test_a_camera_is_taught_by_the_floor_that_it_was_fused_into(site, tmp_path):
    folder, config = site
    taught = config | {"orientation": {"taught_by": str(folder / "run")}}
    for name in "door", "bar":
        fformation.run(name, tmp_path / name, config=taught, detector=Oracle())
    assert read_lessons(tmp_path / "bar") > DURATION_S / 4
    assert read_lessons(tmp_path / "door") == 0  # it sees better than its teacher
    assert read_lessons(folder / "run" / "cameras") == 0
    (tmp_path / "other.mp4").write_bytes((folder / "door.mp4").read_bytes())
    with pytest.raises(SettingsError, match="was not fused from"):
        fformation.run(tmp_path / "other.mp4", tmp_path / "other", config=taught, detector=Oracle())


def test_thumbnails_and_links_come_from_the_cameras_recordings(site, tmp_path):
    study = fformation.open(site[0] / "run")
    sheet, _ = write_thumbnails(study, tmp_path)
    assert sheet.read_text(encoding="utf-8").count("data:image/jpeg") == 2 * PICTURES_PER_TRACK
    links = propose_links(study).to_pylist()
    assert len({(row["person_id"], row["name"]) for row in links}) == 2
    assert len({row["name"] for row in links if row["confidence"] > 0}) == 2
