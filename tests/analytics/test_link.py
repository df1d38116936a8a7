"""`link` on coloured blocks that walk about, with tracks that break, swap and overlap."""

import csv

import numpy as np
import pytest

from analytics.media.video import VideoWriter
from analytics.outputs.export.tables import write_spreadsheet
from analytics.outputs.link import propose_links
from analytics.queries import Study, compute_people
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.schema import BOX_COLUMNS
from analytics.store.writer import SourceWriter

FPS, SIZE = 4, (240, 120)
CLOTHES = {"red": (200, 40, 40), "blue": (40, 60, 200), "green": (40, 170, 60), "grey": (99,) * 3}


def list_people(time_s):
    """Each track's id, who it really shows, and where."""
    red = 100 + np.clip(25 * (time_s - 20), -40, 40)  # they cross at 20 s
    blue = 200 - red
    found = (
        [(1, "red", red), (2, "blue", blue)]
        if time_s < 20
        else [(1, "blue", blue), (2, "red", red)]
    )
    if time_s >= 42:  # lost for a moment, with a second box on them as the new track begins
        found = [(3, "blue", blue), *found[time_s >= 44 :]]
    if time_s < 12 or time_s >= 36:  # leaves at the edge, and comes back
        found.append((4 if time_s < 12 else 5, "green", 2))
    return found + [(6, "grey", 218)] * (time_s >= 25)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rng, results = tmp_path_factory.mktemp("link"), np.random.default_rng(0), []
    video = folder / "hall.mp4"
    with VideoWriter(video, SIZE, FPS) as writer:
        for frame in range(56 * FPS):
            picture = np.full((*SIZE[::-1], 3), 220, np.uint8)
            ids, clothes, lefts = zip(*list_people(frame / FPS), strict=True)
            for name, left in zip(clothes, lefts, strict=True):
                picture[30:90, int(left) : int(left) + 20] = CLOTHES[name] + rng.normal(0, 6, 3)
            writer.write(picture, frame / FPS)
            boxes = np.array([(left, 30, 20, 60) for left in lefts], float)
            people = dict(zip(BOX_COLUMNS, boxes.T, strict=True)) | {
                "person_id": np.array(ids),
                "observed": np.ones(len(ids), bool),
                "x_m": boxes[:, 0] / 35,
                "y_m": np.zeros(len(ids)),
            }
            results.append(FrameResult(Stamp(frame, frame / FPS, None, str(video), frame), people))
    info = SourceInfo(name="hall", files=[str(video)], picture_size=SIZE, finished=True)
    with SourceWriter(Run.create(folder / "run"), info) as store:
        store.commit(to_tables("hall", results))
    return folder / "run"


def name_clothes(links, time_s):
    names = {}
    for person_id, clothes, _ in list_people(time_s):
        [names[clothes]] = [
            row["name"]
            for row in links.to_pylist()
            if row["person_id"] == person_id
            and (row["from_s"] or 0) <= time_s < (row["to_s"] or 99)
        ]
    return names


def test_a_swap_is_split_a_break_is_joined_and_nobody_is_in_two_places(run, tmp_path):
    links = propose_links(Study(run))
    early, late = name_clothes(links, 5), name_clothes(links, 50)
    assert (early["red"], early["blue"]) == (late["red"], late["blue"])
    assert name_clothes(links, 26)["red"] == early["red"]
    assert len({*early.values(), *late.values()}) == 5
    write_spreadsheet(tmp_path / "names.csv", links)
    people = (
        compute_people(Study(run, names=tmp_path / "names.csv")).to_pandas().set_index("person")
    )
    assert people.seen_s[early["blue"]] == pytest.approx(56, abs=1)
    assert people.seen_s["extra 1"] == pytest.approx(2, abs=1)


@pytest.mark.parametrize("options", [{"returns": True}, {"people": 4}])
def test_someone_who_comes_back_is_linked_when_that_is_expected(run, options):
    links = propose_links(Study(run), **options)
    early, late = name_clothes(links, 5), name_clothes(links, 50)
    assert early.items() <= late.items() and len(set(late.values())) == 4


def test_too_few_people_are_refused(run):
    with pytest.raises(ValueError, match="higher --people"):
        propose_links(Study(run), people=2)


def test_the_command_names_every_track_and_never_writes_over_a_users_names(cli, run, tmp_path):
    out = tmp_path / "names.csv"
    out.write_text("person_id,name\n1,person 9\n")
    cli("link", run, "--out", out)
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert {row["person_id"] for row in rows} == set("123456")
    out.write_text("person_id,name\n1,Ana\n")
    assert "another --out" in cli("link", run, "--out", out, ok=False).stderr
    assert "Ana" in out.read_text()
