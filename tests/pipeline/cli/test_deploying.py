import os
import re
import signal
import socket
import subprocess
import sys
from importlib import metadata

import pytest

from ehnet.engines import devices
from pipeline.config.loading import load_site
from tests.support.running import crowdwatch


def test_init_writes_a_file_that_is_valid_with_and_without_its_examples(tmp_path, monkeypatch):
    path = tmp_path / "site" / "cameras.yaml"
    assert crowdwatch("init", "site", cwd=tmp_path).stdout == "site/cameras.yaml\n"
    assert "is valid" in crowdwatch("check", path).stdout
    examples = path.read_text().split("\n\n", 1)[1]
    path.write_text(edited := re.sub(r"^( *)# ", r"\1", examples, flags=re.MULTILINE))
    for name in ("WEB_PASSWORD", "GATE_PASSWORD"):
        monkeypatch.setenv(name, "secret")
    assert [rule.level for rule in load_site(path).cameras["gate"].rules] == [4]
    assert "exists already" in crowdwatch("init", path, status=2).stderr
    assert path.read_text() == edited


def test_the_watchdog_is_fed_only_while_the_main_loop_turns(redis, start_run):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0cw{os.getpid()}")
        systemd.settimeout(30)
        settings = {"redis": redis.url, "cameras": {"a": {"source": "rtsp://127.0.0.1:1/"}}}
        run = start_run(settings, env=os.environ | {"NOTIFY_SOCKET": f"@cw{os.getpid()}"})
        assert [systemd.recv(100) for _ in range(2)] == [b"READY=1\nWATCHDOG=1"] * 2
        run.process.send_signal(signal.SIGSTOP)
        systemd.settimeout(2)
        with pytest.raises(TimeoutError):
            [systemd.recv(100) for _ in range(3)]


def test_a_run_without_a_cluster_imports_no_ray(clips, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", "run", clips[5]]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = re.findall(r"\| +([\w.]+)$", log, re.MULTILINE)
    assert "pipeline.runtime.worker" in imported
    assert "ray" not in imported


@pytest.mark.parametrize(("quota", "cores"), [("150000 100000", 2), ("max 100000", 64)])
def test_a_container_gets_threads_for_its_quota(quota, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(devices, "CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    assert devices.usable_cores() == cores


def test_version_prints_the_installed_release():
    assert crowdwatch("--version").stdout == f"crowdwatch {metadata.version('crowdwatch')}\n"
