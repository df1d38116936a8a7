"""The arguments that `run` and `stream` share."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from analytics.importers.ground_points import read_ground_points
from analytics.settings import Settings, load_settings

StrPath = str | os.PathLike[str]
# A TOML file, the same tables as a dictionary, or settings that are already made.
Config = StrPath | Mapping[str, Mapping[str, Any]] | Settings | None


def read_config(config: Config) -> Settings:
    if isinstance(config, Settings):
        return config
    if isinstance(config, Mapping):
        return Settings().replace(**config)
    return load_settings(None if config is None else Path(config))


def with_ground_points(file: StrPath | None) -> Callable[[Settings], Settings]:
    camera = {} if file is None else {"ground_points": read_ground_points(Path(file))}
    return lambda settings: settings.replace(camera=camera)
