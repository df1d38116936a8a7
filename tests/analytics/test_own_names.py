"""The names that are kept in a run hold wherever it is asked about."""

import pytest
from typer.testing import CliRunner

from analytics.cli.main import app
from analytics.errors import QueryError
from analytics.running.regroup import regroup_run
from analytics.settings import Settings
from analytics.study import Study
from analytics.web.app import App
from tests.analytics.scripted import write_names, write_party


@pytest.fixture
def run(tmp_path):
    path = write_party(tmp_path / "monday")
    write_names(path / "names.csv", {1: "Ana", 4: "person 1", 5: "person 1", 99: "Pruned"})
    return path


def list_people(runs, **filters):
    return [n for n in Study(runs, **filters).people()["person"].to_pylist() if "track" not in n]


def test_they_hold_unless_others_or_none_are_asked_for(run, tmp_path):
    assert list_people(run) == ["Ana", "person 1"]
    assert "names.csv" in Study(run).notes()[-1]
    assert "Ana" in Study(run).report(tmp_path / "report.html").read_text("utf-8")
    assert list_people(run, names=write_names(tmp_path / "other.csv", {2: "Bo"})) == ["Bo"]
    for options, is_named in ([], True), (["--no-names"], False):
        done = CliRunner().invoke(app, ["query", str(run), "pairs", *options])
        assert (done.exit_code, "Ana" in done.output) == (0, is_named)
    with pytest.raises(QueryError, match="is an input"):
        Study(run).export(run / "names.csv", "graphml")


def test_a_file_that_is_not_filled_in_names_nobody(run):
    (run / "names.csv").write_text("person_id,name,role\n1,,\n2,,\n")
    assert list_people(run) == []


def test_only_typed_names_join_people_across_runs(run, tmp_path):
    other = write_party(tmp_path / "tuesday")
    write_names(other / "names.csv", {2: "Ana", 3: "person 1"})
    people = list_people([run, other], sum_sources=True)
    assert people == ["Ana", "person 1 (monday)", "person 1 (tuesday)"]


def test_they_go_along_with_a_run_that_is_regrouped(run, tmp_path):
    (run / "names.csv").write_text("run,person_id,name\nmonday,1,Ana\n")
    new = regroup_run(run, tmp_path / "new", Settings()).path
    App(new).find_call("name")(source="hall", track=2, at=5, name="Bo")
    assert list_people(new) == ["Ana", "Bo"]


def test_a_coding_by_track_ids_is_still_understood(run, tmp_path):
    [coding] = Study(run, names=False).export(tmp_path / "coding.eaf", "elan")
    assert Study(run).evaluate(coding)["kappa"].value == 1
