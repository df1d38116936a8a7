"""What a command does before its first answer."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from analytics.running import recorder, run_video
from analytics.store.run import Run
from benchmarks.servers import film
from tests import party
from trackers.boxes import Detections


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """A run that commits only when it must, and how many frames could be read as it went."""
    folder, counts = tmp_path_factory.mktemp("start"), []
    video = film(folder / "party.mp4", party.list_pictures(), party.FPS)
    settings = party.SETTINGS.replace(orientation={"lag_s": 1, "hindsight_s": 1})

    def count(time_s):
        if time_s % 4 == 0:
            counts.append(len(Run(folder / "run").read("frames")))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "COMMIT_EVERY_S", math.inf)
        run = run_video(video, folder / "run", settings, detector=party.Oracle(), on_frame=count)
    return run, counts


def test_the_first_rows_are_committed_as_soon_as_they_are_final(watched):
    assert watched[1][0] == 0 < watched[1][-1] < party.FRAMES


def test_so_are_the_first_people_after_an_empty_start(watched, tmp_path, monkeypatch):
    class Late(party.Oracle):
        calls = 0

        def detect(self, image):
            self.calls += 1
            return super().detect(image) if self.calls > 6 else Detections.empty()

    def count(time_s):
        if time_s % 1 == 0:
            counts.append([len(Run(tmp_path).read(name)) for name in ("frames", "people")])

    counts, [video] = [], watched[0].sources()[0].files
    settings = party.SETTINGS.replace(orientation={"lag_s": 0, "hindsight_s": 0})
    monkeypatch.setattr(recorder, "COMMIT_EVERY_S", math.inf)
    run_video(Path(video), tmp_path, settings, detector=Late(), on_frame=count)
    assert any(frames and not people for frames, people in counts) and counts[-1][1]


def test_a_question_imports_no_slow_library_and_pandas_still_works(watched):
    script = """
import sys
from analytics.cli.main import app
app(["query", sys.argv[1], "episodes"], standalone_mode=False)
print(sorted({"av", "cv2", "matplotlib", "onnxruntime", "pandas", "scipy"} & set(sys.modules)))
import pyarrow
print(pyarrow.table({"a": [1, 2]}).to_pandas().a.sum())
"""
    command = [sys.executable, "-c", script, watched[0].path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert "formation" in lines[2] and lines[-2:] == ["[]", "3"]
