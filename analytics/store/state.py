"""Saving the stages' state, and loading it without running anything that a run's file names."""

import dataclasses
import io
import pickle
from typing import Any

from pydantic import BaseModel

from analytics.errors import RunError

_PACKAGES = {"analytics", "fformation", "trackers"}
_PLAIN = {
    "collections": {"deque", "Counter", "OrderedDict"},
    "builtins": {"complex"},
    "datetime": {"datetime", "timedelta", "timezone"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
}


def dump_state(state: object) -> bytes:
    return pickle.dumps(state, protocol=5)


def load_state(stored: bytes) -> Any:
    try:
        return _DataOnly(io.BytesIO(stored)).load()
    except (pickle.UnpicklingError, AttributeError, EOFError, ImportError) as error:
        raise RunError(f"the run's saved state cannot be used ({error}).") from None


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name in _PLAIN.get(module, ()):
            return super().find_class(module, name)
        if module.split(".")[0] in _PACKAGES and "." not in name:
            found = super().find_class(module, name)
            is_ours = isinstance(found, type) and found.__module__ == module
            if is_ours and (
                dataclasses.is_dataclass(found) or issubclass(found, BaseModel | tuple)
            ):
                return found
        raise pickle.UnpicklingError(f"it names {module}.{name}")
