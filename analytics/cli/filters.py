"""The options that every command which asks questions of a run shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from analytics.errors import SettingsError


def _option(name: str, kind: Any, flag: str, metavar: str | None, text: str) -> inspect.Parameter:
    option = typer.Option(*flag.split(), metavar=metavar, help=text)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_OPTIONS = [
    _option("source", list[str], "--source", "NAME", "Only this source. May be repeated."),
    _option(
        "start", str, "--from --start", "TIME", "An offset (90, 15m, 0:01:30) or 2030-05-17T09:00."
    ),
    _option("end", str, "--to --end", "TIME", "The end of the time range, likewise."),
    _option("tz", str, "--tz", "ZONE", "The time zone of clock times, such as Europe/Paris."),
    _option("hours", str, "--hours", "RANGES", "Only these hours of each day: 9-12,13:30-17."),
    _option("weekdays", str, "--weekdays", "DAYS", "Only these days: mon-fri or sat,sun."),
    _option("calibration", int, "--calibration", "ID", "Only frames under this calibration."),
    _option("person", list[str], "--person", "WHO", "A track id, name or role. May be repeated."),
    _option("zone", list[str], "--zone", "NAME", "Only in this floor area. May be repeated."),
    _option("posture", str, "--posture", "POSTURE", "Only people while seated, or standing."),
    _option("kind", str, "--kind", "KIND", "formation (the default), walking or all."),
    _option("size", str, "--size", "SIZES", "Only while a group has this size: 2, 3-5 or 4+."),
    _option("min_duration", str, "--min-duration", "TIME", "Drop shorter episodes and meetings."),
    _option("bridge", str, "--bridge", "TIME", "Join them over breaks up to this long."),
    _option(
        "names", Path, "--names", "FILE.csv", "person_id, and name or role. Unset: RUN/names.csv."
    ),
    _option("unnamed", bool, "--no-names", None, "Leave the run's own names out."),
    _option("config", Path, "--config", "FILE.toml", "Take the zones from this file."),
    _option(
        "sum_sources", bool, "--sum", None, "Add sources up, even if they see one group twice."
    ),
    _option("uncorrected", bool, "--no-corrections", None, "Leave the run's corrections out."),
]


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options to a command, which gets those that were given as its `filters`."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in _OPTIONS}
        given["corrections"] = False if given.pop("uncorrected") else None
        if given.pop("unnamed"):
            if given["names"]:
                raise SettingsError("give --names or --no-names, not both.")
            given["names"] = False
        command(**arguments, filters={k: v for k, v in given.items() if v is not None})

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "filters"]
    run.__signature__ = inspect.Signature([*own, *_OPTIONS])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in [*own, *_OPTIONS]}
    return run
