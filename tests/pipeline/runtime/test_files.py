"""Files through the whole command."""

import json
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image

import pipeline
from ehnet.weights import load_weights
from pipeline.simulation.camera import Camera, floor_rectangle
from tests.support import require, scenes, shared, wait_until
from tests.support.running import COMMAND, crowdwatch

RULE = {"above": 30, "for": 1, "clear_for": 1}


@pytest.fixture(scope="module")
def surge(tmp_path_factory):
    """5 people, with 50 from 2 to 4 s and again from 7 s to the end at 9 s."""
    path = tmp_path_factory.mktemp("surge") / "surge.mp4"
    return scenes.clip(path, lambda time: 50 if 2 <= time < 4 or time >= 7 else 5, 9)


def write(folder, redis, cameras, **settings):
    path = folder / "cameras.yaml"
    path.write_text(yaml.safe_dump({"redis": redis.url, "cameras": cameras, **settings}))
    return path


def test_a_file_gives_every_due_frame_its_alerts_an_overlay_and_a_report(
    redis, surge, tmp_path, counter
):
    camera = {"source": str(surge), "alerts": [RULE], "overlay": "out/a.mp4"}
    groups = {"=sum": {"zones": ["a", "b"]}}
    config = write(
        tmp_path, redis, {"a": camera, "b": {"source": str(surge), "fps": "all"}}, groups=groups
    )
    crowdwatch("run", config)
    wait_until(lambda: redis.heard("status:b")[-1]["state"] == "ended")
    counts = redis.counts("a")
    assert [count["frame"] for count in counts] == list(range(0, 90, 2))
    assert [count["pts"] for count in counts] == pytest.approx(np.arange(45) / 5)
    every_frame = [count["count"] for count in redis.counts("b")]
    assert every_frame == [f.count for f in pipeline.count_video(surge, "all", counter=counter)]
    stills = [counter(picture).count for _, picture in scenes.decode(surge)]
    assert every_frame == pytest.approx(stills, rel=0.1, abs=1)
    assert [(event["event"], event["pts"]) for event in redis.alerts()] == [
        ("raised", 3.4),
        ("cleared", 5.4),
        ("raised", 8.4),
        ("ended", 8.8),
    ]
    both = [a["count"] + b for a, b in zip(counts, every_frame[::2], strict=True)]
    assert [total["count"] for total in redis.heard("groups:=sum")][:45] == both
    overlay = scenes.decode(tmp_path / "out" / "a.mp4")
    assert [time for time, _ in overlay] == pytest.approx([count["pts"] for count in counts])

    report = crowdwatch("report", config, "--chart", tmp_path / "chart.png").stdout.splitlines()
    assert report[0].startswith("time,camera,zone,group,count_mean,count_max,density,peak_density,")
    highest = max(int(line.split(",")[5] or 0) for line in report if ",a," in line)
    assert highest == max(count["count"] for count in counts)
    assert any(",'=sum," in line for line in report)
    assert Image.open(tmp_path / "chart.png").width == 1100


def test_a_file_that_is_no_video_is_named_and_the_others_are_counted(redis, clips, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    config = write(
        tmp_path, redis, {"bad": {"source": "bad.mp4"}, "good": {"source": str(clips[5])}}
    )
    done = crowdwatch("run", config, status=1)
    assert "cameras.yaml:3: cameras.bad.source: bad.mp4: it is not a video" in done.stderr
    wait_until(lambda: len(redis.counts("good")) == 10)
    assert not redis.counts("bad")


@pytest.mark.parametrize("mount", ["size=4k", "ro"], ids=["full", "read-only"])
def test_counts_and_alerts_get_out_without_a_disk(redis, surge, tmp_path, mount):
    can_mount = (
        shutil.which("unshare") and subprocess.run(["unshare", "-rm", "true"]).returncode == 0
    )
    require(can_mount, "user namespaces, to mount a tiny disk")
    (tmp_path / "disk").mkdir()
    camera = {"source": str(surge), "alerts": [RULE], "overlay": "disk/a.mp4"}
    config = write(tmp_path, redis, {"a": camera}, state_dir="disk/state")
    script = f'mount -t tmpfs -o {mount} none disk && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", script, "sh", *COMMAND, "run", config]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    wait_until(lambda: len(redis.counts("a")) == 45)
    assert redis.events() == ["raised", "cleared", "raised", "ended"]
    for part in ("the alert log", "the overlay", "the history"):
        assert f"error: {part}" in done.stderr
        assert part in str(redis.key("status:a")["faults"])


def test_weights_that_give_nan_or_are_damaged_fail_and_never_count_zero(redis, clips, tmp_path):
    weights = load_weights("fast")
    broken = {"point_head.bias": weights.tensors["point_head.bias"] * np.nan}
    replace(weights, tensors=weights.tensors | broken, int8=None).save(tmp_path / "w.safetensors")
    config = write(tmp_path, redis, {"a": {"source": str(clips[50])}}, model="w.safetensors")
    assert "not a number" in crowdwatch("run", config, status=2).stderr
    content = bytearray((tmp_path / "w.safetensors").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "w.safetensors").write_bytes(content)
    assert "is damaged" in crowdwatch("run", config, status=2).stderr
    assert not redis.counts("a")


def test_a_wall_clock_that_jumps_changes_no_dwell_time(redis, surge, start_run):
    jumping = (
        "import itertools, time; from pipeline.cli import main; real = time.time;"
        "jumps = itertools.cycle([0, 86400, -3600]);"
        "time.time = lambda: real() + next(jumps); main()"
    )
    settings = {"redis": redis.url, "cameras": {"a": {"source": str(surge), "alerts": [RULE]}}}
    assert start_run(settings, command=[sys.executable, "-c", jumping]).process.wait(60) == 0
    assert [event["pts"] for event in redis.alerts()] == [3.4, 5.4, 8.4, 8.8]


def test_a_killed_capture_process_loses_no_frame_of_a_file(redis, surge, start_run):
    camera = {"source": str(surge), "realtime": True}
    run = start_run({"redis": redis.url, "cameras": {"a": camera}})
    redis.wait_for_counts("a")
    run.children()[0].kill()
    redis.wait_for_counts("a", 6)
    assert "another crowdwatch" in crowdwatch("run", run.config, status=2).stderr
    run.stop()
    frames = [count["frame"] for count in redis.counts("a")]
    assert frames == list(range(0, 2 * len(frames), 2))


def test_a_file_starts_again_with_its_overlay_when_a_reload_changes_its_rate(
    redis, surge, start_run, tmp_path
):
    camera = {"source": str(surge), "realtime": True, "overlay": "a.mp4"}
    run = start_run({"redis": redis.url, "cameras": {"a": camera}})
    redis.wait_for_counts("a")
    run.write({"redis": redis.url, "cameras": {"a": camera | {"realtime": False, "fps": 2}}})
    run.process.send_signal(signal.SIGHUP)
    assert run.process.wait(30) == 0
    assert len(scenes.decode(tmp_path / "a.mp4")) == 18


def test_marks_that_do_not_fit_the_picture_end_the_run_with_the_key(redis, surge, tmp_path):
    ground = floor_rectangle(Camera(9, 90), (0, 0), (4, 4))
    config = write(tmp_path, redis, {"a": {"source": str(surge), "ground": ground}})
    assert "cameras.a.ground: the marks cannot tell" in crowdwatch("run", config, status=2).stderr
    assert not redis.counts("a")


def test_the_demo_needs_no_installed_redis(tmp_path):
    done = crowdwatch("demo", "--duration", 12, cwd=tmp_path, env={"PATH": ""})
    for words in ("simulated", "fakeredis", "subscribe with", "dashboard is at", "out/demo.mp4"):
        assert words in done.stderr
    assert "error" not in done.stderr
    assert scenes.decode(tmp_path / "out" / "demo.mp4")[0][1].shape == (720, 1280, 3)


def test_real_walkers_are_counted_and_raise_no_fault(redis, tmp_path):
    crowdwatch("run", shared("video/campus.mp4"), "--redis", redis.url, cwd=tmp_path)
    wait_until(lambda: len(redis.counts("camera")) == 398)
    assert 4 <= np.median([count["count"] for count in redis.counts("camera")]) <= 8
    assert 'degraded": true' not in json.dumps(redis.counts("camera"))
    assert not redis.alerts()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "camera.mp4"]
