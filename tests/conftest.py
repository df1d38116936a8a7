import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parents[1]
SHOW_DEPRECATIONS = "-W", "default::DeprecationWarning"
OUR_DEPRECATION = re.compile(
    re.escape(str(REPOSITORY)) + r"[/\\]\w\S*:\d+: (Deprecation|Future)Warning"
)


@pytest.fixture(scope="session")
def data():
    """The folder of real research data (docs/data.md). Its tests may be skipped, but not in CI."""
    folder = Path(os.environ.get("FFORMATION_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no research data in {folder}")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs `fformation` as a user would. `ok=False` expects one clear failure."""

    def run(*arguments, ok=True, env=None):
        done = subprocess.run(
            [sys.executable, *SHOW_DEPRECATIONS, "-m", "analytics", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            cwd=REPOSITORY,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not OUR_DEPRECATION.search(done.stderr), done.stderr
        assert (done.returncode == 0) == ok, done.stderr
        return done

    return run
