import os
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require(thing, what):
    """Skips without `thing`, except in CI, where nothing may be passed over."""
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return thing


def shared(path):
    found = ROOT.parent / "shared" / "data" / path
    return require(found.exists() and found, f"../shared/data/{path}")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value
