"""Starting Arrow cheaply."""

import sys
from importlib.abc import MetaPathFinder

import pyarrow as pa


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def put_off_pandas() -> None:
    """Arrow imports pandas with its first array, for 0.3 s and 30 MB, to see if that is a Series.

    Having once found none, it looks again only when `to_pandas` is called. This is for our own
    processes, before they start threads. A user's may well hand Arrow a Series.
    """
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
