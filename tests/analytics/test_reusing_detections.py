"""`--detections RUN`: all of a run's boxes, for its own footage only."""

import shutil

import pytest

from analytics.errors import InputError
from analytics.importers.detections import read_stored_detections
from analytics.running import run_video
from benchmarks.servers import film
from tests import party
from trackers.boxes import Detections

FRAMES = 30
SETTINGS = party.SETTINGS.replace(orientation={"features": "hog"})


class Leaving(party.Oracle):
    """Finds nobody after its first few looks."""

    looks = 0

    def detect(self, image):
        self.looks += 1
        return super().detect(image) if self.looks <= 5 else Detections.empty()


def analyse(video, name, duration_s=None, **output):
    settings = SETTINGS.replace(output=output, detector={"changes_only": False})
    out = video.parent / name
    return run_video(video, out, settings, detector=Leaving(), threads=1, duration_s=duration_s)


def reuse(video, run, out):
    return run_video(video, out, SETTINGS.replace(detector={"detections": run.path}), threads=1)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    pictures = party.list_pictures()[:FRAMES]
    return film(tmp_path_factory.mktemp("reuse") / "party.mp4", pictures, party.FPS)


@pytest.fixture(scope="module")
def thinned(video):
    return analyse(video, "thinned", rows_per_s=0.75)


def test_a_thinned_run_gives_all_its_keyframes(video, thinned, tmp_path):
    again = reuse(shutil.copy(video, tmp_path / "party.mp4"), thinned, tmp_path / "again")
    assert len(thinned.read("frames")) < 5 and len(thinned.read("detections")) == 10
    assert again.read("detections").equals(thinned.read("detections"))
    stored = read_stored_detections(thinned.path, "party")
    assert len(stored.by_frame[max(stored.by_frame)]) == 0


def test_another_cameras_run_is_refused(thinned, tmp_path):
    other = film(tmp_path / "party.mp4", party.list_pictures()[FRAMES : 2 * FRAMES], party.FPS)
    with pytest.raises(InputError, match="boxes of other footage"):
        reuse(other, thinned, tmp_path / "again")
    assert not (tmp_path / "again").exists()


def test_the_last_boxes_of_an_unfinished_run_do_not_stand_for_the_rest(video, tmp_path):
    with pytest.raises(InputError, match="stops at frame 6: finish it"):
        reuse(video, analyse(video, "begun", duration_s=1), tmp_path / "again")
