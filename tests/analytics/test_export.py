"""Each export is read back by something that did not write it."""

from datetime import UTC, datetime
from pathlib import Path
from xml.dom import minidom

import networkx as nx
import numpy as np
import pandas as pd
import pympi
import pytest

from analytics.errors import QueryError
from analytics.outputs.export import EXPORTS, export
from analytics.outputs.report import write_report
from analytics.queries import Study
from analytics.store.run import Run
from tests.analytics.scripted import ODD_NAMES, Gathering, write_names, write_party, write_run

SCRIPT, FORMULA, QUOTED, CHINESE, _ = ODD_NAMES.values()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    run = write_party(folder / "party", files=[str(folder / "a b.mp4")])
    return Study(run, names=write_names(folder / "names.csv", ODD_NAMES))


def test_csv_keeps_names_as_text(study, tmp_path):
    written = EXPORTS["csv"](study, tmp_path)
    assert len(written) == 9
    people = pd.read_csv(tmp_path / "people.csv")
    assert people["person"].tolist() == [SCRIPT, "'=1+1", QUOTED, CHINESE, "track 6"]
    assert people["seen_s"].tolist() == pytest.approx([70, 70, 55, 60, 5], abs=0.1)
    assert people["person_ids"][3] == "[4, 5]"
    assert (tmp_path / "people.csv").read_bytes().startswith("\ufeff".encode())
    with pytest.raises(ValueError, match="about individuals"):
        EXPORTS["totals"](study, tmp_path)


def test_an_export_replaces_an_earlier_one_but_no_file_of_the_users(study, tmp_path):
    export(study.narrow(sum_sources=True), tmp_path, "csv")
    export(study, tmp_path, "csv")
    own, recording = tmp_path / "people.csv", Path(study.sources[0].info.files[0])
    for path in own, recording:
        path.write_text("time,person,x,y")
    with pytest.raises(QueryError, match=r"people\.csv is no earlier export"):
        export(study, tmp_path, "csv")
    for given in recording, study.filters.names:
        with pytest.raises(QueryError, match="is an input"):
            export(study, given, "mot")
        with pytest.raises(QueryError, match="is an input"):
            write_report(study, given)
    assert own.read_text() == recording.read_text() == "time,person,x,y"
    recording.unlink()


def test_totals_hold_nothing_about_individuals(study, tmp_path):
    for path in EXPORTS["totals"](study, tmp_path):
        table = pd.read_csv(path)
        text = set(table.select_dtypes(exclude="number").columns)
        assert text <= {"run", "source", "zone", "start_time", "end_time"}
        assert not {"person_id", "x_m"} & set(table.columns)
    assert pd.read_csv(tmp_path / "totals.csv")["episodes"].tolist() == [4]


def test_gexf_has_each_meeting_as_a_spell(study, tmp_path):
    graph = nx.read_gexf(*EXPORTS["gexf"](study, tmp_path / "a.gexf"), relabel=True)
    assert set(graph) == {*ODD_NAMES.values(), "track 6"}
    edge = graph.edges[SCRIPT, FORMULA]
    assert np.ravel(edge["spells"]) == pytest.approx([2, 40, 50, 55, 57, 60], abs=0.1)
    assert (edge["weight"], edge["meetings"]) == pytest.approx((46, 3), abs=0.1)
    assert np.ravel(graph.nodes[CHINESE]["spells"]) == pytest.approx([10, 40, 50, 80], abs=0.1)


def test_graphml_of_one_person_holds_their_ties(study, tmp_path):
    (path,) = EXPORTS["graphml"](study.narrow(person=QUOTED), tmp_path / "a.graphml")
    document = minidom.parse(str(path))
    data = [
        (d.getAttribute("key"), d.firstChild.data) for d in document.getElementsByTagName("data")
    ]
    assert {value for key, value in data if key == "label"} == set(ODD_NAMES.values())
    weights = sorted(float(value) for key, value in data if key == "weight")
    assert weights == pytest.approx([20, 20, 26], abs=0.1)


def test_sociopatterns_lists_the_end_of_each_interval_with_contact(study, tmp_path):
    rows = np.loadtxt(*EXPORTS["sociopatterns"](study, tmp_path / "a.txt", "15s"), int)
    rows[:, 0] -= int(datetime(2030, 5, 17, 9, tzinfo=UTC).timestamp())
    assert rows[(rows[:, 1] == 3) & (rows[:, 2] == 4), 0].tolist() == [15, 30, 45]
    assert rows[rows[:, 0] == 60].tolist() == [[60, 1, 2]]


def test_elan_has_a_tier_per_person(study, tmp_path):
    (path,) = EXPORTS["elan"](study, tmp_path / "a.eaf")
    document = pympi.Eaf(str(path))
    assert list(document.get_tier_names()) == [SCRIPT, FORMULA, QUOTED, CHINESE, "track 6"]
    assert document.media_descriptors[0]["MEDIA_URL"].endswith("/a%20b.mp4")
    start, end, text = document.get_annotation_data_for_tier(CHINESE)[1]
    assert (start, end) == pytest.approx((20_000, 30_000), abs=100)
    assert text == f"episode 2 with {QUOTED}"


def test_bridged_memberships_do_not_overlap_in_an_elan_tier(tmp_path):
    groups = [Gathering(1, (1, 2), 0, 3), Gathering(2, (1, 3), 3, 4), Gathering(1, (1, 2), 4, 8)]
    run = write_run(tmp_path / "run", range(9), dict.fromkeys((1, 2, 3), (0, 9)), groups)
    (path,) = EXPORTS["elan"](Study(run, bridge=2), tmp_path / "a.eaf")
    tier = pympi.Eaf(str(path)).get_annotation_data_for_tier("track 1")
    assert [(a, b, text[-1]) for a, b, text in tier] == [
        (0, 3000, "2"),
        (3000, 4000, "3"),
        (4000, 8000, "2"),
    ]


def test_mot_counts_frames_from_one_and_merges_named_tracks(study, tmp_path):
    rows = np.loadtxt(*EXPORTS["mot"](study, tmp_path / "a.txt"), delimiter=",")
    assert rows[0].tolist() == [1, 1, 51, 11, 40, 100, 0.75, -1, -1, -1]
    assert len(rows) == len(Run.open(study.runs["party"]).read("people"))
    assert set(rows[:, 1]) == {1, 2, 3, 4, 6}


def test_a_run_with_nobody_in_it_exports_valid_empty_files(tmp_path):
    empty = Study(write_run(tmp_path / "run", range(3), {}, []))
    paths = {name: write(empty, tmp_path / name) for name, write in EXPORTS.items()}
    assert len(nx.read_gexf(*paths["gexf"])) == len(nx.read_graphml(*paths["graphml"])) == 0
    assert not pympi.Eaf(str(*paths["elan"])).tiers
    assert paths["mot"][0].read_text() == paths["sociopatterns"][0].read_text() == ""
    assert pd.read_csv(tmp_path / "csv" / "pairs.csv").empty


def test_the_command_asks_which_source_a_single_timeline_is_of(cli, tmp_path):
    run = write_run(write_run(tmp_path / "run", range(3), {}, [], "a"), range(3), {}, [], "b")
    done = cli("export", run, "--format", "elan", "--out", tmp_path / "a.eaf", ok=False)
    assert "--source (here: a, b)" in done.stderr
    assert not (tmp_path / "a.eaf").exists()
