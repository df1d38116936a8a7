"""`fformation run` on a file of boxes, with no video."""

import socket

import pandas as pd
import pytest

import fformation
from analytics.errors import InputError, RunError, SettingsError
from analytics.running.boxes import run_boxes
from analytics.store.run import Run
from tests.party import FPS, FRAMES, SCENE, SETTINGS, SIZE, find_boxes

AT_RATE = SETTINGS.replace(recording={"fps": FPS})


def write_boxes(path, first=1):
    path.parent.mkdir(exist_ok=True)
    lines = [
        f"{number + first},-1,{','.join(map(str, box))},0.9,-1,-1,-1"
        for number in range(FRAMES)
        for box in find_boxes(number).tolist()
    ]
    path.write_text("\n".join(lines))
    return path


def test_the_command_counts_frames_from_zero_and_places_people(cli, tmp_path):
    points = pd.DataFrame(SCENE.ground_points(), columns=["u_px", "v_px", "x_m", "y_m"])
    points.to_csv(tmp_path / "points.csv", index=False)
    options = "--fps", FPS, "--picture-size", "320x240", "--ground-points", tmp_path / "points.csv"
    cli("run", write_boxes(tmp_path / "det.txt", first=4), *options, "--out", tmp_path / "run")
    frames, people = (pd.read_parquet(tmp_path / "run" / name) for name in ("frames", "people"))
    assert frames.frame.tolist() == list(range(FRAMES + 3))
    assert frames.time_s[FPS] == 1 and people[people.observed].frame.min() == 3
    talking = people[people.frame == 10 * FPS].sort_values("x_m")
    assert talking.x_m.tolist() == pytest.approx([-0.6, 0.6], abs=0.15)
    assert people.person_id.nunique() == 2 and people.body_deg.isna().all()


def test_it_carries_on_and_counts_no_file_twice(tmp_path):
    file, out = write_boxes(tmp_path / "a" / "det.txt"), tmp_path / "run"
    assert run_boxes(file, out, AT_RATE, SIZE, duration_s=8).state == "stopped"
    assert run_boxes(file, out, AT_RATE, SIZE).state == "finished"
    run_boxes(write_boxes(tmp_path / "copy" / "det.txt"), out, AT_RATE, SIZE)
    assert Run(out).read("frames")["frame"].to_pylist() == list(range(FRAMES))
    assert set(Run(out).read("people")["person_id"].to_pylist()) == {1, 2}
    config = {"recording": {"fps": FPS}, "camera": {"picture_size": SIZE}}
    fformation.run(write_boxes(tmp_path / "b" / "det.txt", first=2), out, config=config)
    assert [info.name for info in Run(out).sources()] == ["det", "b_det"]
    with pytest.raises(RunError, match="other boxes"):
        run_boxes(write_boxes(file, first=9), out, AT_RATE, SIZE)


def test_what_is_missing_or_absurd_is_refused_before_anything_is_written(tmp_path):
    file = write_boxes(tmp_path / "det.txt")
    for settings, size in (SETTINGS, SIZE), (AT_RATE, None):
        with pytest.raises(SettingsError, match="--fps and --picture-size"):
            run_boxes(file, tmp_path / "run", settings, size)
    with pytest.raises(InputError, match="must count the video's frames"):
        run_boxes(write_boxes(file, first=1_700_000_000), tmp_path / "run", AT_RATE, SIZE)
    assert not (tmp_path / "run").exists()


def test_python_refuses_one_camera_s_points_for_several(tmp_path):
    points = tmp_path / "points.csv"
    points.write_text("u,v,x,y\n0,99,0,0\n99,99,3,0\n80,50,3,4\n20,50,0,4\n")
    files = [write_boxes(tmp_path / name) for name in ("a.txt", "b.txt")]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        cameras = [f"rtsp://127.0.0.1:{silent.getsockname()[1]}/{name}" for name in "ab"]
        for sources in files, cameras:
            with pytest.raises(SettingsError, match="one camera"):
                fformation.run(sources, tmp_path / "run", ground_points=points, duration_s=1)
    assert not (tmp_path / "run").exists()
