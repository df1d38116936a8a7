from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from analytics.annotations import Correction, Corrections
from analytics.cli.commands.render import app
from analytics.media.video import VideoFile, VideoWriter, read_video
from analytics.outputs.render import frames, recording
from analytics.outputs.render.colours import ALONE, GROUP_COLOURS, Palette, measure_differences
from analytics.outputs.render.marks import Marks, PersonMark, fit_ring
from analytics.outputs.render.plan import FloorPlan
from analytics.outputs.thumbnails import write_thumbnails
from analytics.queries import Study
from analytics.sources.identity import compute_fingerprint
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from fformation.people import Group
from tests.analytics.scripted import write_names
from trackers.boxes import Detections
from trackers.camera import Calibration
from trackers.camera.lens import Lens
from trackers.camera.model import Camera

SIZE, ZOOM = (384, 288), 2
CAMERA = Camera.from_mounting(Lens.from_field_of_view(SIZE, 60), height_m=4, tilt_deg=30)
CALIBRATION = Calibration(id=1, method="mounting", summary="", distance_error=None, camera=CAMERA)
PLACES = np.array([(-1.0, 6.0), (1.0, 6.0)])
UNTRACKED = np.array([[20.0, 30, 30, 80]])
TIMES = [0, 0.1, 0.2, 0.7, 0.8]


def see(x, y, z=0.0):
    return CAMERA.to_pixels(np.array([x, y, z]))


def make_result(index, time_s, file, *, group_id=7, located=True, **stamp):
    tops, feet = (np.array([see(x, y, z) for x, y in PLACES]) for z in (1.7, 0))
    people = {
        "person_id": np.array([1, 2]),
        "left": feet[:, 0] - 16,
        "top": tops[:, 1],
        "width": np.full(2, 32.0),
        "height": feet[:, 1] - tops[:, 1],
        "x_m": PLACES[:, 0] if located else np.full(2, np.nan),
        "y_m": PLACES[:, 1] if located else np.full(2, np.nan),
        "body_deg": np.array([0.0, 180]),
        "head_deg": np.array([0.0, 180]),
    }
    groups = [Group(group_id, "formation", (1, 2), (0, 6), 1)] if group_id and located else []
    found = Detections(UNTRACKED, np.array([0.2])) if index % 3 == 0 else None
    stamp = {"file": file and str(file), "file_frame": index} | stamp
    return FrameResult(Stamp(index, time_s, **stamp), people, groups, found, 1 if located else None)


def film(path, times, size=SIZE, level=128):
    """Fine stripes, which only blurring removes."""
    picture = np.full((size[1], size[0], 3), level - 20, np.uint8)
    picture[:, np.arange(size[0]) % 4 < 2] = level + 20
    with VideoWriter(path, size, 10, crf=10) as writer:
        for time_s in times:
            writer.write(picture, time_s)
    return path


def store(folder, results, files=(), name="hall", size=SIZE):
    info = SourceInfo(
        name=name,
        finished=True,
        files=list(map(str, files)),
        picture_size=size if files else None,
        calibrations=[CALIBRATION.model_dump()] if files else [],
    )
    with SourceWriter(Run.create(folder), info) as writer:
        writer.commit(to_tables(name, results, writer.info.id_offset))
    return folder


def record(tmp_path, times=TIMES, size=SIZE, **options):
    video = film(tmp_path / "hall.mp4", times, size)
    results = [make_result(index, time_s, video, **options) for index, time_s in enumerate(times)]
    return store(tmp_path / "run[1]", results, [video], size=size)


def render(*arguments):
    """The frames of each file that the command names."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return [list(read_video(Path(line))) for line in done.stdout.splitlines()]


def colour_at(frame, pixel):
    u, v = np.rint(np.multiply(pixel, ZOOM)).astype(int)
    return frame.to_rgb()[v - 1 : v + 2, u - 1 : u + 2].mean((0, 1))


def is_tinted(colour):
    return colour[2] - colour[0] > 40


def test_the_video_suits_browsers_and_keeps_uneven_timing(tmp_path, cli):
    run = record(tmp_path)
    out = tmp_path / "run[1]-annotated.mp4"
    assert cli("render", run).stdout.strip() == str(out)
    with av.open(out) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")
    assert [frame.time_s for frame in read_video(out)] == pytest.approx(TIMES)


def test_the_ring_lies_between_people_and_arrows_point_where_they_face(tmp_path):
    ((frame, *_),) = render(record(tmp_path))
    assert is_tinted(colour_at(frame, see(0, 6.4)))
    assert not is_tinted(colour_at(frame, see(0, 7.2)))
    assert colour_at(frame, see(-0.68, 6)) == pytest.approx(GROUP_COLOURS[0], abs=40)
    assert not is_tinted(colour_at(frame, see(-1.42, 6)))
    ahead, behind = (np.rint(see(x, 6, 1.58) * ZOOM).astype(int) for x in (-0.62, -1.38))
    assert frame.to_rgb()[ahead[1] - 5 : ahead[1] + 5, ahead[0]].max() > 200
    assert frame.to_rgb()[behind[1] - 5 : behind[1] + 5, behind[0]].max() < 170


def test_rings_and_arrows_follow_a_hand_held_picture(tmp_path):
    video, (a, b) = film(tmp_path / "hall.mp4", [0]), (1.1 + 0.05j, -15 + 30j)
    drifted = replace(make_result(0, 0, video), drift=np.array([a, b]).view(float))
    [[frame]] = render(store(tmp_path / "run", [drifted], [video]))

    def see_now(x, y):
        pixel = (complex(*see(x, y)) - b) / a
        return pixel.real, pixel.imag

    assert is_tinted(colour_at(frame, see_now(0, 6))) and not is_tinted(colour_at(frame, see(0, 6)))
    assert colour_at(frame, see_now(-0.68, 6)) == pytest.approx(GROUP_COLOURS[0], abs=40)


def test_a_poster_is_not_drawn(tmp_path):
    result = make_result(0, 0, None, group_id=None)
    result.people["lifeless"] = np.array([True, False])
    assert list_labels(Study(store(tmp_path, [result]))) == [["2"]]


def list_labels(study):
    marks = [Marks.from_rows(shown.people, 0, Palette()) for shown in frames.read_frames(study)]
    return [[p.label + "*" * (p.colour != ALONE) for p in each.people] for each in marks]


def test_names_corrections_and_filters_decide_what_is_drawn(tmp_path):
    run = store(tmp_path / "run", [make_result(t, t, None) for t in range(4)])
    Corrections(run).add(Correction("drop_track", [2], from_s=3))
    names = write_names(tmp_path / "n.csv", {1: "Zoë,1,"}, "person_id,name,from_s,to_s")
    study = Study(run, names=names)
    assert list_labels(study) == [["1*", "2*"], ["Zoë*", "2*"], ["Zoë*", "2*"], ["Zoë"]]
    assert list_labels(study.narrow(size=3, person=2, start=2)) == [["2"], []]
    assert list_labels(study.narrow(corrections=False, start=3)) == [["Zoë*", "2*"]]


def test_people_without_metres_still_get_boxes(tmp_path):
    ((frame, *_),) = render(record(tmp_path, located=False))
    u, v = np.rint((see(-1, 6) - (16, 0)) * ZOOM).astype(int)
    assert frame.to_rgb()[v - 60 : v - 20, u].mean() > 170
    assert not is_tinted(colour_at(frame, see(0, 6.4)))


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_plan_lies_as_the_picture_does_whatever_the_floors_axes(mirror):
    to_floor = np.array([[0.6, 0.8, 0], [-0.8 * mirror, 0.6 * mirror, 0], [0, 0, 1]]).T
    axes = (CAMERA.axes @ to_floor).tolist()
    camera = Camera(lens=CAMERA.lens, position=CAMERA.position, axes=axes)
    points = camera.to_floor(np.array([(100, 200), (300, 200), (100, 80)]))
    plan = FloorPlan((520, 576), points, camera, {})
    left, right, far = plan.to_pixels(points)
    assert left[0] < right[0]
    assert left[1] == pytest.approx(right[1])
    assert far[1] < left[1]


def test_the_plan_ignores_wild_positions_and_unknown_angles():
    crowd = np.random.default_rng(0).uniform(0, 8, (1000, 2))
    plan = FloorPlan((520, 576), np.r_[crowd, [(1e9, -1e9)]], None, {"张伟's <bar>": crowd[:3]})
    assert np.ptp(plan.to_pixels(crowd), axis=0).min() > 300
    people = [
        PersonMark("1", GROUP_COLOURS[0], np.full(4, np.nan), np.array(at), *[np.nan] * 4)
        for at in [(4, 4), (1e9, -1e9), (np.nan, np.nan)]
    ]
    assert (plan.draw(Marks(people, []), "") == GROUP_COLOURS[0]).all(-1)[:-60].sum() > 100


def test_groups_keep_their_colour_and_share_none_while_there_are_enough():
    palette = Palette()

    def assign(ids):
        return palette.assign({i: np.array([i % 7, 0.0]) for i in ids})

    first = assign([1])[1]
    for newcomer in range(2, 30):
        colours = assign([newcomer, 1, newcomer + 1])
        assert colours[1] == first
        assert len(set(colours.values())) == 3
    assert len(assign(range(100, 130))) == 30


def test_neighbours_in_a_full_cafe_differ_to_colour_blind_eyes_too():
    assert measure_differences([(230, 80, 60), (90, 150, 40)])[0, 1] < 25  # a red and a green
    tables = [np.array([x, y]) * 2.0 for x in range(5) for y in range(4)]
    colours = Palette().assign(dict(enumerate(tables)))
    differences = measure_differences([*colours.values(), ALONE])
    apart_m = np.linalg.norm(np.array(tables)[:, None] - tables, axis=-1)
    assert differences[:-1, :-1][(apart_m > 0) & (apart_m < 3)].min() > 25
    assert differences[-1, :-1].min() > 25


@pytest.mark.parametrize(
    "members", [[(0, 0), (0.6, 0)], [(x, y) for x in range(4) for y in (0, 1)], [(2, 2), (2, 2)]]
)
def test_a_ring_stays_among_its_members(members):
    ring = fit_ring(np.array(members, float))
    assert (ring >= np.min(members, 0) - 0.26).all()
    assert (ring <= np.max(members, 0) + 0.26).all()
    assert ring[:-1].mean(0) == pytest.approx(np.mean(members, 0))


@pytest.mark.parametrize(("size", "shown"), [((3840, 2160), (1280, 720)), ((90, 160), (324, 576))])
def test_huge_and_tiny_videos_are_scaled(tmp_path, size, shown):
    ((frame,),) = render(record(tmp_path, [0], size))
    assert frame.size == (shown[0] + 520, shown[1])


def test_blurring_covers_tracks_and_untracked_detections_between_keyframes(tmp_path):
    run = record(tmp_path)

    def measure_stripes(frame, pixel):
        u, v = np.rint(np.multiply(pixel, ZOOM)).astype(int)
        return frame.to_rgb()[v, u - 8 : u + 8, 1].std()

    (sharp,) = render(run)
    Corrections(run).add(Correction("drop_track", [1], from_s=0.7))  # who stays blurred
    (blurred,) = render(run, "--blur")
    for pixel in see(-1, 6, 1), (35, 70):
        assert all(measure_stripes(frame, pixel) > 8 for frame in sharp)
        assert all(measure_stripes(frame, pixel) < 3 for frame in blurred)
    assert measure_stripes(blurred[1], (300, 30)) > 8


def test_a_range_crosses_files_and_an_outage_is_cut_short(tmp_path):
    files = [film(tmp_path / f"{level}.mp4", [0, 0.1], level=level) for level in (60, 190)]
    results = [
        make_result(index, time_s, files[index // 2], file_frame=index % 2, after_gap=index == 2)
        for index, time_s in enumerate([0, 0.1, 3600, 3600.1])
    ]
    run = store(tmp_path / "run", results, files)
    (frames,) = render(run, "--from", "0.1", "--to", "1:00:00.05")
    assert [frame.time_s for frame in frames] == pytest.approx([0, 1])
    assert [frame.to_rgb()[:20, :200].mean() for frame in frames] == pytest.approx([60, 190], abs=5)


def test_each_episode_gets_a_clip_with_its_surroundings(tmp_path):
    times = range(12)
    video = film(tmp_path / "hall.mp4", times)
    group_ids = [None, None, None, 7, 7, None, None, 9, 9, 9, 9, None]
    results = [make_result(t, t, video, group_id=group_ids[t]) for t in times]
    run = store(tmp_path / "run", results, [video])
    first, second = render(run, "--episodes")
    assert [is_tinted(colour_at(frame, see(0, 6.4))) for frame in first] == [0, 0, 1, 1, 0, 0]
    assert len(second) == 7
    names = sorted(path.name for path in (tmp_path / "run-episodes").iterdir())
    assert names == ["group-7-at-3.0s.mp4", "group-9-at-7.0s.mp4"]
    assert len(render(run, "--episodes", "--min-duration", "3", "--plan-only")) == 1
    assert render(run, "--episodes", "--min-duration", "1h") == []


def test_positions_without_pictures_or_times_get_the_plan_alone(tmp_path):
    run = store(tmp_path / "run", [make_result(index, None, None) for index in (3, 40, 41)])
    (frames,) = render(run)
    assert [frame.time_s for frame in frames] == [0, 0.5, 1]
    picture = frames[0].to_rgb().astype(int)[:-60]
    assert (abs(picture - GROUP_COLOURS[0]).max(-1) < 30).sum() > 1000


def test_a_moved_recording_is_asked_for_and_checked(tmp_path):
    run, out = record(tmp_path), tmp_path / "out" / "seen.mp4"
    (tmp_path / "moved").mkdir()
    moved = (tmp_path / "hall.mp4").rename(tmp_path / "moved" / "hall.mp4")
    with pytest.raises(OSError, match="--video"):
        render(run, "--out", out)
    with pytest.raises(ValueError, match="ends before frame 2"):
        render(run, "--out", out, "--video", film(tmp_path / "short.mp4", [0, 0.1]))
    with pytest.raises(ValueError, match="was 384x288"):
        render(run, "--out", out, "--video", film(tmp_path / "other.mp4", TIMES, (64, 64)))
    assert not list(out.parent.glob("*"))
    for options in ["--video", moved], ["--video", moved.parent], ["--plan-only"]:
        assert len(render(run, "--out", out, *options)[0]) == len(TIMES)


def test_bad_requests_name_the_cause_and_change_nothing(tmp_path):
    run, video = record(tmp_path), tmp_path / "hall.mp4"
    before = video.read_bytes(), sorted(tmp_path.iterdir())
    for options, cause in [
        (["--out", video], "the recording itself"),
        (["--out", video, "--plan-only"], "the recording itself"),
        (["--out", tmp_path / "seen.avi"], r"\.mp4"),
        (["--from", "5m"], "no frames in that time range"),
        (["--to", "soon"], "not a time"),
        (["--source", "yard"], "The sources are: hall"),
        (["--out", run / "people" / "x.mp4"], "part of the run itself"),
        (["--out", run / "sources" / ".." / "Frames" / "x.mp4"], "part of the run itself"),
    ]:
        with pytest.raises(ValueError, match=cause):
            render(run, *options)
    assert (video.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_one_of_several_sources_must_be_chosen(tmp_path):
    run = store(record(tmp_path), [make_result(0, 0, None)], name="yard")
    with pytest.raises(ValueError, match="hall, yard"):
        render(run)
    assert len(render(run, "--source", "yard")[0]) == 1


def test_frames_are_whole_across_batches_parts_and_the_journal(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "_BATCH_FRAMES", 3)
    run = Run.create(tmp_path / "run")
    with SourceWriter(run, SourceInfo(name="hall")) as writer:
        for first in 0, 7, 14:
            writer.seal()
            results = [make_result(t, t, None, group_id=t % 2) for t in range(first, first + 7)]
            writer.commit(to_tables("hall", results))
        read = list(frames.read_frames(Study(run.path, start=2, end=18), with_boxes=True))
    assert [moment.frame for moment in read] == list(range(2, 18))
    for moment in read:
        assert [person["frame"] for person in moment.people] == [moment.frame] * 2
        assert {person["group_id"] for person in moment.people} == {moment.frame % 2 or None}
        assert len(moment.boxes_to_blur) == 2 + (2 if moment.frame % 3 else 1)


def test_a_table_of_positions_is_no_video(tmp_path):
    table = tmp_path / "people.csv"
    table.write_text("person,x,y")
    run = store(tmp_path / "run", [make_result(t, t, table) for t in range(3)], [table], size=None)
    assert [frame.size for frame in render(run)[0]] == [(960, 720)] * 3
    with pytest.raises(ValueError, match="was not a recording"):
        render(run, "--video", table)


def test_a_replaced_recording_is_refused(tmp_path):
    run, video = Run(record(tmp_path)), tmp_path / "hall.mp4"
    fingerprint = compute_fingerprint(video, VideoFile(video).probe().opening)
    run.save_info(run.sources()[0].model_copy(update={"fingerprints": [fingerprint]}))
    assert render(run.path, "--blur", "--to", 0.1)
    film(video, TIMES, level=90)
    with pytest.raises(ValueError, match="not the recording that was analysed"):
        render(run.path, "--blur", "--out", tmp_path / "blurred.mp4")
    with pytest.raises(ValueError, match="not the recording that was analysed"):
        write_thumbnails(Study(run.path), tmp_path / "sheet")
    assert not list(tmp_path.glob("*blurred*"))


@pytest.mark.parametrize("stretch", [1, 2])
def test_a_far_frame_is_sought_unless_the_stored_times_do_not_fit(tmp_path, monkeypatch, stretch):
    times, video = np.cumsum([0] + [0.1, 0.25] * 20).tolist(), tmp_path / "hall.mp4"
    with VideoWriter(video, (32, 32), crf=5) as writer:
        for index, time_s in enumerate(times):
            writer.write(np.full((32, 32, 3), 5 * index, np.uint8), time_s)
    results = [make_result(i, 9 + stretch * t, video) for i, t in enumerate(times)]
    [source] = Study(store(tmp_path / "run", results, [video], size=(32, 32))).sources
    monkeypatch.setattr(recording, "_SEEK_BEYOND_FRAMES", 5)
    if stretch == 1:
        monkeypatch.setattr(recording, "read_video", lambda *_: (none for none in ()))
    with closing(recording.open_pictures(source.info, None, source)) as reader:
        for index in 9, 10, 30:
            assert reader.read(str(video), index).mean() == pytest.approx(5 * index, abs=2)
