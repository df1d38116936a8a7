"""The methods of a study: notes, posture, ranges, zones from a file, and plots."""

import shutil
from xml.etree import ElementTree

import cv2
import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from analytics.cli.commands import plot, query
from analytics.errors import MENDABLE, RunError
from analytics.outputs.charts.backdrop import draw_backdrop
from analytics.outputs.charts.floors import map_floors
from analytics.outputs.charts.replay import sample_replay
from analytics.queries import QUERIES
from analytics.running.regroup import regroup_run
from analytics.settings import Settings
from analytics.store.run import Run
from analytics.study import Study
from tests.analytics.scripted import ODD_NAMES, Gathering, write_names, write_run
from tests.analytics.test_render import CALIBRATION, record, see

TRIO = dict.fromkeys((1, 2, 3), (0, 30))
PAIR = [Gathering(1, (1, 2), 0, 20)]


def describe(ids, time_s):
    """1 sits until 10 s. 1 and 2 are clearly together until 15 s; 3 may be with them from 10 s."""
    return {
        "seated": np.where(ids == 3, np.nan, (ids == 1) & (time_s < 10)),
        "strict_group": np.where((ids < 3) & (time_s < 15), 0, ids),
        "loose_group": np.where((ids < 3 + (time_s >= 10)) & (time_s < 25), 0, ids),
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    zones = {"$bar$": [(-2, -2), (2, -2), (2, 2), (-2, 2)]}
    folder = tmp_path_factory.mktemp("study") / "run"
    return write_run(folder, range(30), TRIO, PAIR, more_columns=describe, zones=zones)


@pytest.fixture(scope="module")
def study(run):
    return Study(str(run))


def read(table, columns):
    return [tuple(row.values()) for row in table.select(columns.split()).to_pylist()]


def test_every_question_and_table_is_a_method(study):
    for name in QUERIES.keys() - {"compare", "stops", "paths", "zones"}:
        assert getattr(study, name)() == QUERIES[name](study)
    assert set(QUERIES) < set(dir(study))
    assert [len(t) for t in (study.table("people"), study.groups(), study.tracks())] == [90, 20, 3]
    assert study.notes() == []


@pytest.mark.parametrize(
    "sql",
    [
        "PIVOT people_summary ON person USING sum(alone_s) GROUP BY source;",
        "WITH é AS (PIVOT people_summary ON person USING sum(alone_s) GROUP BY run) FROM é -- ;",
    ],
)
def test_a_pivot_runs_unless_it_writes(study, sql, tmp_path):
    assert study.sql(sql)["track 3"].to_pylist() == [30]
    for write in (
        "COPY (PIVOT frames ON source) TO '{}'",
        "PIVOT frames ON source; COPY frames TO '{}'",
    ):
        with pytest.raises(ValueError, match="never change a run"):
            study.sql(write.format(tmp_path / "x.csv"))


def test_seated_and_standing_time(study):
    assert read(study.people(), "seated_s standing_s") == [(10, 20), (0, 30), (None, None)]
    assert read(study.timeline(10), "people_seated") == [(1,), (0,), (0,)]
    assert study.episodes()["seated_share"][0].as_py() == pytest.approx(0.25, abs=0.04)
    seated = study.narrow(posture="seated")
    assert read(seated.people(), "person seen_s in_group_s") == [("track 1", 10, 10)]
    assert read(seated.episodes(), "start_s end_s size") == [(0, 10, 2)]
    assert read(seated.stops(), "person duration_s") == [("track 1", 10)]
    assert read(study.narrow(posture="standing").people(), "in_group_s") == [(10,), (20,)]


def test_ranges_span_the_strict_and_the_loose_reading(study, run):
    assert read(study.people(ranges=True), "alone_s_low alone_s alone_s_high") == [
        (5, 10, 15),
        (5, 10, 15),
        (15, 30, 30),
    ]
    pairs = read(study.pairs(ranges=True), "person_b together_s_low together_s together_s_high")
    assert pairs == [("track 2", 15, 20, 25), ("track 3", 0, 0, 15), ("track 3", 0, 0, 15)]
    with pytest.raises(ValueError, match="walking groups have no ranges"):
        study.narrow(kind="walking").totals(ranges=True)
    done = CliRunner().invoke(query.app, [str(run), "totals", "--range", "--format", "csv"])
    assert "episodes,episodes_low,episodes_high" in done.stdout


def test_corrections_hold_under_every_reading_and_go_along_into_a_new_run(run, tmp_path, caplog):
    study = Study(shutil.copytree(run, tmp_path / "run"))
    study.correct("trim_episode", episode=1, to_s=12)
    [split] = study.correct("split_track", 3, from_s=28, note="<b>")
    assert read(study.pairs(ranges=True)[:1], "together_s_low together_s_high") == [(12, 17)]
    assert read(study.corrections(), "new_id") == [(None,), (900_000_000 + split.number,)]
    assert "2 manual corrections were applied (1 × remove episode, 1 × split" in study.methods()
    regroup_run(tmp_path / "run", tmp_path / "new", Settings())
    assert read(Study(tmp_path / "new").corrections(), "number note") == [(2, "<b>")]
    assert "1 of the 2 corrections edit groups" in caplog.text
    study.undo(1, 2)
    assert study.episodes() == Study(run).episodes()


def test_what_a_run_lacks_is_said_everywhere_and_counts_as_nothing(tmp_path, caplog):
    run = write_run(tmp_path / "run", range(30), TRIO, PAIR, finished=False)
    for table in "frames", "people":
        sorted((run / table).iterdir())[2].unlink()  # from 10 to 20 s
    study = Study(run)
    assert read(study.people(), "seen_s") == [(20,)] * 3
    lost, unfinished = study.notes()
    assert "are missing" in lost and "not analysed to its end" in unfinished
    study.narrow(size=2).episodes()
    assert caplog.messages == [lost, unfinished]
    assert lost in study.export(tmp_path / "csv")[-1].read_text(encoding="utf-8")
    assert lost in study.methods()
    for ask in lambda s: s.sql("FROM frames"), lambda s: s.export(tmp_path / "t", "sociopatterns"):
        caplog.clear()
        ask(Study(run))
        assert caplog.messages == [lost, unfinished]
    with pytest.raises(ValueError, match="no ranges"):
        study.totals(ranges=True)


def test_unplaced_time_and_a_moved_camera_are_said(tmp_path):
    run = write_run(
        tmp_path,
        range(30),
        TRIO,
        [],
        calibration_at=lambda time_s: None if time_s < 24 else 2,
        calibrations=[{"id": 2, "after_move": True}],
        calibration_problem="The camera pans.",
    )
    unplaced, moved = Study(run).notes()
    assert "for 80% of the time" in unplaced and unplaced.endswith("The camera pans.")
    assert "moved once" in moved
    assert Study(run, start=24).notes() == [moved]


def test_a_camera_that_swung_is_said(tmp_path):
    [note] = Study(write_run(tmp_path, range(30), TRIO, [], has_swung=True)).notes()
    assert "The camera moved far from its view and back" in note


def test_a_partial_copy_is_refused_with_the_way_out(tmp_path):
    run = write_run(tmp_path, range(30), TRIO, [])
    part = max((run / "people").iterdir())
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(MENDABLE, match=r"(?s)\.parquet.*delete it"):
        Study(run).people()
    part.unlink()
    assert "are missing" in Study(run).notes()[0]
    shutil.rmtree(run / "sources")
    for use in Study, lambda run: write_run(run, range(30), TRIO, []):
        with pytest.raises(RunError, match=r"source\.json is missing"):
            use(run)


@pytest.mark.parametrize(("step_s", "end_s"), [(4, 64), (10, 60), (0.5, 8)])
def test_any_frame_rate(tmp_path, step_s, end_s):
    people, groups = dict.fromkeys(TRIO, (0, end_s)), [Gathering(1, (1, 2, 3), 0, end_s)]
    study = Study(write_run(tmp_path, np.arange(0, end_s, step_s), people, groups))
    assert read(study.totals(), "person_minutes episodes") == [(3 * end_s / 60, 1)]
    assert read(study.stops(), "duration_s") == [(end_s,)] * 3


def test_zones_of_a_file_count_only_on_the_runs_own_floor(tmp_path):
    run, config = record(tmp_path), tmp_path / "camera.toml"
    points = [(-2, 5), (2, 5), (2, 9), (-2, 9)]

    def ask(table, shift_m):
        marked = [[*see(x, y).tolist(), x + shift_m, y] for x, y in points]
        config.write_text(
            f"[sources.hall]\npath = 'hall.mp4'\n[{table}]\nground_points = {marked}\n"
            f"zones.left = [[-3, 0], [0, 0], [0, 9], [-3, 9]]"
        )
        return read(Study(run, config=config).zones(), "zone tracks")

    for table in "camera", "sources.hall.camera":
        assert ask(table, 0) == [("left", 1)]
        with pytest.raises(ValueError, match=r"measured on another.*regroup"):
            ask(table, 2)


def test_a_walking_group_leaves_an_even_band(tmp_path):
    steps = [Gathering(1, (1, 2), t, t + 1, (t / 5, 0.0), "walking") for t in range(50)]
    run = write_run(tmp_path, range(50), dict.fromkeys((1, 2), (0, 50)), steps)
    study = Study(run, kind="walking")
    [floor] = map_floors(study, sample_replay(study, 1000))
    along = floor.heat.max(0)[60:-60]
    assert along.min() > 0.9 * along.max()
    area_m2 = np.ptp(floor.extent, axis=0).prod()
    assert floor.heat.mean() * area_m2 == pytest.approx(50, rel=0.05)


def test_plots_keep_names_as_text_and_stay_out_of_the_run(run, tmp_path):
    names = write_names(tmp_path / "n.csv", {1: ODD_NAMES[1], 2: "$x^$"})
    named = {ODD_NAMES[1], "$x^$"}
    for subject, texts in ("floor", {"$bar$"}), ("timeline", named), ("network", named):
        out = tmp_path / f"{subject}.svg"
        arguments = [run, subject, "--names", names, "--out", out]
        CliRunner().invoke(plot.app, list(map(str, arguments)), catch_exceptions=False)
        assert texts < set(ElementTree.parse(out).getroot().itertext())
    for out, cause in (run / "people" / "x.png", "part of the run"), (tmp_path / "x.doc", "svg"):
        with pytest.raises(ValueError, match=cause):
            Study(run).plot_still(3, out)


def test_a_still_and_the_floors_picture_come_from_the_recording(tmp_path):
    study = Study(record(tmp_path))
    assert study.plot_still(0.5, str(tmp_path / "still.png"))._repr_png_().startswith(b"\x89PNG")
    assert cv2.imread(str(tmp_path / "still.png")).shape == (576, 768 + 520, 3)
    with pytest.raises(ValueError, match="nothing was observed at 5"):
        study.plot_still(5)
    [floor] = map_floors(study, sample_replay(study, 1000))
    assert floor.calibration_id == CALIBRATION.id
    assert np.median(draw_backdrop(study, floor)) == pytest.approx(128, abs=10)


def test_nothing_is_written_among_any_runs_own_files(run, tmp_path):
    other = Run.create(tmp_path / "other").path
    for out in other / "groups" / "x", other / "run.json", run / "corrections.csv":
        with pytest.raises(ValueError, match="part of the run itself"):
            Study(run).export(out, "graphml")
    with pytest.raises(ValueError, match="part of the run itself"):
        Run.create(other / "people" / "new")


def test_sources_taken_in_turn_hold_no_threads(tmp_path):
    for number in range(8):
        write_run(tmp_path, range(3), TRIO, [], name=f"camera {number}")
    held = [(part, psutil.Process().num_threads()) for part in Study(tmp_path).split()]
    assert held[-1][1] - held[0][1] < 4
