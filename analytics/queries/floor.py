"""Named floor areas, and the SQL that tests a position against them."""

import logging
from pathlib import Path

from analytics.errors import QueryError
from analytics.queries.sources import Source
from analytics.queries.study import Study

ZONES_PER_SCAN = 60  # that can be told apart by the bits of one integer

Polygon = list[tuple[float, float]]


def list_zones(study: Study, source: Source) -> dict[str, Polygon]:
    """Those of the config file given with the query, or else those that the run stored."""
    if study.filters.config is None:
        return source.info.zones
    from analytics.settings import load_settings  # slow to import, and seldom needed

    zones = load_settings(Path(study.filters.config)).camera.zones
    return {name: list(polygon) for name, polygon in zones.items()}


def list_zone_names(study: Study) -> list[str]:
    return list(dict.fromkeys(name for s in study.known_sources for name in list_zones(study, s)))


def find_zone_calibration(study: Study, source: Source) -> int | None:
    """The calibration whose floor coordinates the zones are drawn in."""
    if study.filters.calibration is not None:
        return study.filters.calibration
    ids = study.fetch(f"""
        SELECT calibration_id FROM {source.rows("frames")}
        WHERE calibration_id IS NOT NULL LIMIT 1""")[0].to_pylist()
    return ids[0] if ids else None


def warn_of_other_calibrations(study: Study) -> None:
    for source in study.sources:
        count = len(source.info.calibrations)
        if count > 1 and study.filters.calibration is None and list_zones(study, source):
            logging.getLogger(__name__).warning(
                f"The source {source.info.name!r} has {count} calibrations, each with its own "
                "floor coordinates. Zones cover only the first; --calibration chooses another."
            )


def mark_zones(study: Study, source: Source | None) -> str:
    """SQL on `x_m`, `y_m` and `calibration_id`: a bit for each chosen zone that holds the point."""
    bits = _list_zone_bits(study)
    zones = list_zones(study, source) if source and bits else {}
    marks = [
        f"if({is_inside(study, source, zones[name])}, {bit}, 0)"
        for name, bit in bits.items()
        if source and name in zones
    ]
    return "(" + " | ".join(["0::BIGINT", *marks]) + ")"


def is_marked(study: Study, marks: str) -> str:
    """An SQL condition on `mark_zones`: in any of the chosen zones, if some were chosen."""
    bits = set(_list_zone_bits(study).values())
    return f"({marks} & {sum(bits)} != 0)" if bits else "true"


def is_in_zones(study: Study, source: Source) -> str:
    return is_marked(study, mark_zones(study, source))


def refuse_unknown_zones(study: Study) -> None:
    known = list_zone_names(study)
    for name in study.filters.zone:
        if name not in known:
            raise QueryError(
                f"there is no zone {name!r}. The zones are: {', '.join(known) or 'none'}. "
                "Define more under [camera.zones] in a file given with --config."
            )


def _list_zone_bits(study: Study) -> dict[str, int]:
    refuse_unknown_zones(study)
    known = list_zone_names(study)
    return {name: 1 << known.index(name) % ZONES_PER_SCAN for name in study.filters.zone}


def is_inside(study: Study, source: Source, polygon: Polygon) -> str:
    """A ray from a point inside crosses an odd number of edges. Neighbours share no point."""
    crossings = ["0"]
    for edge in zip(polygon, [*polygon[1:], polygon[0]], strict=True):
        (x0, y0), (x1, y1) = sorted(edge, key=lambda corner: corner[1])
        if y0 < y1:
            slope = (x1 - x0) / (y1 - y0)
            crossings.append(
                f"(y_m >= {y0:.17e} AND y_m < {y1:.17e}"
                f" AND x_m < {x0:.17e} + (y_m - {y0:.17e}) * {slope:.17e})::INT"
            )
    calibration = find_zone_calibration(study, source)
    drawn_in = "true" if calibration is None else f"calibration_id = {calibration}"
    xs, ys = zip(*polygon, strict=True)
    near = " AND ".join(
        f"{name} BETWEEN {min(values):.17e} AND {max(values):.17e}"
        for name, values in (("x_m", xs), ("y_m", ys))
    )
    return f"if({near} AND {drawn_in}, ({' + '.join(crossings)}) % 2 = 1, false)"
