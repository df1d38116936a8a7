"""Named floor areas, and the SQL that tests a position against them."""

from pathlib import Path

from analytics.errors import QueryError
from analytics.queries.study import Study
from analytics.store.source_rows import SourceRows, quote

ZONES_PER_SCAN = 60  # that can be told apart by the bits of one integer

Polygon = list[tuple[float, float]]


def list_zones(study: Study, source: SourceRows) -> dict[str, Polygon]:
    """Those of the config file given with the query, or else those that the run stored."""
    if study.filters.config is None:
        return source.info.zones
    from analytics.queries.zone_files import read_zones  # slow to import, and seldom needed

    if source not in study.file_zones:
        calibration_id = find_zone_calibration(study, source)
        study.file_zones[source] = read_zones(
            Path(study.filters.config), source.info, calibration_id
        )
    return study.file_zones[source]


def list_floor_zones(study: Study, source: SourceRows, calibration_id: int | None) -> dict:
    """The zones, if they are drawn on this calibration's floor."""
    is_drawn_here = find_zone_calibration(study, source) in (calibration_id, None)
    return list_zones(study, source) if is_drawn_here else {}


def list_zone_names(study: Study) -> list[str]:
    return list(dict.fromkeys(name for s in study.known_sources for name in list_zones(study, s)))


def find_zone_calibration(study: Study, source: SourceRows) -> int | None:
    """The calibration whose floor coordinates the zones are drawn in."""
    if study.filters.calibration is not None:
        return study.filters.calibration
    fetch = study.fetch if source in study.sources else source.fetch
    ids = fetch(f"""
        SELECT calibration_id FROM {source.rows("frames")}
        WHERE calibration_id IS NOT NULL LIMIT 1""")[0].to_pylist()
    return ids[0] if ids else None


def name_zone(study: Study) -> str:
    """SQL on `src`, `x_m`, `y_m` and `calibration_id`: the first zone that holds the point."""
    cases = "".join(
        f"WHEN src = {source.src} AND {is_inside(study, source, polygon)} THEN {quote(name)} "
        for source in study.sources
        for name, polygon in list_zones(study, source).items()
    )
    return f"CASE WHEN false THEN '' {cases} END"


def mark_zones(study: Study, source: SourceRows | None) -> str:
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


def is_in_zones(study: Study, source: SourceRows) -> str:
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


def is_inside(study: Study, source: SourceRows, polygon: Polygon) -> str:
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
