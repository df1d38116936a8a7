import json
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import pytest

from analytics.store.info import SourceInfo
from analytics.store.journal import Journal
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.schema import SCHEMAS
from analytics.store.writer import SourceWriter
from fformation.people import Group
from trackers.boxes import Detections


def make_rows(*frames, source="hall", id_offset=0):
    results = [
        FrameResult(
            Stamp(frame, frame / 25, datetime(2026, 1, 1, tzinfo=UTC)),
            {
                "person_id": np.array([1, 2, 3]),
                "x_m": np.array([0.0, 1.0, np.nan]),
                "body_deg": np.array([359.9999999, -90, np.nan]),
                "confidence": np.array([0.9, 0.8, 0.7]),
            },
            [Group(1, "formation", (1, 2), (0.5, 0.0), 0.9)],
            Detections(np.array([[1.0, 2, 3, 4]]), np.array([0.5])),
        )
        for frame in frames
    ]
    return to_tables(source, results, id_offset)


def frames_of(run):
    return run.read("frames")["frame"].to_pylist()


@pytest.fixture
def run(tmp_path):
    return Run.create(tmp_path / "run")


@pytest.mark.parametrize("name", SCHEMAS)
def test_empty_tables_open_in_pandas_and_duckdb(run, name):
    assert list(pd.read_parquet(run.path / name)) == SCHEMAS[name].names
    assert duckdb.sql(f"SELECT count(*) FROM '{run.path}/{name}/**/*.parquet'").fetchall() == [(0,)]


def test_rows_get_nulls_wrapped_angles_and_offset_ids():
    tables = make_rows(7, id_offset=100)
    people = tables["people"].to_pydict()
    assert people["frame"] == [7, 7, 7]
    assert people["person_id"] == [101, 102, 103]
    assert people["group_id"] == [101, 101, None]
    assert people["x_m"] == [0, 1, None]
    assert people["body_deg"] == [0, 270, None]
    assert people["left"] == [None] * 3
    assert tables["groups"]["members"].to_pylist() == [[101, 102]]
    assert tables["detections"]["height"].to_pylist() == [4]


def test_committed_rows_are_read_once_before_and_after_sealing(run):
    with SourceWriter(run, SourceInfo(name="hall")) as writer:
        writer.commit(make_rows(0, 1), b"one")
        early = run.snapshot()["frames"]
        assert frames_of(run) == [0, 1]
        writer.seal()
        writer.commit(make_rows(2), b"two")
        assert frames_of(run) == [0, 1, 2]
        assert writer.read_state() == b"two"
    assert len(early.unsealed) + len(pd.concat(map(pd.read_parquet, early.files))) == 2
    assert pd.read_parquet(run.path / "frames").frame.tolist() == [0, 1, 2]


def test_an_interrupted_seal_neither_repeats_rows_nor_rewrites_parts(run, monkeypatch):
    def fail(_):
        raise OSError("disk full")

    with (
        monkeypatch.context() as patch,
        pytest.raises(OSError),
        SourceWriter(run, SourceInfo(name="hall")) as writer,
    ):
        writer.commit(make_rows(0, 1))
        patch.setattr(Journal, "end_seal", fail)
    assert frames_of(run) == [0, 1]
    parts = {path: path.stat().st_ino for path in run.path.rglob("*.parquet")}
    with SourceWriter(run, SourceInfo(name="hall")) as writer:
        writer.commit(make_rows(2))
    assert pd.read_parquet(run.path / "frames").frame.tolist() == [0, 1, 2]
    assert all(path.stat().st_ino == inode for path, inode in parts.items())


def test_a_second_writer_of_one_source_is_refused_by_name(run):
    with SourceWriter(run, SourceInfo(name="hall")) as first:
        with pytest.raises(ValueError, match="'hall'"), SourceWriter(run, SourceInfo(name="hall")):
            pass
        with SourceWriter(run, SourceInfo(name="door")) as other:
            assert other.info.id_offset > first.info.id_offset


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(ValueError, match="not a run"):
        Run.create(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_run_that_is_being_made_is_whole_or_not_there(tmp_path, monkeypatch):
    def look_and_die(path, rows):
        with pytest.raises(ValueError, match="is not a run"):
            Run.open(tmp_path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("analytics.store.run.write_part", look_and_die)
        Run.create(tmp_path)
    assert not len(Run.create(tmp_path).read("people"))
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("damaged", [slice(4, 200), slice(-200, -8), slice(-8, None)])
def test_a_damaged_part_is_named(run, damaged):
    with SourceWriter(run, SourceInfo(name="hall")) as writer:
        writer.commit(make_rows(0, 1))
    part = writer.list_parts()[1]["people"]
    content = bytearray(part.read_bytes())
    content[damaged] = b"\xff" * len(content[damaged])
    part.write_bytes(content)
    with pytest.raises(ValueError, match=f"{part.name} is damaged"):
        run.read("people")


def test_a_newer_format_is_refused(run):
    (run.path / "run.json").write_text(json.dumps({"fformation_format": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        Run.open(run.path)
