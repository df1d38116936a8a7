"""The stages' state as plain, versioned data: MessagePack that names no class.

The dataclass that it is read into says what each value must be, so classes may move or be renamed.
"""

from collections import deque
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import numpy as np
from pydantic import BaseModel

# Raise it when a field of any state is added, dropped or changes its meaning. A state of another
# version is not read: the run carries on from its rows (running/recovery.py).
STATE_VERSION = 4

T = TypeVar("T")


def dump_state(state: object) -> bytes:
    return msgspec.msgpack.encode((STATE_VERSION, state), enc_hook=_to_plain)


def load_state(stored: bytes, kind: type[T]) -> T | None:
    """None if it is damaged or of another version."""
    try:
        version, state = msgspec.msgpack.decode(stored, type=tuple[int, msgspec.Raw])
        if version != STATE_VERSION:
            return None
        return msgspec.msgpack.decode(state, type=kind, dec_hook=_from_plain)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _to_plain(value: object) -> object:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, deque):
        return list(value)
    if isinstance(value, BaseModel):
        return value.model_dump()
    raise TypeError(f"a state may not hold a {type(value).__name__}")


def _from_plain(kind: Any, value: Any) -> object:
    if kind is np.ndarray:
        dtype, shape, data = value
        return np.frombuffer(data, dtype).reshape(shape).copy()
    if get_origin(kind) is deque:
        [item] = get_args(kind)
        return deque(msgspec.convert(value, list[item], dec_hook=_from_plain))  # type: ignore[valid-type]
    return kind.model_validate(value)
