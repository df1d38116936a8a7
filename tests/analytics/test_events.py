from contextlib import closing

import numpy as np

from analytics.running.events.groups import Announced, GroupEvents
from analytics.running.events.outlets import Outlets
from analytics.settings.sources import EventSettings
from analytics.store.rows import FrameResult, Stamp
from analytics.store.run import Run
from fformation.people import Group


def tell(script, end=False):
    """`script` has group 7's members for each second."""
    events = GroupEvents("hall", 100, settle_s=2, state=Announced())
    results = [
        FrameResult(
            Stamp(second, float(second)),
            {"person_id": np.arange(5)},
            [Group(7, "formation", tuple(map(int, members)), (0, 1), 0.9)] if members else [],
        )
        for second, members in enumerate(script.split(","))
    ]
    return events.push(results) + (events.end_all() if end else [])


def test_each_lasting_change_is_told_once_with_when_it_began():
    events = tell(",12,12,12,123,123,123,23,23,23,,,,")
    assert [(e["event"], e["since_s"], e["time_s"], e["members"]) for e in events] == [
        ("group_formed", 1, 3, [101, 102]),
        ("group_joined", 4, 6, [101, 102, 103]),
        ("group_left", 7, 9, [102, 103]),
        ("group_ended", 10, 12, [102, 103]),
    ]
    assert [event.get("person_id") for event in events] == [None, 103, 101, None]
    assert {event["group_id"] for event in events} == {107}


def test_flickers_are_not_told():
    assert tell("12,12,,12,,") == []
    assert [e["event"] for e in tell("12,12,12,,12,123,12,12,12")] == ["group_formed"]


def test_an_outage_ends_what_was_told():
    assert [e["event"] for e in tell("12,12,12,123", end=True)] == ["group_formed", "group_ended"]
    assert tell("12,12", end=True) == []


def test_an_event_before_the_run_is_made_leaves_its_folder_free(tmp_path):
    with closing(Outlets(tmp_path, EventSettings())) as outlets:
        outlets.send({"event": "camera_down"})
        Run.create(tmp_path)
        outlets.send({"event": "camera_up"})
    assert (tmp_path / "events.jsonl").read_text() == '{"event": "camera_up"}\n'
