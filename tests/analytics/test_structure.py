"""Rules of the code that no linter holds."""

import ast
import dataclasses
import hashlib
import typing
from collections import Counter
from pathlib import Path

from analytics.running.boxes import BoxState
from analytics.running.floor_recorder import FloorCheckpoint
from analytics.running.recorder import Checkpoint
from analytics.store.state import STATE_VERSION

ROOT = Path(__file__).parents[2]


def test_no_class_name_is_used_twice():
    names = Counter(
        node.name.lstrip("_")
        for package in ("analytics", "fformation", "trackers")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    # The Study that users get extends the one that the questions take, and the docs show both.
    assert [name for name, count in names.items() if count > 1] == ["Study"]


def list_fields(kind, path=""):
    """The way to every value of a state, which is all that its stored form depends on."""
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        for name, inner in typing.get_type_hints(kind).items():
            yield from list_fields(inner, f"{path}.{name}")
    else:
        yield path
        for inner in typing.get_args(kind):
            yield from list_fields(inner, path)


def test_a_state_whose_fields_change_gets_a_new_version():
    fields = sorted(
        {path for kind in (Checkpoint, BoxState, FloorCheckpoint) for path in list_fields(kind)}
    )
    assert ".pipeline.camera.tracker.tracks.id" in fields
    digest = hashlib.sha256(" ".join(fields).encode()).hexdigest()[:12]
    assert (STATE_VERSION, digest) == (4, "7d17d8adaad4"), "raise STATE_VERSION, and note both here"
