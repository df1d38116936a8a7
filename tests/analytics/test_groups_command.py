"""`fformation groups` and `fformation evaluate`, from a user's files to scores."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from analytics.cli.main import app
from analytics.queries import Study, compute_episodes
from tests.fformation.crowds import circle

POSES = circle(3, first_id=11) | circle(2, 0.5, x=5, first_id=21) | {30: (9, 3, 0)}
GROUPS = [[11, 12, 13], [21, 22]]


def call(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture
def people():
    rows = [
        (100 + 5 * step, 7 + step / 2, person, x, y, degrees % 360, degrees % 360)
        for step in range(8)
        for person, (x, y, degrees) in POSES.items()
    ]
    names = ["frame", "time_s", "person", "x_m", "y_m", "body_deg", "head_deg"]
    return pd.DataFrame(rows, columns=names)


@pytest.fixture
def group(tmp_path):
    def write_and_group(table, *options, **saving):
        table.to_csv(tmp_path / "people.csv", index=False, **saving)
        call("groups", tmp_path / "people.csv", "--out", tmp_path / "run", *options)
        return tmp_path / "run"

    return write_and_group


def list_members(run):
    """The distinct sets of groups that the run's frames hold."""
    frames = pd.read_parquet(run / "groups").groupby("frame").members
    return [list(map(list, key)) for key in {tuple(sorted(map(tuple, m))) for _, m in frames}]


def test_frames_and_ids_are_kept_in_any_order_of_rows(group, people):
    run = group(people.sample(frac=1, random_state=0))
    stored = pd.read_parquet(run / "people")
    assert list_members(run) == [GROUPS]
    assert stored.frame.tolist() == people.frame.tolist()
    assert stored.person_id.tolist() == people.person.tolist()
    assert stored.time_s.tolist() == (people.time_s - 7).tolist()
    assert (stored.group_id.isna() == (stored.person_id == 30)).all()
    assert compute_episodes(Study(run))["duration_s"].to_pylist() == [4, 4]


@pytest.mark.parametrize(
    "left_out", [["body_deg"], ["head_deg"], ["body_deg", "head_deg"], ["time_s"], ["frame"]]
)
def test_columns_may_be_left_out(group, people, left_out):
    run = group(people.drop(columns=left_out))
    assert list_members(run) == [GROUPS]
    assert pd.read_parquet(run / "frames").time_s.isna().all() == (left_out == ["time_s"])


def test_other_headings_units_and_separators(group, people):
    other = pd.DataFrame(
        {
            "Tag": people.person,
            "T": 1000 * people.time_s,
            "Pos X": 100 * people.x_m,
            "Pos Y": 100 * people.y_m,
            "Yaw": np.radians(people.body_deg),
        }
    )
    columns = [f"--column={pair}" for pair in ("x_m=Pos X", "y_m=Pos Y", "body_deg=Yaw")]
    units = "--unit=cm", "--angle-unit=rad", "--time-unit=ms"
    run = group(other, *columns, *units, sep=";", decimal=",", encoding="utf-8-sig")
    stored = pd.read_parquet(run / "people")
    assert list_members(run) == [GROUPS]
    np.testing.assert_allclose(stored[["x_m", "time_s"]], people[["x_m", "time_s"]] - [0, 7])
    np.testing.assert_allclose(stored.body_deg, people.body_deg, atol=1e-3)


def test_parquet_with_names_and_clock_times(people, tmp_path):
    people["person"] = "tag " + people.person.astype(str)
    people["time"] = pd.to_datetime(1.9e9 + people.pop("time_s"), unit="s", utc=True)
    people.to_parquet(tmp_path / "tags.parquet")
    call("groups", tmp_path / "tags.parquet", "--out", tmp_path / "run")
    first = compute_episodes(Study(tmp_path / "run")).to_pylist()[0]
    assert first["members"] == ["tag 11", "tag 12", "tag 13"]
    assert first["start_time"] == people.time[0]


def test_postures_are_stored(group, people):
    people["posture"] = people.person.map({11: "Seated", 12: "sitting", 21: "walking"})
    stored = pd.read_parquet(group(people) / "people").groupby("person_id").posture.first()
    assert stored.dropna().to_dict() == {11: "seated", 12: "seated", 21: "standing"}


def test_tags_that_report_in_turn_share_a_clock(group, people):
    people["time_s"] += people.person % 7 * 0.03
    assert list_members(group(people.drop(columns="frame"))) == [GROUPS]


def test_a_gap_in_the_table_ends_its_groups(group, people):
    later = people.assign(frame=people.frame + 100, time_s=people.time_s + 60)
    found = compute_episodes(Study(group(pd.concat([people, later]))))
    assert found["end_s"].to_pylist() == [4, 4, 64, 64]
    assert len(set(found["group_id"].to_pylist())) == 4


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.assign(x_m=100 * p.x_m, y_m=100 * p.y_m), "cannot be metres.*--unit cm"),
        (lambda p: p.assign(x_m=48 + p.x_m / 1e5, y_m=2 + p.y_m / 1e5), "cannot be metres"),
        (lambda p: p.assign(body_deg=np.radians(p.body_deg)), "--angle-unit rad"),
        (lambda p: p.assign(time_s=1000 * p.time_s), "--time-unit ms"),
        (lambda p: p.assign(time_s=-p.time_s), "line 8: frame 105 .* not after frame 100"),
        (lambda p: p.replace({"person": {12: 11}}), "line 3: this person already has"),
        (lambda p: p.assign(body_confidence=95), "line 2: body_confidence 95 is not between"),
        (lambda p: p[:0], "no rows"),
    ],
)
def test_faults_are_named_and_nothing_is_written(group, people, tmp_path, spoil, message):
    with pytest.raises(ValueError, match=message):
        group(spoil(people))
    assert not (tmp_path / "run").exists()


def test_a_run_is_not_overwritten(group, people):
    run = group(people)
    with pytest.raises(ValueError, match="already holds a run"):
        group(people[people.person < 20])
    assert list_members(run) == [GROUPS]


def evaluate(run, labels, *options):
    (run.parent / "labels.csv").write_text(labels)
    return json.loads(call("evaluate", run, run.parent / "labels.csv", "--format=json", *options))


@pytest.mark.parametrize(("column", "first", "second"), [("frame", 100, 105), ("time_s", 7, 7.6)])
def test_scores_are_those_worked_out_on_paper(group, people, column, first, second):
    rows = [(first, "a", 11), (first, "a", 12), (first, "b", 21), (first, "b", 22)]
    rows += [(first, "", 30), (second, "a", 11), (second, "a", 12), (second, "a", 13)]
    labels = pd.DataFrame(rows, columns=[column, "group", "person"]).to_csv(index=False)
    scores = evaluate(group(people), labels)
    expected = {"precision_exact": 1 / 2, "recall_exact": 3 / 4, "f1_exact": 0.6}
    expected |= {"precision_two_thirds": 3 / 4, "recall_two_thirds": 1, "f1_exact_pooled": 4 / 7}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_frames_labelled_as_having_no_group_count(group, people, tmp_path):
    (tmp_path / "frames.csv").write_text("frame\n100\n105\n")
    labels = "frame,group,person\n100,1,21\n100,1,22\n"
    scores = evaluate(group(people), labels, "--frames", tmp_path / "frames.csv")
    assert (scores["precision_exact"], scores["recall_exact"]) == (1 / 4, 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("frame,group,person\n1,1,11\n1,1,12\n", "None of the frames"),
        ("frame,group,person\n100,1,1\n100,1,2\n", "must use its person ids"),
        ("time_s,group,person\n50,1,11\n", "line 2: the run has no frame at 50"),
        ("frame,group,person\n100,1,Ana\n", "has names"),
    ],
)
def test_labels_of_something_else_are_refused(group, people, labels, message):
    with pytest.raises(ValueError, match=message):
        evaluate(group(people), labels)
