"""Files that a recorder is still writing, closes, or deletes, between one run and the next."""

import hashlib
import shutil

import av
import numpy as np
import pytest

from analytics.media.video import VideoFile
from analytics.running import run_video
from analytics.sources.identity import compute_fingerprint, is_as_analysed
from analytics.store.info import SourceInfo
from analytics.study import Study
from benchmarks.servers import film
from tests.analytics.footage import Nobody

ROOM = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)


def list_pictures(count, first=0):
    return [np.roll(ROOM, index, axis=1) for index in range(first, first + count)]


def analyse(video, out, **options):
    run = run_video(video, out, detector=Nobody(), threads=1, **options)
    return run, run.read("frames").to_pandas()


def record(path, pictures):
    """Gives the file as it was after each packet."""
    states = []
    options = {"flush_packets": "1"} | (
        {"cluster_size_limit": "0"} if path.suffix == ".mkv" else {}
    )
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", 10, {"g": "10"}, width=128, height=96)
        frames = [av.VideoFrame.from_ndarray(picture, format="rgb24") for picture in pictures]
        for packet in [packet for frame in [*frames, None] for packet in stream.encode(frame)]:
            container.mux(packet)
            states.append(path.read_bytes())
    return states


@pytest.mark.parametrize("suffix", ["mkv", "avi", "flv", "ts"])
@pytest.mark.parametrize("packets", [13, 14, 15])
def test_a_file_analysed_while_half_written_carries_on(tmp_path, suffix, packets):
    path = tmp_path / f"a.{suffix}"
    half = record(path, list_pictures(30))[packets]
    whole = path.read_bytes()
    path.write_bytes(half)
    run, frames = analyse(path, tmp_path / "run")
    assert 5 < len(frames) < 20
    path.write_bytes(whole)
    [info] = run.sources()
    assert is_as_analysed(path, info.files[0], info)
    _, frames = analyse(path, tmp_path / "run")
    assert frames.file_frame.tolist() == list(range(30))
    assert frames.time_s.tolist() == pytest.approx(np.arange(30) / 10)
    assert not frames.after_gap.any()


def test_every_answer_says_that_a_file_ended_early_until_it_is_whole(tmp_path):
    path, out = film(tmp_path / "a.mkv", list_pictures(40), 10), tmp_path / "run"
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4])
    for _ in range(2):
        analyse(path, out)
        [note] = Study(out).notes()
        assert "Footage of 'a' is missing" in note and "a.mkv ended early, after" in note
        path.write_bytes(path.read_bytes() + whole[path.stat().st_size :][:1])
    path.write_bytes(whole)
    run, frames = analyse(path, out)
    assert len(frames) == 40 and Study(out).notes() == []
    assert not any("ended early" in note for note in run.sources()[0].notes)


@pytest.mark.parametrize(("last", "is_gap"), [("part3.mp4", False), ("part10.mp4", True)])
def test_a_source_carries_on_when_its_earlier_files_are_deleted(tmp_path, last, is_gap):
    (folder := tmp_path / "hall").mkdir()
    parts = [film(folder / f"part{n}.mp4", list_pictures(5, 5 * n), 10) for n in (1, 2)]
    analyse(folder, tmp_path / "run")
    for part in parts:
        part.unlink()
    film(folder / last, list_pictures(5, 15), 10)
    run, frames = analyse(folder, tmp_path / "run")
    assert len(run.sources()) == 1
    assert frames.frame.tolist() == list(range(15))
    assert frames.frame[frames.after_gap].tolist() == [10] * is_gap


def test_a_fingerprint_of_the_first_format_still_knows_its_file(tmp_path):
    path = film(tmp_path / "a.mp4", list_pictures(20), 10)
    run, _ = analyse(path, tmp_path / "run", duration_s=1)
    old = hashlib.sha256(path.read_bytes()[: 2**16]).hexdigest()[:16]
    run.save_info(info := run.sources()[0].model_copy(update={"fingerprints": [old]}))
    moved = path.rename(tmp_path / "b.mp4")
    assert is_as_analysed(moved, str(path), info)
    assert not is_as_analysed(film(tmp_path / "c.mp4", list_pictures(20, 1), 10), str(path), info)
    run, frames = analyse(moved, tmp_path / "run")
    assert [info.name for info in run.sources()] == ["a"]
    assert frames.frame.tolist() == list(range(20))


def test_a_replaced_cut_or_edited_file_is_not_the_one_analysed(tmp_path):
    noise = np.random.default_rng(1).integers(0, 255, (160, 96, 128, 3), np.uint8)
    path, other = film(tmp_path / "a.mkv", noise, 10), tmp_path / "b.mkv"
    fingerprint = compute_fingerprint(path, VideoFile(path).probe().opening)
    info = SourceInfo(name="a", files=["a"], fingerprints=[fingerprint])
    assert not is_as_analysed(other, "a", info)
    assert is_as_analysed(shutil.copy(path, other), "a", info)
    for pictures in noise[1:], noise[:100], [*noise[:100], *noise[110:], *noise[:10]]:
        assert not is_as_analysed(film(other, pictures, 10), "a", info)
    other.write_text("no video")
    assert not is_as_analysed(other, "a", info)
