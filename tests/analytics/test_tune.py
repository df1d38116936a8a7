"""`fformation tune`: a study that counts people as together more, or less, readily."""

import json

import numpy as np
import pandas as pd
import pytest

from analytics.errors import InputError
from tests.analytics.test_groups_command import call
from tests.fformation.crowds import circle

GAPS_M = np.arange(1.5, 3.1, 0.15)


@pytest.fixture(scope="module", params=["timed", "snapshots"])
def run(request, tmp_path_factory):
    """Couples face to face, each further apart than the one before."""
    folder = tmp_path_factory.mktemp("tune")
    rows = [
        (frame, 5.0 * frame, person, x, y, degrees % 360)
        for frame in range(8)
        for couple, gap_m in enumerate(GAPS_M)
        for person, (x, y, degrees) in circle(2, gap_m / 2, 0, 8 * couple, 2 * couple).items()
    ]
    people = pd.DataFrame(rows, columns=["frame", "time_s", "person", "x_m", "y_m", "body_deg"])
    unused = ["time_s"] if request.param == "snapshots" else []
    people.drop(columns=unused).to_csv(folder / "people.csv", index=False)
    call("groups", folder / "people.csv", "--out", folder / "run")
    return folder / "run"


def label(path, couples, frames=range(1, 7)):
    rows = [(frame, person // 2, person) for frame in frames for person in range(2 * couples)]
    pd.DataFrame(rows, columns=["frame", "group", "person"]).to_csv(path, index=False)
    return path


def count_couples(run):
    return len(pd.read_parquet(run / "groups").query("frame == 4"))


@pytest.mark.parametrize("more", [-2, 2])
def test_the_printed_setting_gives_the_labelled_groups(run, tmp_path, more):
    wanted = count_couples(run) + more
    labels = label(tmp_path / "labels.csv", wanted)
    fit = json.loads(call("tune", run, labels, "--format", "json"))
    assert fit["readiness"] * more > 0
    assert fit["before"]["f1_exact"] < 0.98 < fit["left_out"]["f1_exact"]
    printed = call("tune", run, labels)
    (tmp_path / "fit.toml").write_text(printed[printed.index("[grouping]") :])
    call("regroup", run, "--out", tmp_path / "new", "--config", tmp_path / "fit.toml")
    assert count_couples(tmp_path / "new") == wanted


def test_too_few_frames_are_refused(run, tmp_path):
    with pytest.raises(InputError, match="Only 2 labelled frames"):
        call("tune", run, label(tmp_path / "labels.csv", 3, [1, 2]))
