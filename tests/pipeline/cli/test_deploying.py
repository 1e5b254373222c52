import os
import re
import select
import signal
import socket
import subprocess
import sys
from importlib import metadata

import pytest

from ehnet.engines import devices
from pipeline.cli.systemd import EVERY_S
from pipeline.config.loading import load_site
from tests.support import wait_until
from tests.support.running import call, crowdwatch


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


def test_a_stuck_main_loop_starves_the_watchdog_and_fails_the_health_check(
    redis, start_run, tmp_path
):
    """Python runs signal handlers on the main thread, so this one stops only the main loop."""
    os.mkfifo(fifo := tmp_path / "release")
    script = (
        "import signal; from pipeline.cli import main;"
        f"signal.signal(signal.SIGUSR1, lambda *_: open({str(fifo)!r}).close()); main()"
    )
    camera = {"source": "rtsp://127.0.0.1:1/"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0cw{os.getpid()}")
        systemd.settimeout(30)
        run = start_run(
            {"redis": redis.url, "web": {"port": 0}, "cameras": {"a": camera}},
            command=[sys.executable, "-c", script],
            env=os.environ | {"NOTIFY_SOCKET": f"@cw{os.getpid()}"},
        )
        assert [systemd.recv(100) for _ in range(2)] == [b"READY=1\nWATCHDOG=1"] * 2
        assert call(run, "/healthz") == (200, {"ok": True})

        run.process.send_signal(signal.SIGUSR1)
        wait_until(lambda: call(run, "/healthz") == (503, {"ok": False}))
        assert call(run, "/api/cameras") == (503, {"detail": "counting has stalled"})
        while select.select([systemd], [], [], 0)[0]:
            systemd.recv(100)
        assert select.select([systemd], [], [], 3 * EVERY_S)[0] == []

        fifo.write_text("")
        assert systemd.recv(100) == b"READY=1\nWATCHDOG=1"
        assert call(run, "/healthz") == (200, {"ok": True})
        run.stop()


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
