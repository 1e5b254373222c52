"""Runs the main jobs of an installed crowdwatch in the working folder, for check_install.sh."""

import csv
import json
import platform
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pipeline
from pipeline.simulation import demo
from pipeline.simulation.clip import write_clip
from pipeline.simulation.painter import Painter
from pipeline.simulation.rtsp import Publisher, RtspServer

COMMAND = str(Path(sys.executable).with_name("crowdwatch"))
TIMEOUT_S = 120

Get = Callable[[str], bytes]


def crowdwatch(*arguments: str) -> str:
    return subprocess.check_output([COMMAND, *arguments], text=True, timeout=TIMEOUT_S)


@contextmanager
def serving(*arguments: str) -> Iterator[Get]:
    """Yields a function that fetches a path from the command's dashboard, then stops it."""
    with subprocess.Popen([COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            for line in process.stderr:
                print(line, end="")
                if found := re.search(r"dashboard is at (http\S+)", line):
                    break
            assert found, "it ended before it served a dashboard"
            yield lambda path: build_opener(ProxyHandler({})).open(found[1] + path).read()
        finally:
            process.send_signal(signal.SIGTERM)
            print(log := process.communicate(timeout=TIMEOUT_S)[1])
    assert process.returncode == 0
    assert "Traceback" not in log


def wait_for_cameras(get: Get, is_done: Callable[[dict], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not (cameras := json.loads(get("api/cameras"))) or not all(map(is_done, cameras)):
        assert time.monotonic() < deadline, cameras
        time.sleep(0.2)


def check_demo() -> None:
    with serving("demo", "--duration", "8") as get:
        assert b"main.js" in get("")
        assert b"import " in get("static/main.js")
        wait_for_cameras(get, lambda camera: camera["count"])
    assert Path("out/demo.mp4").stat().st_size


def check_site() -> None:
    """Counts a file and an RTSP camera, and finds people for both in the history."""
    clip, crowd = Path("crowd.mp4"), demo.crowd()
    write_clip(clip, Painter(demo.CAMERA, seed=1), lambda time: crowd.at(20 + time), 2, demo.RATE)
    server = RtspServer(Path())
    publisher = Publisher(clip, server.url("gate"))
    cameras = {"file": {"source": str(clip)}, "live": {"source": server.url("gate")}}
    site = {"redis": "embedded", "web": {"port": 0}, "cameras": cameras}
    Path("cameras.yaml").write_text(json.dumps(site))
    with serving("run", "cameras.yaml") as get:
        wait_for_cameras(
            get, lambda c: c["state"] == "ended" or (c["camera"] == "live" and c["count"])
        )
    publisher.stop()
    server.stop()
    rows = csv.DictReader(crowdwatch("report", "cameras.yaml", "--chart", "a.png").splitlines())
    crowdwatch("report", "cameras.yaml", "--html", "a.html")
    assert "<svg" in Path("a.html").read_text()
    assert {row["camera"] for row in rows if int(row["count_max"] or 0)} == set(cameras)


def check_library() -> None:
    """Counts the clip that `check_site` wrote, through both functions of the library."""
    assert all((files(package) / "py.typed").is_file() for package in ("ehnet", "pipeline"))
    counts = [frame.count for frame in pipeline.count_video("crowd.mp4", fps=5)]
    site = {"redis": "embedded", "cameras": {"file": {"source": "crowd.mp4"}}}
    Path("library.yaml").write_text(json.dumps(site))
    messages: list[pipeline.CountMessage] = []
    pipeline.run("library.yaml", on_count=messages.append, on_alert=print, duration=60)
    assert [message.count for message in messages] == counts
    assert len(counts) == 10
    assert all(counts)


if __name__ == "__main__":
    assert not find_spec("ray"), "the cluster extra must stay optional"
    crowdwatch("init")
    crowdwatch("check", "cameras.yaml")
    check_demo()
    check_site()
    check_library()
    print(f"{crowdwatch('--version').strip()} works on Python {platform.python_version()}")
