"""Runs each test of `isolated_tests.py` in a network namespace of its own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, require
from tests.support.cluster import isolated

TESTS = Path(__file__).with_name("isolated_tests.py")


@pytest.mark.parametrize("name", re.findall(r"^def (test_\w+)", TESTS.read_text(), re.MULTILINE))
def test_on_a_real_cluster(name, tmp_path):
    require(subprocess.run(isolated("true")).returncode == 0, "user namespaces and iproute2")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--tb=short",
        f"--basetemp={tmp_path}",
        f"{TESTS}::{name}",
    ]
    done = subprocess.run(isolated(*command), cwd=ROOT, capture_output=True, text=True, timeout=400)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    if " 1 skipped" in done.stdout:
        pytest.skip(done.stdout.splitlines()[-2])
