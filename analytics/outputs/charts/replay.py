"""Positions at evenly spaced moments, few enough for a page to hold."""

import base64
import math
from dataclasses import dataclass

import numpy as np

from analytics.queries import Study
from analytics.queries.episodes import select_grouped
from analytics.queries.ticks import select_near, ticks
from analytics.queries.tracks import persons

MOST_ROWS = 400_000  # about 10 MB of a page
SHORTEST_STEP_S = 0.2  # the page moves people smoothly in between
_UNKNOWN_ANGLE = 255  # angles are stored in steps of two degrees


@dataclass(frozen=True)
class Replay:
    step_s: float
    times: np.ndarray  # of the sampled frames
    durations_s: np.ndarray  # for which each of them stands
    rows: dict[str, np.ndarray]  # one for each person in each of those frames
    names: list[str]

    def pack(self) -> dict:
        """As JSON, with the columns as little-endian bytes in base 64."""
        rows = self.rows
        counts = np.bincount(rows["moment"], minlength=len(self.times))
        # Single precision is exact enough only near the origin.
        origin = [float(np.median(rows[name])) if counts.any() else 0.0 for name in ("x_m", "y_m")]
        columns = {
            "times": self.times.astype("<f8"),
            "counts": counts.astype("<u2"),
            "who": rows["who"].astype("<u4"),
            "group": rows["group"].astype("<i4"),
            "seated": rows["seated"].astype("u1"),
            "x": (rows["x_m"] - origin[0]).astype("<f4"),
            "y": (rows["y_m"] - origin[1]).astype("<f4"),
            "body": np.nan_to_num(rows["body_deg"] // 2, nan=_UNKNOWN_ANGLE).astype("u1"),
            "head": np.nan_to_num(rows["head_deg"] // 2, nan=_UNKNOWN_ANGLE).astype("u1"),
        }
        packed = {name: base64.b64encode(c.tobytes()).decode() for name, c in columns.items()}
        return {"step": self.step_s, "origin": origin, "names": self.names, **packed}


def sample_replay(study: Study, most_rows: int) -> Replay:
    """`group` is the episode, negative for a group that the filters leave out, and 0 for none."""
    source = study.sources[0]
    # A frame costs about as much as a person.
    load_s = study.fetch(f"SELECT sum((head_count + 1) * (end_s - start_s)) FROM {ticks(study)}")
    step_s = (load_s[0][0].as_py() or 0) / most_rows
    step_s = max(SHORTEST_STEP_S, math.ceil(step_s * 5) / 5)
    moments = study.store(
        "moments",
        f"""
        SELECT min(frame) AS frame, min(tick) AS tick, min(start_s) AS start_s, calibration_id,
               {source.src} AS src, sum(end_s - ticks.start_s) AS duration_s,
               row_number() OVER (ORDER BY min(frame)) - 1 AS moment
        FROM {ticks(study)} GROUP BY floor(start_s / {step_s} + 1e-6), stretch, calibration_id
        ORDER BY moment""",
    )
    sampled = f"(FROM {select_near(study, source, 'people')} JOIN {moments} USING (frame))"
    rows = study.fetch(f"""
        SELECT moment, who, coalesce(episode, -piece, 0) AS "group", x_m, y_m, body_deg, head_deg,
               coalesce(calibration_id, -1) AS floor, coalesce(posture = 'seated', false) AS seated
        FROM ({select_grouped(study, source, sampled)}) WHERE isfinite(x_m + y_m)
        ORDER BY moment, who""")
    columns = {name: rows[name].to_numpy() for name in rows.column_names}
    present, columns["who"] = np.unique(columns["who"], return_inverse=True)
    names = study.fetch(f"SELECT person FROM {persons(study)} ORDER BY who")[0].take(present)
    times = study.fetch(f"SELECT start_s, duration_s FROM {moments} ORDER BY moment")
    return Replay(step_s, times[0].to_numpy(), times[1].to_numpy(), columns, names.to_pylist())
