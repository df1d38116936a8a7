from dataclasses import replace

import numpy as np
import pytest

from analytics.pipeline.camera import CUE_COLUMNS, describe_locator
from analytics.pipeline.relocation import Relocation, SameFloor
from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp
from analytics.store.schema import BOX_COLUMNS
from tests.trackers.floor_people import SIZE, View, make_tracks
from trackers.camera import CameraSettings, FloorLocator

VIEW = View(70, 25, 3.0)
SETTINGS = CameraSettings(field_of_view_deg=70, height_m=3, tilt_deg=25)
TOP = np.array([(0.4, 5.0), (1.6, 5.0), (1.6, 5.9), (0.4, 5.9)])
BLANK = np.zeros((54, 96, 3), np.uint8)


def project(outline, height_m=0.74):
    return VIEW.project(np.column_stack([outline, np.full(len(outline), height_m)]))


def find_box(outline, score=0.9, with_legs=False):
    pixels = np.vstack([project(outline), project(outline, 0 if with_legs else 0.74)])
    return [*pixels.min(0), *np.ptp(pixels, axis=0), score]


def watch(boxes_at, seconds=12, **changes):
    locator = FloorLocator(SETTINGS.model_copy(update=changes), SIZE, hold=True)
    for time_s in range(seconds):
        locator.look(time_s, BLANK, np.zeros((0, 4)), np.reshape(boxes_at(time_s), (-1, 5)))
    return locator, [locator.push(make_tracks(time_s, []))[0] for time_s in range(seconds)]


def bound(outline):
    return np.array([np.min(outline, axis=0), np.max(outline, axis=0)])


@pytest.mark.parametrize("with_legs", [False, True])
def test_a_table_is_put_on_the_floor_whether_or_not_its_box_has_the_legs(with_legs):
    locator, located = watch(lambda _: find_box(TOP, with_legs=with_legs))
    (table,) = locator.tables
    assert bound(table.outline) == pytest.approx(bound(TOP), abs=0.2)
    assert located[0].tables[0].tolist() == [list(corner) for corner in table.outline]
    assert all(at.tables is None for at in located[1:])


def test_fleeting_doubtful_and_repeated_boxes_are_no_tables_but_a_crowded_one_is():
    def boxes_at(time_s):
        half = find_box((TOP + TOP[0]) / 2, 0.6)
        crowded = [find_box(TOP)] if time_s % 4 else []
        fleeting = [find_box(TOP - (3, 0))] if time_s == 5 else []
        return [*crowded, half, *fleeting, find_box(TOP + np.array([0, 3]), 0.3)]

    (table,) = watch(boxes_at)[0].tables
    assert bound(table.outline) == pytest.approx(bound(TOP), abs=0.2)


def test_a_box_that_spans_a_row_of_tables_is_none():
    assert watch(lambda _: find_box(TOP * (3, 1) - (3, 0)))[0].tables == []


def test_declared_tables_replace_those_found_under_them():
    longer, other = TOP * (1.5, 1), TOP - (3, 0)
    found = [find_box(TOP), find_box(other)]
    for declared in {"tables": longer.tolist()}, {"table_tops": project(longer).tolist()}:
        changes = {key: {"long": outline} for key, outline in declared.items()}
        mine, rest = watch(lambda _: found, 2, **changes)[0].tables
        assert (mine.name, rest.name) == ("long", None)
        assert np.array(mine.outline) == pytest.approx(longer, abs=0.01)
        assert watch(lambda _: found, 2, find_tables=False, **changes)[0].tables == [mine]


def test_stored_rows_get_their_tables_back_on_the_old_floor_and_on_a_new_one():
    info = SourceInfo(
        name="cafe", picture_size=SIZE, **describe_locator(watch(lambda _: find_box(TOP))[0])
    )
    names = *BOX_COLUMNS, *CUE_COLUMNS, "x_m", "y_m", "position_error_m", "confidence"
    people = dict.fromkeys([*names, "body_view_deg", "head_view_deg"], np.zeros(0))
    people |= dict.fromkeys(["observed", "lifeless"], np.zeros(0, bool))
    frame = FrameResult(Stamp(0, 0.0), people | {"person_id": np.zeros(0, int)}, calibration_id=1)
    shifted = CameraSettings(
        ground_points=(VIEW.ground_points(6) + np.array([0, 0, 10, 0])).tolist()
    )
    for floor, top in (
        (SameFloor(SETTINGS, info), TOP),
        (Relocation(shifted, info), np.add(TOP, (10, 0))),
    ):
        first, second = floor.place_all([frame, replace(frame, stamp=Stamp(1, 1.0))])
        assert bound(first.tables[0]) == pytest.approx(bound(top), abs=0.2)
        assert second.tables is None and len(floor.describe()["tables"]) == 1
