"""Other programs that tests need."""

import os
import shutil

import pytest


def require(program):
    """Its path. Without it a test is skipped, but not in CI."""
    if (path := shutil.which(program)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path
