"""Runs that an earlier release wrote, that lost files, or that meet new defaults."""

import hashlib
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from analytics.pipeline.models import load_models
from analytics.queries import Study, run_sql
from analytics.running import run_video
from analytics.running.recorder import Checkpoint, Recorder
from analytics.running.regroup import regroup_run
from analytics.settings import Settings
from analytics.store import run as run_module
from analytics.store.rows import Stamp
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.store.state import load_state
from analytics.store.writer import SourceWriter
from benchmarks.servers import film
from tests import party

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1.tar.xz"
ALL_FRAMES = list(range(party.FRAMES))


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("party") / "party.mp4", party.list_pictures(), party.FPS)


@pytest.fixture(scope="module")
def released(video):
    """The fixtures, told that this video is the one that they were made from."""
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(video.parent / "released", filter="data")
    for name in "finished", "killed":
        fingerprint = hashlib.sha256(video.read_bytes()[: 2**16]).hexdigest()[:16]
        run = Run(video.parent / "released" / name)
        edit_info(run, fingerprints=[fingerprint], finished_bytes=video.stat().st_size)
    return video.parent / "released"


@pytest.fixture(scope="module")
def in_thirds(video):
    """A finished run with a part for every six seconds."""
    for duration_s in 6, 12, None:
        run = analyse(video, video.parent / "thirds", party.SETTINGS, duration_s=duration_s)
    return run


def analyse(video, out, settings=None, detector=None, **options):
    return run_video(
        video, out, settings, detector=detector or party.Oracle(), threads=1, **options
    )


def copy(path, tmp_path):
    return Run(shutil.copytree(path, tmp_path / "run"))


def edit_info(run, **changes):
    path = run.source_folder(1) / "source.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def list_files(run):
    return {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


def list_parts(run, table):
    return sorted((run.path / table).glob("000001-*"))


def find_shortfalls(run):
    return " ".join(line for lines in run.find_shortfalls().values() for line in lines)


def assert_whole(run):
    assert pd.read_parquet(run.path / "frames").frame.tolist() == ALL_FRAMES
    people = duckdb.sql(f"FROM '{run.path}/people/**/*.parquet'").df()
    assert list(people) == SCHEMAS["people"].names
    assert (people.groupby("frame").size() == 2).sum() == party.FRAMES
    assert not pd.read_parquet(run.path / "detections").duplicated().any()
    assert not find_shortfalls(run)


@pytest.mark.parametrize(
    ("name", "frames"), [("finished", 108), ("killed", 48), ("live", None), ("groups", 108)]
)
def test_released_runs_open_whole_and_reading_changes_nothing(released, tmp_path, name, frames):
    run = Run(released / name)
    before, stored = list_files(run), run.read("frames")
    assert len(stored) == (frames or len(stored)) > 20
    counted = run_sql(Study(run.path), "SELECT count(*) AS n, count(posture) AS p FROM people")
    assert counted.to_pylist() == [{"n": len(run.read("people")), "p": 0}]
    assert party.list_episodes(run.path)
    assert bool(find_shortfalls(run)) == (name == "killed")
    again = regroup_run(run.path, tmp_path / "again", Settings())
    assert again.read("frames").equals(stored) and party.list_episodes(again.path)
    assert list_files(run) == before


def test_a_released_run_that_was_killed_carries_on_with_its_settings(released, video, tmp_path):
    run = copy(released / "killed", tmp_path)
    before = run.read("people").to_pandas()
    analyse(video, run.path)
    assert_whole(run)
    people = run.read("people").to_pandas()
    pd.testing.assert_frame_equal(people[: len(before)], before)
    assert people.person_id[len(before) :].min() > before.person_id.max()
    first, second = (
        people.group_id[rows] for rows in (slice(len(before)), slice(len(before), None))
    )
    assert second.min() > first.max()
    [info] = run.sources()
    assert [known["method"] for known in info.calibrations] == ["ground_points"]
    assert info.settings["tracking"]["lag_s"] == 3


def test_a_released_run_that_is_finished_is_skipped_and_forgets_people(released, video, tmp_path):
    run = copy(released / "finished", tmp_path)
    before = run.read("people")
    analyse(video, run.path, on_frame=pytest.fail)
    assert_whole(run)
    assert run.read("people").equals(before)
    assert (run.source_folder(1) / "journal.sqlite").stat().st_size < 50_000


def test_a_released_live_run_carries_on_after_its_last_row(released, tmp_path):
    run = copy(released / "live", tmp_path)
    before, [info] = run.read("people").to_pandas(), run.sources()
    models = load_models(party.SETTINGS, "hall", threads=1, detector=party.Oracle())
    with SourceWriter(Run.create(run.path), info) as writer:
        recorder = Recorder(writer, party.SETTINGS, models, party.SIZE)
        last = recorder.last
        assert (last.frame, last.timestamp) == (before.frame.max(), before.timestamp.max())
        for step, picture in enumerate(party.list_pictures()[:12], 1):
            stamp = Stamp(
                last.frame + step, last.time_s + 9 + step / party.FPS, after_gap=step == 1
            )
            recorder.push(
                stamp, recorder.pipeline.camera.keyframes.take(stamp, lambda p=picture: p)
            )
        recorder.flush()
        recorder.commit()
    people = pd.read_parquet(run.path / "people")
    assert people.person_id[len(before) :].min() > before.person_id.max()
    assert people.x_m.notna().all()


def test_a_migration_that_is_cut_short_loses_nothing(released, video, tmp_path, monkeypatch):
    run = copy(released / "killed", tmp_path)
    rows, sealed = run.read("people"), len(pd.read_parquet(run.path / "people"))
    write_part, written = run_module.write_part, []

    def write_one(path, rows):
        if written:
            raise OSError("killed")
        written.append(write_part(path, rows))

    for _ in range(2):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="killed"):
            patch.setattr(run_module, "write_part", write_one)
            Run.create(run.path)
        written.clear()
        assert run.read("people").equals(rows)
        assert len(pd.read_parquet(run.path / "people")) == sealed
        assert len(duckdb.sql(f"FROM '{run.path}/people/**/*.parquet'").df()) == sealed
        assert party.list_episodes(run.path)
    assert_whole(analyse(video, run.path))


def test_new_defaults_and_models_are_recorded_and_refuse_nothing(video, tmp_path):
    class Newer(party.Oracle):
        checksum = "newer"

    run = analyse(video, tmp_path, party.SETTINGS, duration_s=12)
    settings = run.sources()[0].settings
    settings["tracking"]["max_hidden_s"] = 7
    edit_info(run, settings=settings)
    assert_whole(analyse(video, tmp_path, party.SETTINGS, Newer()))
    [change] = run.sources()[0].changes
    assert change.from_frame == 12 * party.FPS
    assert change.changed.keys() == {"tracking.max_hidden_s", "models.detector"}


@pytest.mark.parametrize("harm", ["state", "no journal", "torn journal", "older journal"])
def test_a_thinned_run_outlives_its_state_and_its_journal(video, tmp_path, harm):
    settings = party.SETTINGS.replace(output={"rows_per_s": 1})
    run = analyse(video, tmp_path, settings, duration_s=1.4)
    journal = run.source_folder(1) / "journal.sqlite"
    older = journal.read_bytes()
    analyse(video, tmp_path, settings, duration_s=2.9)
    if harm == "state":
        with closing(sqlite3.connect(journal)) as database, database:
            database.execute("UPDATE checkpoint SET state = substr(state, 1, 999)")
    elif harm == "no journal":
        journal.unlink()
    else:
        journal.write_bytes(older if harm == "older journal" else b"torn" * 999)
    before = list_files(run)
    assert run.read("frames")["frame"].to_pylist() == [0, 6, 12]
    assert "rows end at 2 s" in find_shortfalls(run)
    assert list_files(run) == before
    analyse(video, tmp_path, settings, duration_s=5)
    assert run.read("frames")["frame"].to_pylist() == [0, 6, 12, 18, 24]
    assert run.read("detections").to_pandas().groupby("frame").size().max() == 2
    assert run.read("people")["person_id"].to_pylist() == [1, 2] * 3 + [3, 4] * 2


def test_a_journal_that_was_killed_in_mid_commit_is_read_without_writing(released, tmp_path):
    source, expected = released / "killed", Run(released / "killed").read("frames")
    run = copy(source, tmp_path)
    with closing(sqlite3.connect(run.source_folder(1) / "journal.sqlite")) as database:
        database.execute("PRAGMA cache_size = 1")  # so that the changes reach the file
        database.execute("DELETE FROM batches")
        database.execute("UPDATE checkpoint SET state = zeroblob(999999)")
        killed = Run(shutil.copytree(run.path, tmp_path / "killed"))
    before = list_files(killed)
    assert any(path.name.endswith("-journal") for path in before)
    assert killed.read("frames").equals(expected)
    assert list_files(killed) == before


@pytest.mark.parametrize(
    ("tables", "place", "keeps_list", "span"),
    [
        (["people"], 1, True, "from 6 s to 12 s"),
        (["groups"], 1, False, "from 6 s to 12 s"),
        (SCHEMAS, 0, False, "from the start to 6 s"),
        (SCHEMAS, 2, True, "from 12 s to the end"),
    ],
)
def test_lost_parts_are_told_of_and_made_again(
    in_thirds, video, tmp_path, tables, place, keeps_list, span
):
    run = copy(in_thirds.path, tmp_path)
    before = run.read("people").to_pandas()
    for table in tables:
        (run.path / table / list_parts(in_thirds, "frames")[place].name).unlink()
    if not keeps_list:
        run.stretches_path(1).unlink()
    assert span in find_shortfalls(run)
    assert_whole(analyse(video, run.path))
    people, is_new = run.read("people").to_pandas(), before.frame // (6 * party.FPS) == place
    pd.testing.assert_frame_equal(people[~is_new], before[~is_new])
    assert people.person_id[is_new].min() > before.person_id.max()


def test_a_start_and_zones_apply_to_a_finished_run(in_thirds, video, tmp_path):
    run, zones = copy(in_thirds.path, tmp_path), {"door": [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0)]}
    earlier = "Start times come from inside the files, read as UTC."
    other = "restart.mp4 has 2 damaged packets."
    run.save_info(run.sources()[0].model_copy(update={"notes": [earlier, other]}))
    for hour in 9, 10:
        start = {"start": f"2030-05-17T{hour:02}:00", "time_zone": "Europe/Paris"}
        given = Settings().replace(recording=start, camera={"zones": zones})
        analyse(video, run.path, given, on_frame=pytest.fail)
    analyse(video, run.path, on_frame=pytest.fail)
    began = datetime(2030, 5, 17, 8, tzinfo=UTC)
    assert (run.sources()[0].started, run.sources()[0].zones) == (began, zones)
    assert run.sources()[0].notes == ["The start is as given.", other]
    for table in SCHEMAS:
        rows = pd.read_parquet(run.path / table)
        assert ((rows.timestamp - began).dt.total_seconds() - rows.time_s).abs().max() < 1e-5


def test_old_rows_go_only_when_asked_and_are_not_taken_for_lost(cli, in_thirds, video, tmp_path):
    run = copy(in_thirds.path, tmp_path)
    assert "no age" in cli("prune", run.path, "--older-than", "1h").stdout
    assert_whole(run)
    began = datetime.now(UTC) - timedelta(days=2, seconds=9)
    analyse(video, run.path, Settings().replace(recording={"start": began}))
    events = [{"source": "party", "timestamp": str(began + timedelta(days=d))} for d in (0, 1)]
    (run.path / "events.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in events))
    said = cli("prune", run.path, "--older-than", "1 Day", "--dry-run").stdout
    assert "108 of frames" in said and "216 of people" in said
    assert_whole(run)
    days = (datetime.now(UTC) - began - timedelta(seconds=8)) / timedelta(days=1)
    analyse(video, run.path, Settings().replace(output={"keep_days": days}), on_frame=pytest.fail)
    cut = run.sources()[0].removed_before
    frames = in_thirds.read("frames").to_pandas()
    kept = frames.frame[frames.time_s >= (cut - began).total_seconds()].tolist()
    assert pd.read_parquet(run.path / "frames").frame.tolist() == kept and len(kept) <= 60
    assert json.loads((run.path / "events.jsonl").read_text()) == events[1]
    assert "Retention" in find_shortfalls(run) and "missing" not in find_shortfalls(run)
    analyse(video, run.path, on_frame=pytest.fail)


def test_nothing_is_written_through_a_link(in_thirds, video, tmp_path):
    run, thesis = copy(in_thirds.path, tmp_path), tmp_path / "thesis.tex"
    thesis.write_text("mine")
    folder = run.source_folder(1)
    for name in "source.json", "status.json", "parts.json":
        (folder / f".{name}.tmp").symlink_to(thesis)
    analyse(video, run.path, Settings().replace(recording={"start": "2030-05-17T09:00Z"}))
    for link in folder / "journal.sqlite", run.path / "events.jsonl":
        link.unlink(missing_ok=True)
        link.symlink_to(thesis)
        with pytest.raises(ValueError, match="is a link"):
            analyse(video, run.path)
        link.unlink()
    assert thesis.read_text() == "mine"


def test_a_finished_run_keeps_no_features_of_single_people(in_thirds):
    camera = load_state(in_thirds.journal(1).read_state(), Checkpoint).pipeline.camera
    learned = camera.solver.adaptation
    assert learned.previous is None and learned.sums.body.weight > 0
    assert not len(learned.body_reservoir.rows) and not len(learned.head_reservoir.rows)
    assert not camera.unfinished and not camera.solver.smoother.behind
    assert not camera.solver.reviser.behind and not camera.tracker.tracks


def test_regrouping_gives_the_stored_groups_or_those_of_another_floor(cli, in_thirds, tmp_path):
    same = regroup_run(in_thirds.path, tmp_path / "same", Settings())
    before, after = (run.read("people").to_pandas() for run in (in_thirds, same))
    pd.testing.assert_frame_equal(before.drop(columns="group_id"), after.drop(columns="group_id"))
    assert (before.group_id.isna() == after.group_id.isna()).mean() > 0.95
    assert same.read("detections").equals(in_thirds.read("detections"))

    points = pd.DataFrame(party.SCENE.ground_points(), columns=["u_px", "v_px", "x_m", "y_m"])
    points.assign(x_m=10 - points.x_m).to_csv(tmp_path / "mirrored.csv", index=False)
    options = "--ground-points", tmp_path / "mirrored.csv", "--start", "2030-05-17T09:00Z"
    cli("regroup", in_thirds.path, "--out", tmp_path / "mirrored", *options)
    mirrored = pd.read_parquet(tmp_path / "mirrored" / "people")
    assert (mirrored.x_m + before.x_m - 10).abs().max() < 0.1
    assert ((mirrored.body_deg + before.body_deg) % 360 - 180).abs().max() < 2
    assert (before.group_id.isna() == mirrored.group_id.isna()).mean() > 0.95
    assert mirrored.timestamp[0] == datetime(2030, 5, 17, 9, tzinfo=UTC)

    for out, settings, message in [
        (tmp_path / "same", Settings(), "already holds a run"),
        (in_thirds.path / "people" / "new", Settings(), "part of the run"),
        (in_thirds.path / "new", Settings(), "inside"),
        (tmp_path / "new", Settings().replace(tracking={"lag_s": 1}), "needs the pictures"),
    ]:
        with pytest.raises(ValueError, match=message):
            regroup_run(in_thirds.path, out, settings)


def test_a_regrouping_that_fails_leaves_its_folder_free(in_thirds, tmp_path):
    def interrupt(count):
        raise KeyboardInterrupt

    (tmp_path / "empty").mkdir()
    for out in tmp_path / "new", tmp_path / "empty":
        with pytest.raises(KeyboardInterrupt):
            regroup_run(in_thirds.path, out, Settings(), on_frames=interrupt)
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty"]
