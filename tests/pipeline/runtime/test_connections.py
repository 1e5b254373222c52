"""We connect to what was configured and nothing else, as the kernel sees it."""

import os
import re
import shutil
import subprocess

import yaml
from PIL import Image

from tests.support import require, scenes
from tests.support.running import COMMAND


def destinations(folder, *arguments):
    strace = require(shutil.which("strace"), "strace")
    calls = ["-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", "trace"]
    # Libraries keep quiet when they see CI, and when a consent file tells them to.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    subprocess.run([strace, *calls, *COMMAND, *arguments], cwd=folder, env=environment, check=True)
    trace = (folder / "trace").read_text()
    assert "exited with 0" in trace
    return {(host, int(port)) for port, host in re.findall(r'port=htons\((\d+)\).*?"(.*?)"', trace)}


def test_count_connects_to_nothing(tmp_path):
    Image.fromarray(scenes.picture(5)).save(tmp_path / "a.png")
    assert destinations(tmp_path, "count", "a.png") == set()


def test_run_connects_only_to_its_camera_and_redis_and_check_to_neither(
    tmp_path, redis, rtsp_server, publish, clips
):
    server = rtsp_server()
    publish(clips[5], server.url("gate"))
    settings = {
        "redis": redis.url,
        "web": {"port": 0},
        "cameras": {"a": {"source": server.url("gate")}},
    }
    (tmp_path / "cameras.yaml").write_text(yaml.safe_dump(settings))
    assert destinations(tmp_path, "check", "cameras.yaml") == set()
    expected = {("127.0.0.1", redis.port), ("127.0.0.1", server.port)}
    assert destinations(tmp_path, "run", "cameras.yaml", "--duration", "15") == expected
