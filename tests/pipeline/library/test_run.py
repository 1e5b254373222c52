"""`pipeline.run` on clips of dots, where every count and every time is known exactly."""

import json
import subprocess
import sys
import threading

import numpy as np
import pytest

import pipeline
from pipeline.simulation.camera import floor_rectangle
from pipeline.sinks import threaded
from tests.support import dots, scenes, wait_until
from tests.support.dot_counter import find_dots


class Recorder(pipeline.Sink):
    def __init__(self):
        self.counts, self.statuses, self.groups, self.alerts, self.lost = [], [], [], [], []
        self.closed = 0

    def on_count(self, message):
        self.counts.append(message)

    def on_count_lost(self, camera):
        self.lost.append(camera)

    def on_status(self, message):
        self.statuses.append(message)

    def on_group(self, message):
        self.groups.append(message)

    def on_alert(self, event):
        self.alerts.append(event)

    def close(self):
        self.closed += 1

    def of(self, camera):
        return [message for message in self.counts if message.camera == camera]

    def story(self, metric):
        return [(event.event, event.pts) for event in self.alerts if event.metric == metric]


@pytest.fixture
def config(tmp_path, redis):
    def write(cameras, **settings):
        path = tmp_path / "cameras.yaml"
        site = {"redis": redis.url, "cameras": cameras, **settings}
        path.write_text(json.dumps(site, default=str))
        return path

    return write


def record(path):
    recorder = Recorder()
    pipeline.run(path, sinks=[recorder], counter=find_dots)
    return recorder


@pytest.fixture
def start(cleanup):
    """Runs a site on another thread."""

    def start_runner(path, **options):
        runner = pipeline.Runner(path, **options).__enter__()
        thread = threading.Thread(target=runner.run)
        thread.start()
        for step in (runner.__exit__, thread.join, runner.stop):
            cleanup(step)
        return runner

    return start_runner


def test_each_camera_zone_and_group_gets_its_own_count_at_its_own_time(config, redis, tmp_path):
    surge = dots.crowd_clip(tmp_path / "a.mp4", lambda time: 50 if 1 <= time < 4 else 5, 7)
    steady = dots.crowd_clip(tmp_path / "b.mp4", lambda time: 13, 7)
    zones = {
        "left": {"polygon": dots.LEFT, "area_m2": 10},
        "right": {"polygon": dots.RIGHT},
        "top": {"polygon": [[0, 0], [1, 0], [1, 0.39], [0, 0.39]]},
    }
    rule = {"zone": "left", "metric": "density", "above": 2.5, "for": 1, "clear_for": 1}
    cameras = {
        "gate": {"source": surge, "zones": zones, "alerts": [rule]},
        "hall": {"source": steady, "fps": 2},
    }
    groups = {"both": {"zones": ["gate/right", "hall"], "alerts": [{"above": 32, "for": 2}]}}
    seen = record(config(cameras, groups=groups))

    def over_time(quiet, busy):
        return [quiet] * 5 + [busy] * 15 + [quiet] * 15

    gate = seen.of("gate")
    assert [(m.frame, m.pts) for m in gate] == [(2 * n, n / 5) for n in range(35)]
    assert [m.count for m in gate] == over_time(5, 50)
    assert [tuple(zone.count for zone in m.zones.values()) for m in gate] == over_time(
        (4, 1, 1), (30, 20, 21)
    )
    left = [m.zones["left"] for m in gate]
    assert [(zone.density, zone.level) for zone in left] == over_time((0.4, "B"), (3, "F"))
    assert [(m.frame, m.count) for m in seen.of("hall")] == [(5 * n, 13) for n in range(14)]
    assert [total.count for total in seen.groups if total.pts <= 6.5] == over_time(14, 33)[:33]
    # A rule reads the median of the last second, which follows a step 0.4 s later.
    assert seen.story("density") == [("raised", 2.4), ("cleared", 5.4)]
    assert seen.story("count") == [("raised", 3.4), ("ended", 6.8)]
    assert [(event.camera, event.group, event.value) for event in seen.alerts if event.is_open] == [
        ("gate", None, 3),
        (None, "both", 33),
    ]
    states = [status.state for status in seen.statuses if status.camera == "hall"]
    assert list(dict.fromkeys(states)) == ["connecting", "online", "ended"]
    assert seen.closed == 1

    wait_until(lambda: [len(redis.counts(name)) for name in cameras] == [35, 14])
    assert redis.alerts() == [event.to_dict() for event in seen.alerts]
    for payload, message in zip(redis.counts("gate"), gate, strict=True):
        del payload["heard_at"]
        assert payload | {"latency_ms": 0} == message.to_dict() | {"latency_ms": 0}


def test_a_line_counts_each_way_and_alerts_on_its_own_direction(config, tmp_path):
    def walkers(time):
        """At 20 px a second, one walks down over y = 180 each second, and two in all walk up."""
        down = [(60 + 30 * n, 170 + 20 * (time - n)) for n in range(12)]
        up = [(500 + 40 * n, 220 + 40 * n - 20 * time) for n in range(2)]
        return [(x, y) for x, y in down + up if 100 < y < 300]

    camera = {
        "source": dots.clip(tmp_path / "door.mp4", walkers, 12),
        "lines": {
            "door": {"points": [[0, 0.5], [1, 0.5]]},
            "backwards": {"points": [[1, 0.5], [0, 0.5]]},
            "narrow": {"points": [[0, 0.5], [0.25, 0.5]]},
        },
        "alerts": [
            {"line": "door", "metric": metric, "above": 40, "for": 1}
            for metric in ("in_per_min", "out_per_min")
        ],
    }
    seen = record(config({"gate": camera}))
    totals = {name: (line.in_, line.out) for name, line in seen.counts[-1].lines.items()}
    assert totals == {"door": (11, 2), "backwards": (2, 11), "narrow": (4, 0)}
    # A walker counts from 15 px past the line, which is first seen 1.4 s after they set off.
    assert [m.lines["door"].in_ for m in seen.counts] == [max(n - 2, 0) // 5 for n in range(60)]
    at_10_s = seen.counts[50].to_dict()["lines"]["door"]
    assert at_10_s.items() >= {"in": 9, "out": 2, "in_per_min": 54, "out_per_min": 12}.items()
    assert seen.story("in_per_min") == [("raised", 11), ("ended", 11.8)]
    assert seen.story("out_per_min") == []


def test_flow_alerts_rise_and_clear_as_people_walk_against_each_other_and_leave(config, tmp_path):
    def walkers(time):
        """Six walk right and two walk left at 1 m/s. After 3 s, the zone is empty."""
        right = [(x + time, y) for x in (-2.7, -1.7, -0.7) for y in (6, 7)]
        left = [(x - time, 8.5) for x in (1.5, 2.5)]
        heads = scenes.CAMERA.project(np.array(right + left), 1.6)[:, :2]
        return heads if time < 3 else []

    ground = floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5))
    timing = {"zone": "hall", "for": 1, "clear_for": 1}
    camera = {
        "source": dots.clip(tmp_path / "hall.mp4", walkers, 6),
        "ground": ground,
        "zones": {"hall": {"polygon": ground["image"]}, "plain": {"polygon": ground["image"]}},
        "alerts": [
            {"metric": "speed", "above": 0.9, **timing},
            {"metric": "speed", "above": 1.1, **timing},
            {"metric": "speed", "below": 0.5, **timing},
            {"metric": "counterflow", "above": 0.2, **timing},
        ],
    }
    seen = record(config({"gate": camera}))
    hall = seen.counts[14].zones["hall"]
    assert (hall.count, round(hall.speed, 1), hall.counterflow, hall.pressure) == (8, 1, 0.25, 0)
    assert round(hall.direction_deg / 10) % 36 == 0
    assert "speed" not in seen.counts[14].zones["plain"].to_dict()
    # Speeds are known from the second frame on.
    assert [(e.event, e.metric, e.threshold, e.pts) for e in seen.alerts] == [
        ("raised", "speed", 0.9, 1.2),
        ("raised", "counterflow", 0.2, 1.2),
        ("cleared", "speed", 0.9, 4.4),
        ("cleared", "counterflow", 0.2, 4.4),
    ]


def test_a_dark_picture_withdraws_the_count_and_is_never_a_zero(config, tmp_path):
    pictures = [dots.picture(dots.crowd(5, n / 10)) for n in range(10)]
    clip = scenes.encode(tmp_path / "a.mp4", pictures + [0 * pictures[0]] * 10)
    seen = record(config({"gate": {"source": clip}}))
    assert [message.count for message in seen.counts] == [5] * 5
    assert seen.lost == ["gate"]


def test_a_file_that_fails_is_raised_after_the_others_are_counted(config, dot_clips, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    path, counts = config({"bad": {"source": "bad.mp4"}, "good": {"source": dot_clips[5]}}), []
    with pytest.raises(pipeline.CameraError, match=r"^bad: .*bad\.mp4: it is not a video"):
        pipeline.run(path, on_count=counts.append, counter=find_dots)
    assert [(message.camera, message.count) for message in counts] == [("good", 5)] * 10


def test_an_error_in_a_callback_reaches_the_caller_and_frees_the_state_folder(config, dot_clips):
    path = config({"gate": {"source": dot_clips[5]}})
    with pytest.raises(FileNotFoundError, match="mine"):
        pipeline.run(path, on_count=lambda _: (path.parent / "mine").read_text(), counter=find_dots)
    assert len(record(path).counts) == 10


def test_a_model_that_fails_in_mid_run_withdraws_the_count_and_ends_the_run(
    config, redis, tmp_path
):
    def failing(picture):
        if not (heads := find_dots(picture)).count:
            raise pipeline.InferenceError("the GPU is gone")
        return heads

    clip, seen = dots.crowd_clip(tmp_path / "a.mp4", lambda t: 5 if t < 1 else 0, 2), Recorder()
    with pytest.raises(pipeline.InferenceError, match="the GPU is gone"):
        pipeline.run(config({"gate": {"source": clip}}), sinks=[seen], counter=failing)
    assert ([message.count for message in seen.counts], seen.lost) == ([5] * 5, ["gate"])
    assert (redis.state("gate"), redis.key("latest:gate")) == ("offline", {})


def test_a_reload_after_the_end_is_refused_and_does_not_wait(config, dot_clips):
    with pipeline.Runner(config({"gate": {"source": dot_clips[5]}}), counter=find_dots) as runner:
        runner.run()
        with pytest.raises(pipeline.InputError, match="the run has ended"):
            runner.reload()


def test_a_slow_callback_gets_every_count_of_a_file(config, redis, dot_clips, monkeypatch):
    monkeypatch.setattr(threaded, "FRESH_S", 0)
    frames = []

    def wait_for_the_end(message):
        wait_until(lambda: redis.state("gate") == "ended")
        frames.append(message.frame)

    path = config({"gate": {"source": dot_clips[5]}})
    pipeline.run(path, on_count=wait_for_the_end, counter=find_dots)
    assert frames == list(range(0, 20, 2))


def test_a_blocked_sink_stalls_no_live_camera_and_misses_old_counts_but_no_alert(
    config, redis, rtsp_server, publish, dot_clips, start, cleanup
):
    class Blocked(Recorder):
        def on_status(self, message):
            released.wait()

    released, sink, server = threading.Event(), Blocked(), rtsp_server()
    publish(dot_clips[50], server.url("gate"))
    path = config({"gate": {"source": server.url("gate"), "alerts": [{"above": 30, "for": 0}]}})
    start(path, sinks=[sink], counter=find_dots)
    cleanup(released.set)
    wait_until(lambda: redis.counts("gate") and redis.counts("gate")[-1]["pts"] > 4)
    released.set()
    assert wait_until(lambda: sink.counts)[0].frame > redis.counts("gate")[0]["frame"]
    assert [event.to_dict() for event in sink.alerts] == redis.alerts() != []
    assert wait_until(lambda: redis.key("status:gate")["faults"]) == [
        "the sink Blocked: it is too slow, so it is not given every count"
    ]


def test_a_camera_says_that_it_is_overloaded_only_while_it_loses_frames(
    config, redis, rtsp_server, publish, dot_clips, start, cleanup
):
    is_quick, server = threading.Event(), rtsp_server()

    def slow_counter(picture):
        is_quick.wait(1.5)
        return find_dots(picture)

    publish(dot_clips[5], server.url("gate"))
    start(config({"gate": {"source": server.url("gate"), "fps": 2}}), counter=slow_counter)
    cleanup(is_quick.set)
    wait_until(lambda: redis.key("status:gate").get("overloaded"))
    is_quick.set()
    wait_until(lambda: redis.key("status:gate")["overloaded"] is False)
    assert {count["count"] for count in redis.counts("gate")} == {5}


def test_a_plain_script_needs_no_main_guard_and_a_duration_ends_it(
    config, rtsp_server, publish, clips, counter, tmp_path
):
    server = rtsp_server()
    publish(clips[50], server.url("gate"))
    config({"gate": {"source": server.url("gate"), "alerts": [{"above": 30, "for": 0}]}})
    (tmp_path / "script.py").write_text(
        "import pipeline\n"
        f"print([frame.count for frame in pipeline.count_video({str(clips[5])!r}, fps=5)])\n"
        "pipeline.run('cameras.yaml', on_count=print, on_alert=print, duration=15)\n"
    )
    output = subprocess.check_output(
        [sys.executable, "script.py"], cwd=tmp_path, text=True, timeout=120
    )
    counts, alert, *messages = output.splitlines()
    assert json.loads(counts) == [f.count for f in pipeline.count_video(clips[5], counter=counter)]
    assert alert.startswith("AlertEvent(schema=1, id=")
    assert {line.partition(" frame=")[0] for line in messages} == {
        "CountMessage(schema=1, camera='gate',"
    }
