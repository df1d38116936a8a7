"""`import fformation`: run, open and stream."""

import inspect
import shutil
import subprocess
import sys
from itertools import islice

import numpy as np
import pandas as pd
import pytest

import fformation
from analytics.queries import compute_episodes
from benchmarks.servers import film
from tests import party


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("party") / "party.mp4", party.list_pictures(), party.FPS)


def stream(source, **options):
    return fformation.stream(source, config=party.SETTINGS, detector=party.Oracle(), **options)


def test_a_run_from_strings_answers_in_pandas_and_a_stream_gives_the_same_rows(video, tmp_path):
    study = fformation.run(
        str(video), out=str(tmp_path), config=party.SETTINGS, detector=party.Oracle()
    )
    [episode] = study.episodes().to_pandas().itertuples()
    assert episode.duration_s > 8
    assert fformation.open(str(tmp_path)).episodes().equals(compute_episodes(study))
    frames, stored = list(stream(str(video))), pd.read_parquet(tmp_path / "people")
    assert [frame.frame for frame in frames] == list(range(party.FRAMES))
    streamed = pd.DataFrame([vars(person) for frame in frames for person in frame.people])
    for column in "person_id", "x_m", "body_deg", "group_id":
        np.testing.assert_allclose(streamed[column], stored[column], atol=0.01)


def test_a_script_with_no_main_guard_analyses_two_cameras(video, tmp_path):
    for name in "east", "west":
        (tmp_path / name).mkdir()
    shutil.copy(video, tmp_path / "east")
    film(tmp_path / "west" / "party.mp4", party.list_pictures()[20:], party.FPS)
    party.write_config(tmp_path)
    (tmp_path / "script.py").write_text(
        "import fformation\n"
        "fformation.run(['east', 'west'], out='RUN', config='party.toml', duration_s=2)\n"
    )
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert pd.read_parquet(tmp_path / "RUN" / "frames").groupby("source").size().tolist() == [
        12,
        12,
    ]


def test_arrays_in_one_reused_buffer_come_out_soon_after_they_go_in():
    buffer, given = np.zeros_like(party.list_pictures()[0]), []

    def film_live():
        for number, picture in enumerate(party.list_pictures()[:72]):
            buffer[:] = picture
            given.append(number / party.FPS)
            yield 1.9e9 + given[-1], buffer

    seen = [(given[-1] - frame.time_s, frame) for frame in stream(film_live())]
    assert len(seen) == 72 and max(delay_s for delay_s, _ in seen) < 3.5
    [group] = seen[60][1].groups
    assert [person.group_id for person in seen[60][1].people] == [group.id] * 2


@pytest.mark.parametrize(
    ("pictures", "fps", "message"),
    [
        ([np.zeros((9, 9, 3), np.uint8)], None, "give fps"),
        ([np.zeros((9, 9, 3))], 5, "float64"),
        ([np.zeros((3, 240, 320), np.uint8)], 5, "height, width, 3"),
        ([np.zeros((240, side, 3), np.uint8) for side in (320, 300)], 5, "shape"),
        ([(1.0, np.zeros((240, 320, 3), np.uint8))] * 2, None, "not after"),
    ],
)
def test_bad_arrays_are_refused_by_number(pictures, fps, message):
    with pytest.raises(ValueError, match=message):
        list(islice(stream(pictures, fps=fps), 5))


def test_the_version_and_the_public_names(cli):
    assert cli("--version").stdout.split() == ["fformation", fformation.__version__]
    for name in set(dir(fformation)) - {"__version__"}:
        assert inspect.getdoc(getattr(fformation, name)), name
