"""Runs written from a script, so that every answer is known."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from analytics.store.info import SourceInfo
from analytics.store.rows import FrameResult, Stamp, to_tables
from analytics.store.run import Run
from analytics.store.writer import SourceWriter
from fformation.people import Group

LONGEST_FRAME_S = 0.1
POSTER = 99  # the id of a lifeless track
ZONES = {
    "bar": [(-2, -2), (2, -2), (2, 2), (-2, 2)],
    "O'Brien's": [(3, -2), (9, -2), (5, 4)],
}
ODD_NAMES = {1: "<script>alert(1)</script>", 2: "=1+1", 3: "O'Brien", 4: "张伟", 5: "张伟"}


@dataclass
class Gathering:
    """Members stand evenly around the centre, 0.5 m from it, and face it unless told otherwise."""

    id: int
    members: tuple
    start: float
    end: float
    centre: tuple = (0.0, 0.0)
    kind: str = "formation"
    body_deg: tuple | None = None
    looking_away: tuple = ()


# Nothing is observed from 40 to 50 s.
PARTY_PEOPLE = {1: (0, 80), 2: (0, 80), 3: (5, 70), 4: (10, 40), 5: (50, 80), 6: (70, 75)}
PARTY_GROUPS = [
    Gathering(1, (1, 2), 2, 10),
    Gathering(1, (1, 2, 3), 10, 14),
    Gathering(1, (1, 2, 3, 4), 14, 20),
    Gathering(1, (1, 2), 20, 30, looking_away=(2,)),  # a split
    Gathering(2, (3, 4), 20, 30, centre=(5.0, 0.0), body_deg=(180, 90)),
    Gathering(1, (1, 2, 3, 4), 30, 40),  # a merge
    Gathering(1, (1, 2), 50, 55, body_deg=(90, 100)),
    Gathering(3, (1, 2), 57, 60),
    Gathering(4, (3, 5), 60, 65, centre=(0.0, 9.0), kind="walking"),
]


def write_party(path, name="hall", **options):
    """Eighty seconds at a frame rate that keeps changing, with an outage."""
    steps = np.random.default_rng(0).uniform(0.02, LONGEST_FRAME_S, 2000)
    times = np.r_[0, np.cumsum(steps)]
    times = times[(times < 40) | ((times >= 50) & (times < 80))]
    options = {"started": datetime(2030, 5, 17, 9, tzinfo=UTC), "zones": ZONES, **options}
    return write_run(path, times, PARTY_PEOPLE, PARTY_GROUPS, name=name, outage_s=5, **options)


def write_run(
    path,
    times,
    people,
    groups,
    name="hall",
    started=None,
    outage_s=np.inf,
    timed=True,
    calibration_at=lambda time_s: 0,
    more_columns=lambda ids, time_s: {},
    **info,
):
    """Frame numbers have holes. A third of the rows is sealed early, and a third stays unsealed."""
    results = []
    for place, time_s in enumerate(map(float, times)):
        stamp = Stamp(
            frame=place + place // 7,
            time_s=time_s if timed else None,
            timestamp=started and started + timedelta(seconds=time_s),
            file=info.get("files", [None])[0],
            file_frame=place,
            after_gap=bool(place and time_s - times[place - 1] > outage_s),
        )
        results.append(_stage(stamp, time_s, people, groups, calibration_at(time_s)))
        results[-1].people.update(more_columns(results[-1].people["person_id"], time_s))
    info = SourceInfo(name=name, started=started, **{"finished": True, **info})
    writer = SourceWriter(Run.create(path), info)
    third = len(results) // 3
    for part in results[:third], results[third : 2 * third]:
        with writer:
            writer.commit(to_tables(name, part, writer.info.id_offset))
    writer.commit(to_tables(name, results[2 * third :], writer.info.id_offset))
    return path


def _stage(stamp, time_s, people, groups, calibration_id):
    poses = {
        person: (20.0 + 3 * person, 0.0, 0.0, 0.0)
        for person, (start, end) in people.items()
        if start <= time_s < end
    }
    present = [g for g in groups if g.start <= time_s < g.end and calibration_id is not None]
    for group in present:
        for place, person in enumerate(group.members):
            angle = 360 * place / len(group.members)
            x, y = group.centre + 0.5 * np.array(
                [np.cos(np.radians(angle)), np.sin(np.radians(angle))]
            )
            body = group.body_deg[place] if group.body_deg else angle + 180
            poses[person] = (x, y, body, angle if person in group.looking_away else angle + 180)
    x, y, body, head = np.array(list(poses.values())).reshape(-1, 4).T
    ids = np.array(list(poses), int)
    unknown = np.nan if calibration_id is None else 0
    columns = {"person_id": ids, "x_m": x + unknown, "y_m": y + unknown, "body_deg": body}
    columns |= {"head_deg": head, "left": 50.0 * ids, "top": 10 + 0 * x, "width": 40 + 0 * x}
    columns |= {"height": 100 + 0 * x, "confidence": 0.75 + 0 * x, "observed": ids == ids}
    columns["lifeless"] = ids == POSTER
    found = [Group(g.id, g.kind, g.members, g.centre, 0.9) for g in present]
    return FrameResult(stamp, columns, found, calibration_id=calibration_id)


def write_names(path, names, header="person_id,name"):
    lines = [header, *(f"{key},{name}" for key, name in names.items())]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
