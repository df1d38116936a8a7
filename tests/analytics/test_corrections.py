"""Corrections against a scripted scene, in which every frame lasts a second."""

import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from analytics import queries
from analytics.annotations import ACTIONS, Correction, Corrections
from analytics.annotations.regrouping import Regrouper
from analytics.cli.commands.correct import app
from analytics.errors import CorrectionError
from analytics.outputs.export import export
from analytics.queries import Study, run_sql
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from fformation.people import Group
from tests.analytics.scripted import Gathering, write_names, write_run

NEW = 900_000_000
PEOPLE = {1: (0, 40), 2: (0, 40), 3: (0, 20), 4: (20, 40), 5: (10, 30)}
GROUPS = [Gathering(7, (1, 2, 3), 5, 20), Gathering(7, (1, 2, 4), 20, 30)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("original"), range(40), PEOPLE, GROUPS)


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


def read(table, columns):
    return [tuple(row.values()) for row in table.select(columns.split()).to_pylist()]


def list_episodes(study):
    return read(queries.compute_episodes(study), "start_s end_s person_ids")


def correct(run, line):
    done = CliRunner().invoke(app, [str(run), *line.split()], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize(
    ("line", "seen", "episodes"),
    [
        ("split-track 2 --at 25", {2: 25, NEW + 1: 15}, [(5, 30, [1, 2, 3, 4, NEW + 1])]),
        ("join-tracks 3 4", {3: 40, 4: 0}, [(5, 30, [1, 2, 3])]),
        ("swap-tracks 2 5 --from 15", {2: 30, 5: 30}, [(5, 30, [1, 2, 3, 4, 5])]),
        ("drop-track 3 4", {3: 0, 4: 0}, [(5, 30, [1, 2])]),
        ("drop-time --from 10 --to 0:00:12", {1: 38}, [(5, 10, [1, 2, 3]), (12, 30, [1, 2, 3, 4])]),
        ("add-episode 2 5 --from 25 --to 35", {}, [(5, 30, [1, 2, 3, 4]), (25, 30, [2, 5])]),
        ("remove-episode --episode 1", {1: 40}, []),
        ("split-episode --episode 1 --at 9", {}, [(5, 9, [1, 2, 3]), (9, 30, [1, 2, 3, 4])]),
        ("trim-episode --episode 1 --from 8 --to 18", {}, [(8, 18, [1, 2, 3])]),
        ("add-member 5 --episode 1", {}, [(5, 30, [1, 2, 3, 4, 5])]),
        ("remove-member 1 2 --episode 1 --to 20", {}, [(20, 30, [1, 2, 4])]),
    ],
)
def test_each_action(run, line, seen, episodes):
    assert line.split()[0].replace("trim", "remove").replace("-", "_") in correct(run, line)
    study = Study(run)
    found = {ids[0]: s for ids, s in read(queries.compute_people(study), "person_ids seen_s")}
    assert {track: found.get(track, 0) for track in seen} == seen
    assert list_episodes(study) == episodes


def test_leaving_one_episode_leaves_the_others_alone(run):
    correct(run, "add-episode 1 5 --from 12 --to 16")
    correct(run, "remove-member 1 --episode 1")
    assert list_episodes(Study(run)) == [(5, 30, [2, 3, 4]), (12, 16, [1, 5])]
    with pytest.raises(CorrectionError, match="track 5 is not in episode 1"):
        correct(run, "remove-member 5 --episode 1")


def test_everything_honours_them_says_so_and_can_leave_them_out(run, tmp_path, caplog):
    stored = {path: path.read_bytes() for path in run.rglob("*.parquet")}
    Corrections(run).add(
        Correction("join_tracks", (3, 4)),
        Correction("drop_track", [5], to_s=25),
        Correction("add_episode", (1, 3), from_s=32, to_s=38, kind="walking"),
        Correction("drop_time", from_s=1, to_s=3),
    )
    study = Study(run, kind="all")
    pairs = read(queries.compute_pairs(study), "person_a person_b together_s meetings")
    assert pairs[0] == ("track 1", "track 3", 31, 2)
    assert caplog.messages == ["4 corrections were applied."]
    assert set(queries.compute_stops(study)["person_id"].to_pylist()) == {1, 2, 3, 5}
    people = run_sql(study, "SELECT person_id, group_id FROM people WHERE time_s = 33")
    assert read(people, "person_id group_id") == [(1, NEW + 3), (2, None), (3, NEW + 3)]
    groups = run_sql(study, "FROM groups WHERE time_s IN (25, 33)")
    assert read(groups, "kind members x_m") == [
        ("formation", [1, 2, 3], 0),
        ("walking", [1, 3], 27.5),
    ]
    frames = run_sql(study, "FROM frames WHERE time_s IN (0, 1, 3, 4, 24, 25)")
    assert read(frames, "n_people after_gap") == [(3, 0), (3, 1), (3, 0), (3, 0), (4, 0)]
    [mot] = export(study, tmp_path / "mot.txt", "mot")
    assert set(np.loadtxt(mot, delimiter=",")[:, 1]) == {1, 2, 3, 5}
    [elan] = export(study, tmp_path / "run.eaf", "elan")
    assert "<!-- 4 corrections were applied. -->" in elan.read_text(encoding="utf-8")
    assert list_episodes(study.narrow(corrections=False)) == [(5, 30, [1, 2, 3, 4])]
    assert caplog.messages[-1] == "The corrections are left out."
    assert stored == {path: path.read_bytes() for path in run.rglob("*.parquet")}


def test_a_name_holds_for_its_range(run, tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("person_id,name,from_s,to_s\n4,Ana,30,34\n4,Bo,34,40\n3,bo,,\n1,Cy,,22")
    study = Study(run, names=names)
    seen = dict(read(queries.compute_people(study.narrow(start=30)), "person seen_s"))
    assert (seen["Ana"], seen["Bo"]) == (4, 6)
    assert read(
        queries.compute_pairs(study.narrow(person="Cy")), "person_a person_b together_s"
    ) == [
        ("Cy", "track 2", 17),
        ("Bo", "Cy", 15),
        ("Cy", "track 4", 2),
    ]
    [mot] = export(study, tmp_path / "mot.txt", "mot")
    assert len(set(np.loadtxt(mot, delimiter=",")[:, 1])) == 7
    names.write_text("person_id,name,from_s,to_s\n4,Ana,30,35\n4,Bo,34,40")
    with pytest.raises(ValueError, match="line 3: track 4 has a second name"):
        queries.compute_people(study.narrow())


def test_a_name_follows_its_track_into_a_join(run, tmp_path):
    correct(run, "join-tracks 3 4")
    study = Study(run, names=write_names(tmp_path / "n.csv", {4: "Di"}), person="Di")
    assert read(queries.compute_people(study), "seen_s") == [(40,)]


@pytest.mark.parametrize(
    ("header", "separator", "end"),
    [
        ("action,tracks,from_s,note", ",", "\n"),
        ("My list\r\n\r\nAction;Tracks;From s;Note", ";", "\r\n"),
    ],
)
def test_bad_lines_are_refused_by_line_and_kept(run, caplog, header, separator, end):
    bad = {
        "drop_track,66,,": "there is no track 66",
        "join_tracks,1 2,,": "two places: tracks 1 and 2 are both seen at 0 s",
        "split_track,3,25,": "track 3 is not seen from 25 s",
        "split_track,3,,": "split_track needs from_s",
        'paint,3,,"unclosed': "there is no action 'paint'",
        "swap_tracks,1 Ana,5,": "is not a list of ids",
        "drop_track,1,soon,": "is not a duration",
        "join_tracks,3,4,,,,,,,,,x": "more cells than the header",
    }
    lines = [line.replace(",", separator) for line in [*bad, ",,,", "Join tracks,3 4,,=1+1"]]
    (run / "corrections.csv").write_bytes(end.join([header, *lines]).encode("utf-8-sig"))
    assert list_episodes(Study(run)) == [(5, 30, [1, 2, 3])]
    first = header.count("\n") + 2
    for line, (cause, said) in enumerate(zip(bad.values(), caplog.messages, strict=False), first):
        assert said.startswith(f"corrections.csv, line {line} is left out") and cause in said
    assert caplog.messages[len(bad) :] == ["1 correction was applied."]
    with pytest.raises(CorrectionError, match=r"joined to track 3.\nThe other 1 were stored"):
        Corrections(run).add(Correction("drop_track", [4]), Correction("drop_track", 5, note="=x"))
    listed = Corrections(run).list()
    assert [bool(line.problem) for line in listed] == [True] * len(bad) + [False, False]
    assert [line.correction.note for line in listed[-2:]] == ["=1+1", "=x"]
    assert "'=x" in (run / "corrections.csv").read_text(encoding="utf-8")


def test_times_as_spreadsheets_and_r_write_them(run):
    (run / "corrections.csv").write_text(
        'action,from_s,to_s\ndrop_time,"38,5",NA\ndrop_time,"1,171",'
    )
    decimal, doubtful = Corrections(run).list()
    assert (decimal.problem, decimal.correction.range_s) == (None, (38.5, np.inf))
    assert "may be thousands" in doubtful.problem


def test_undoing_keeps_ids_and_names_what_relied_on_it(run, caplog):
    for line in "drop-track 5", "split-track 1 --at 35", f"drop-track {NEW + 2}", "undo 1":
        correct(run, line)
    assert not any(line.problem for line in Corrections(run).list())
    with caplog.at_level(logging.WARNING):
        correct(run, "undo 2")
    assert "Correction 3 relied on that" in caplog.text
    with pytest.raises(CorrectionError, match="no correction 9"):
        Corrections(run).undo(3, 9)


def test_two_writers_lose_nothing(run):
    def drop(time_s):
        return Corrections(run).add(Correction("remove_member", [1], None, time_s, time_s + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(drop, range(8)))
    assert sorted(line.correction.from_s for line in Corrections(run).list()) == list(range(8))


def test_ids_say_which_source_is_meant(run):
    write_run(run, range(40), PEOPLE, GROUPS, name="yard")
    correct(run, "drop-track 1000000001")
    with pytest.raises(CorrectionError, match="name one of hall, yard"):
        correct(run, "drop-time --to 5")
    correct(run, "drop-time --to 5 --source hall")
    totals = read(queries.compute_totals(Study(run)), "observed_minutes tracks")
    assert totals == [(pytest.approx(35 / 60), 5), (pytest.approx(40 / 60), 4)]


def write_poses(run, times, poses, groups=()):
    """`poses` gives x, y and facing by id."""
    results = []
    for time_s in times:
        x, y, facing = np.array(list(poses(time_s).values()), float).T
        columns = {"person_id": np.array(list(poses(time_s))), "x_m": x, "y_m": y}
        columns |= {"body_deg": facing, "head_deg": facing}
        columns |= dict.fromkeys(["body_confidence", "head_confidence"], 0.95 + 0 * x)
        results.append(FrameResult(Stamp(int(2 * time_s), float(time_s)), columns, groups))
    with SourceWriter(Run.create(run), SourceInfo(name="hall", is_live=True)) as writer:
        writer.commit(to_tables("hall", results))


def test_groups_are_found_again_without_a_ghost_and_later_in_a_run_that_carries_on(
    tmp_path, monkeypatch
):
    """A reflection between two people took one of them for itself. A far pair is left alone."""
    poses = {1: (0, 0, 0), 2: (1.3, 0, 180), 3: (0.75, 0, 180), 4: (9, 0, 180), 5: (11, 0, 0)}
    groups = [Group(1, "formation", (1, 3), (0.4, 0), 1), Group(2, "formation", (4, 5), (10, 0), 1)]
    write_poses(tmp_path, np.arange(0, 10, 0.5), lambda _: poses, groups)
    correct(tmp_path, "drop-track 3")
    assert list_episodes(Study(tmp_path)) == [(0, 10, [1, 2]), (0, 10, [4, 5])]
    write_poses(tmp_path, np.arange(10, 15, 0.5), lambda _: poses, groups)
    assert list_episodes(Study(tmp_path)) == [(0, 15, [1, 2]), (0, 15, [4, 5])]
    monkeypatch.delattr(Regrouper, "_find_groups")  # what was found is remembered
    assert len(list_episodes(Study(tmp_path))) == 2


def test_joining_fragments_gives_the_group_that_each_was_too_short_for(tmp_path):
    write_poses(tmp_path, np.arange(0, 8, 0.5), lambda t: {1: (0, 0, 0), 2 + 2 * t: (1, 0, 180)})
    Corrections(tmp_path).add(Correction("join_tracks", range(2, 18)))
    assert list_episodes(Study(tmp_path)) == [(0, 8, [1, 2])]


TRACKS = st.lists(st.sampled_from([*PEOPLE, NEW + 1, NEW + 2]), min_size=2, max_size=2, unique=True)
STEPS = st.tuples(
    st.sampled_from(sorted(ACTIONS)),
    TRACKS,
    st.sampled_from([7, 7, NEW + 1, NEW + 2]),
    st.integers(0, 36),
    st.integers(1, 25),
)


def to_correction(action, tracks, group_id, from_s, length_s):
    needs = ACTIONS[action]
    fields = {"group_id": group_id, "from_s": from_s, "to_s": from_s + length_s}
    fields = {name: fields[name] for name in fields.keys() & {*needs.required, *needs.optional}}
    return Correction(
        action, tracks[: max(needs.fewest_tracks, min(needs.most_tracks, 1))], **fields
    )


def answer_all(study):
    return [queries.QUERIES[name](study) for name in ("people", "episodes", "pairs")]


@pytest.fixture(scope="module")
def answers(original):
    return answer_all(Study(original))


@settings(max_examples=8)
@given(steps=st.lists(STEPS, min_size=4, max_size=10))
def test_any_corrections_keep_time_adding_up_and_undo_exactly(
    original, answers, tmp_path_factory, steps
):
    run = shutil.copytree(original, tmp_path_factory.mktemp("any") / original.name)
    corrections = Corrections(run)
    with suppress(CorrectionError):
        corrections.add(*(to_correction(*step) for step in steps))
    study = Study(run)
    people = queries.compute_people(study).to_pandas()
    states = people[["in_group_s", "alone_s", "other_group_s", "unplaced_s"]]
    assert states.sum(axis=1).tolist() == people.seen_s.tolist()
    # Every frame lasts a second, so the corrected rows must count up to the same.
    rows = run_sql(study, "FROM people").to_pandas()
    assert not rows.duplicated(["frame", "person_id"]).any()
    assert (rows.groupby(["frame", "group_id"]).size() > 1).all()
    counted = rows.groupby("person_id").agg({"frame": "count", "group_id": "count"})
    assert counted.to_numpy().tolist() == people[["seen_s", "in_group_s"]].to_numpy().tolist()
    if numbers := [line.number for line in corrections.list()]:
        corrections.undo(*numbers)
    assert answer_all(Study(run)) == answers
