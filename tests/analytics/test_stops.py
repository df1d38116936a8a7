import json

import numpy as np
import pytest

from analytics.queries import Study, ticks
from analytics.queries.stops import compute_paths, compute_stops
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from tests.analytics.scripted import write_names, write_party

# Corners of each track: time, x and y. Tracks 2 and 3 are one person, unseen for two seconds.
TRACKS = {
    1: [(0, -6, 0), (5, 0, 0), (15, 0, 0), (19, 0, 4), (22, 0, 4), (26, 4, 4)],
    2: [(0, 8, 8), (10, 8, 8)],
    3: [(12, 8, 8), (26, 8, 8)],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path, results = tmp_path_factory.mktemp("stops") / "run", []
    for frame in range(260):
        time_s = frame / 10
        here = {k: np.transpose(c) for k, c in TRACKS.items() if c[0][0] <= time_s < c[-1][0]}
        columns = {"person_id": np.array(list(here))}
        for axis, name in enumerate(["x_m", "y_m"], 1):
            columns[name] = np.array([np.interp(time_s, c[0], c[axis]) for c in here.values()])
        results.append(FrameResult(Stamp(frame, time_s, None), columns, [], calibration_id=0))
    info = SourceInfo(name="hall", zones={"bar": [(-1, -1), (1, -1), (1, 1), (-1, 1)]})
    with SourceWriter(Run.create(path), info) as writer:
        writer.commit(to_tables("hall", results, writer.info.id_offset))
    return path


def list_spans(study):
    table = compute_stops(study).to_pandas()
    return table[["person_id", "start_s", "end_s"]].round().astype(int).to_numpy().tolist()


def test_the_command_says_who_stood_where(cli, run):
    rows = json.loads(cli("query", run, "stops", "--person", 1, "--format", "json").stdout)
    assert [row["zone"] for row in rows] == ["bar", None]
    found = [[row[name] for name in ("duration_s", "x_m", "y_m")] for row in rows]
    assert np.array(found) == pytest.approx(np.array([[10, 0, 0], [3, 0, 4]]), abs=0.3)


@pytest.mark.parametrize(
    "filters, expected",
    [
        ({}, [[2, 0, 10], [1, 5, 15], [3, 12, 26], [1, 19, 22]]),
        ({"zone": "bar"}, [[1, 5, 15]]),
        ({"min_duration": 12}, [[3, 12, 26]]),
        ({"start": 7, "end": 11}, [[1, 7, 11], [2, 7, 10]]),
        ({"start": 100}, []),
    ],
)
def test_filters(run, filters, expected):
    assert list_spans(Study(run, **filters)) == expected


def test_a_named_persons_tracks_are_bridged(run, tmp_path):
    names = write_names(tmp_path / "names.csv", {2: "host", 3: "host"})
    assert len(list_spans(Study(run, names=names, person="host"))) == 2
    assert list_spans(Study(run, names=names, person="host", bridge=3)) == [[2, 0, 26]]


def test_a_path_is_its_corners(run):
    path = compute_paths(Study(run, person=1)).to_pandas()
    assert path.kind.tolist() == ["walk", "stop", "walk", "stop", "walk"]
    corners = np.array(TRACKS[1], float)
    assert path[["start_s", "x_m", "y_m"]].to_numpy() == pytest.approx(corners[:-1], abs=0.3)
    assert path[["end_s", "end_x_m", "end_y_m"]].to_numpy() == pytest.approx(corners[1:], abs=0.3)
    assert path.speed_m_s.tolist() == pytest.approx([1.2, 0, 1, 0, 1], abs=0.1)


def test_paths_may_span_batches(run, monkeypatch):
    whole = compute_paths(Study(run))
    monkeypatch.setattr(ticks, "BATCH_FRAMES", 8)
    assert compute_paths(Study(run)) == whole


def test_no_stop_spans_an_outage(tmp_path):
    spans = list_spans(Study(write_party(tmp_path / "run"), bridge=60, person=1))
    assert [1, 2, 40] in spans and [1, 50, 55] in spans


def test_stops_need_times_and_positions(tmp_path):
    with pytest.raises(ValueError, match="needs times"):
        compute_stops(Study(write_party(tmp_path / "untimed", timed=False, started=None)))
    unplaced = write_party(tmp_path / "unplaced", calibration_at=lambda time_s: None)
    assert not len(compute_stops(Study(unplaced)))
