"""Live cameras through a real RTSP server into a real Redis, with things going wrong."""

import os
import signal
import time
from dataclasses import replace
from datetime import datetime

import psutil
import pytest

from ehnet.weights import load_weights
from pipeline.simulation.camera import Camera, floor_rectangle
from tests.support import dots, scenes, wait_until
from tests.support.running import crowdwatch

PASSWORD = "p#ss @/?% w0rd"
RULE = {"above": 30, "for": 0.5, "clear_for": 1}


def reason(redis, camera):
    return redis.key(f"status:{camera}").get("reason") or ""


def test_two_cameras_publish_counts_raise_and_clear_an_alert_and_record(
    redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path
):
    server = rtsp_server(("viewer", PASSWORD))
    gate = publish(dot_clips[5], server.url("gate"))
    publish(dot_clips[50], server.url("hall"))
    login = {"username": "viewer", "password": PASSWORD}
    zone = {"polygon": [[0, 0], [1, 0], [1, 1], [0, 1]], "area_m2": 10}
    rule = {"zone": "all", "metric": "density", "above": 3, "for": 0.5, "clear_for": 1}
    cameras = {
        "gate": {"source": server.url("gate"), "zones": {"all": zone}, "alerts": [rule]},
        "hall": {"source": server.url("hall"), "transport": "udp"},
    }
    run = start_dot_run(
        {
            "redis": redis.url,
            "cameras": {n: c | login | {"overlay": f"out/{n}.mp4"} for n, c in cameras.items()},
            "groups": {"both": {"zones": ["gate/all", "hall"]}},
        }
    )
    assert redis.wait_for_counts("hall")["count"] == 50
    quiet = redis.wait_for_counts("gate")
    assert quiet["count"] == 5
    assert quiet["zones"]["all"]["density"] == 0.5
    assert quiet["schema"] == 1
    assert datetime.fromisoformat(quiet["captured_at"]).utcoffset().total_seconds() == 0
    assert wait_until(lambda: redis.key("groups:both").get("count")) == 55

    gate.clip = dot_clips[50]
    raised = wait_until(redis.alerts)[0]
    assert "gate, all: density" in crowdwatch("watch", "--redis", redis.url, "--duration", 1).stdout
    crowdwatch("acknowledge", raised["id"][:6], "--note", "on my way", "--redis", redis.url)
    gate.clip = dot_clips[5]
    wait_until(lambda: "cleared" in redis.events("density"))
    assert not any("w0rd" in " ".join(child.cmdline()) for child in run.children())
    run.stop()

    events = redis.alerts()
    assert [event["event"] for event in events] == ["raised", "acknowledged", "cleared"]
    assert [event["id"] for event in redis.heard("alerts")] == [raised["id"]] * 3
    assert (raised["camera"], raised["zone"], raised["threshold"]) == ("gate", "all", 3)
    assert events[1]["note"] == "on my way"
    for key in set(redis.client.keys()) - {"crowdwatch:alerts"}:
        assert redis.client.ttl(key) != -1
    for name in cameras:
        states = [status["state"] for status in redis.heard(f"status:{name}")]
        assert (states[0], states[-1]) == ("connecting", "ended")
        (segment,) = (tmp_path / "out").glob(f"{name}-*.mp4")
        frames, counts = scenes.decode(segment), redis.counts(name)
        assert frames[0][1].shape == (360, 640, 3)
        assert frames[-1][0] == pytest.approx(counts[-1]["pts"] - counts[0]["pts"], abs=1)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*.*"))
    assert "w0rd" not in f"{run.log}{redis.messages}{stored}"


def test_a_camera_that_is_down_publishes_nothing_clears_nothing_and_comes_back(
    redis, rtsp_server, publish, start_dot_run, dot_clips
):
    """Four cameras fail at once, each in its own way, beside one that carries on."""
    server, stalling, late = rtsp_server(), rtsp_server(), rtsp_server()
    late.stop()
    servers = {"good": server, "dies": server, "mute": server, "stalls": stalling, "late": late}
    publishers = {name: publish(dot_clips[50], each.url(name)) for name, each in servers.items()}
    cameras = {n: {"source": s.url(n), "alerts": [RULE], "fps": 2} for n, s in servers.items()}
    groups = {"pair": {"zones": ["good", "dies"], "alerts": [RULE | {"above": 80}]}}
    settings = {"redis": redis.url, "cameras": cameras, "groups": groups, "offline_alert_s": 1}
    run = start_dot_run(settings)
    wait_until(lambda: len(redis.alerts("count")) == 5)

    publishers["dies"].stop()
    publishers["mute"].muted = True
    stalling.process.send_signal(signal.SIGSTOP)
    down = ["dies", "mute", "stalls", "late"]
    wait_until(lambda: all(redis.state(name) == "offline" for name in down), 10)
    before = {name: len(redis.counts(name)) for name in down}
    wait_until(lambda: "no stream at this path" in reason(redis, "dies"))
    assert "connection refused" in reason(redis, "late")
    assert "cameras.late.source" in reason(redis, "late")
    assert "no picture" in reason(redis, "mute") or "does not answer" in reason(redis, "mute")
    redis.wait_for_counts("good", 4)
    assert before == {name: len(redis.counts(name)) for name in down}
    assert not any(redis.key(f"latest:{name}") for name in down)
    pair = redis.key("groups:pair")
    assert (pair["count"], pair["partial"], pair["missing"]) == (None, True, ["dies"])
    assert pair["at_least"] == 50
    assert {event["camera"] for event in redis.alerts("health")} >= set(down)

    publishers["dies"].start()
    publishers["mute"].muted = False
    stalling.process.send_signal(signal.SIGCONT)
    late.start()
    wait_until(lambda: all(len(redis.counts(name)) > before[name] + 1 for name in down), 12)
    wait_until(lambda: len(redis.alerts("count")) == 6)
    run.stop()
    assert redis.events() == ["raised"] * 6
    assert redis.events("health").count("raised") == redis.events("health").count("cleared")
    for name in cameras:
        counts = redis.counts(name)
        assert {count["count"] for count in counts} == {50}
        for key in ("pts", "frame"):
            assert [c[key] for c in counts] == sorted({c[key] for c in counts})


def test_a_refused_password_is_named_and_not_hammered_while_a_missing_path_is_retried(
    redis, rtsp_server, publish, start_dot_run, dot_clips
):
    server = rtsp_server(("viewer", PASSWORD))
    publish(dot_clips[5], server.url("gate"))
    cameras = {
        "wrong": {"source": server.url("gate").replace("://", "://viewer:hunter#2@")},
        "missing": {"source": server.url("none"), "username": "viewer", "password": PASSWORD},
    }
    run = start_dot_run({"redis": redis.url, "cameras": cameras})
    wait_until(lambda: "password was refused" in reason(redis, "wrong"))
    wait_until(lambda: server.log.read_text().count("no stream is available") >= 5)
    assert "no stream at this path" in reason(redis, "missing")
    assert server.log.read_text().count("closed: authentication failed") == 1
    run.stop()
    assert "hunter" not in run.log + str(redis.messages)


def test_a_capture_process_that_crashes_or_hangs_is_replaced_and_none_outlives_us(
    redis, rtsp_server, publish, start_dot_run, dot_clips
):
    server = rtsp_server()
    publish(dot_clips[5], server.url("gate"))
    shared_memory = set(os.listdir("/dev/shm"))
    run = start_dot_run({"redis": redis.url, "cameras": {"gate": {"source": server.url("gate")}}})
    redis.wait_for_counts("gate")
    for number, word in ((signal.SIGKILL, "crashed"), (signal.SIGSTOP, "hung")):
        (capture,) = run.children()
        capture.send_signal(number)
        wait_until(lambda word=word: word in str(redis.heard("status:gate")), 10)
        redis.wait_for_counts("gate")
        assert not capture.is_running()
    times = [count["pts"] for count in redis.counts("gate")]
    assert times == sorted(times)

    (capture,) = run.children()
    capture.suspend()
    run.kill()
    wait_until(lambda: not capture.is_running() or capture.status() == psutil.STATUS_ZOMBIE)
    assert set(os.listdir("/dev/shm")) <= shared_memory


def test_alerts_wait_for_redis_and_old_counts_do_not(
    redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path
):
    server = rtsp_server()
    gate = publish(dot_clips[50], server.url("gate"))
    redis.stop()
    camera = {"source": server.url("gate"), "alerts": [RULE], "overlay": "gate.mp4"}
    run = start_dot_run({"redis": redis.url, "cameras": {"gate": camera}})
    wait_until(lambda: "alert raised" in run.log)
    gate.clip = dot_clips[5]
    wait_until(lambda: "alert cleared" in run.log)
    assert next(tmp_path.glob("gate-*.mp4")).stat().st_size > 10_000
    redis.start()
    redis.wait_for_counts("gate")
    wait_until(lambda: redis.state("gate") == "online")

    redis.process.send_signal(signal.SIGSTOP)
    gate.clip = dot_clips[50]
    wait_until(lambda: run.log.count("alert raised") == 2)
    time.sleep(4)
    redis.process.send_signal(signal.SIGCONT)
    redis.wait_for_counts("gate", 15)
    redis.stop()
    gate.clip = dot_clips[5]
    wait_until(lambda: run.log.count("alert cleared") == 2)
    redis.start()
    wait_until(lambda: len(redis.alerts()) >= 4)
    run.stop()
    assert redis.events() == ["raised", "cleared", "raised", "cleared"]
    for count in redis.counts("gate"):
        assert count["heard_at"] - datetime.fromisoformat(count["captured_at"]).timestamp() < 3.5


def test_after_kill_9_the_overlay_plays_and_the_alert_keeps_its_id(
    redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path
):
    server = rtsp_server()
    gate = publish(dot_clips[50], server.url("gate"))
    camera = {"source": server.url("gate"), "alerts": [RULE], "overlay": "gate.mp4"}
    redis.stop()
    run = start_dot_run({"redis": redis.url, "cameras": {"gate": camera}})
    wait_until(lambda: "alert raised" in run.log)
    time.sleep(0.5)
    run.kill()
    earlier = set(tmp_path.glob("gate-*.mp4"))

    redis.start()
    run.start()
    last = redis.wait_for_counts("gate", 15)
    run.kill()
    (segment,) = set(tmp_path.glob("gate-*.mp4")) - earlier
    content = segment.read_bytes()
    assert scenes.decode(segment)[-1][0] > last["pts"] - redis.counts("gate")[0]["pts"] - 1

    run.start()
    redis.wait_for_counts("gate", 8)
    gate.clip = dot_clips[5]
    wait_until(lambda: "cleared" in redis.events())
    run.stop()
    assert redis.events() == ["raised", "cleared"]
    assert len({event["id"] for event in redis.alerts()}) == 1
    assert segment.read_bytes() == content


def test_sighup_applies_changes_without_touching_other_cameras_and_refuses_a_broken_file(
    redis, rtsp_server, publish, start_dot_run, dot_clips
):
    server = rtsp_server()
    publish(dot_clips[50], server.url("gate"))
    camera = {"source": server.url("gate"), "alerts": [RULE]}
    settings = {"redis": redis.url, "cameras": {"kept": camera, "gone": camera}}
    run = start_dot_run(settings)
    wait_until(lambda: len(redis.alerts()) == 2)
    before = set(run.children())

    run.write("cameras: {kept: {sorce: x}}")
    run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "the old settings stay" in run.log)
    assert "did you mean 'source'" in run.log
    unfit = camera | {"ground": floor_rectangle(Camera(9, 90), (0, 0), (4, 4))}
    run.write(settings | {"cameras": {"kept": unfit}})
    run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "add camera_height_m" in run.log)
    redis.wait_for_counts("gone")

    zones = {"left": {"polygon": dots.LEFT}}
    run.write(settings | {"cameras": {"kept": camera | {"zones": zones}, "new": camera}})
    run.process.send_signal(signal.SIGHUP)
    redis.wait_for_counts("new")
    assert redis.wait_for_counts("kept")["zones"]["left"]["count"] == dots.ON_THE_LEFT[50]
    assert len(before & set(run.children())) == 1
    assert redis.state("gone") == "ended"
    by_camera = {
        n: [e["event"] for e in redis.alerts() if e["camera"] == n] for n in ("kept", "gone")
    }
    assert by_camera == {"kept": ["raised"], "gone": ["raised", "ended"]}
    assert "offline" not in [status["state"] for status in redis.heard("status:kept")][2:]
    run.stop()


def test_sighup_loads_another_model_and_keeps_the_old_one_if_that_is_damaged(
    redis, rtsp_server, publish, start_run, clips, tmp_path
):
    replace(load_weights("fast"), threshold=1, int8=None).save(tmp_path / "blind.safetensors")
    (tmp_path / "bad.safetensors").write_bytes(b"not weights")
    server = rtsp_server()
    publish(clips[50], server.url("gate"))
    settings = {"redis": redis.url, "cameras": {"gate": {"source": server.url("gate")}}}
    run = start_run(settings | {"model": "blind.safetensors"})
    redis.wait_for_counts("gate")
    decoders = run.children()

    def reload(model, logged):
        run.write(settings | {"model": model})
        run.process.send_signal(signal.SIGHUP)
        wait_until(lambda: logged in run.log)
        return redis.wait_for_counts("gate", 5)["count"]

    assert reload("bad.safetensors", "the old settings stay") == 0
    assert reload("fast", "applied the new settings") == pytest.approx(50, abs=8)
    assert run.children() == decoders
    run.stop()
