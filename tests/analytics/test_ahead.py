import os

import pytest

from analytics.errors import RunError
from analytics.running.ahead import run_ahead


def fail():
    yield os.getpid()
    raise OSError("a part is gone")


def die():
    yield os.getpid()
    os._exit(1)


@pytest.mark.parametrize(
    ("generate", "kind", "words"), [(fail, OSError, "a part is gone"), (die, RunError, "died")]
)
def test_a_workers_failure_comes_after_its_items(generate, kind, words):
    items = run_ahead(generate)
    assert next(items) != os.getpid()
    with pytest.raises(kind, match=words):
        next(items)
