"""`crowdwatch run --cluster` on real Ray nodes. `test_cluster.py` runs these."""

import collections
import io
import signal

import pytest
import yaml
from PIL import Image

from tests.support import scenes, wait_until
from tests.support.cluster import Cluster, running, send
from tests.support.doors import DOOR, let_people_in, walkers, zone_at_noon
from tests.support.running import call, crowdwatch

RULE = {"above": 30, "for": 0.5, "clear_for": 1}
NAMES = ["a", "b", "c", "d"]
OTHER_CLOCK = ["unshare", "--time", "--fork", "--monotonic=100000"]


@pytest.fixture
def cluster(cleanup):
    started = Cluster()
    cleanup(started.stop)
    return started


def test_cameras_follow_the_nodes_and_alerts_keep_their_ids(
    cluster, redis, rtsp_server, publish, start_dot_run, dot_clips, cleanup
):
    second, server = cluster.add(wrapper=OTHER_CLOCK), rtsp_server()
    publishers = [publish(dot_clips[50], server.url(name)) for name in NAMES]
    settings = {
        "redis": redis.url,
        "web": {"port": 0},
        "offline_alert_s": 100,
        "cameras": {n: {"source": server.url(n), "fps": 3, "alerts": [RULE]} for n in NAMES},
        "groups": {"all": {"zones": NAMES}},
    }
    run = start_dot_run(settings, arguments=["--cluster", cluster.address], env=cluster.environment)
    cleanup(lambda: print(run.log))

    def wait_for_shares(*shares, seconds=60):
        def current():
            statuses = [redis.key(f"status:{name}") for name in NAMES]
            machines = [s["machine"] for s in statuses if s.get("state") == "online"]
            return tuple(collections.Counter(machines).values())

        wait_until(lambda: current() == shares, seconds)
        for name in NAMES:
            assert redis.wait_for_counts(name, 2)["count"] == 50

    wait_for_shares(2, 2)
    wait_until(lambda: len(redis.alerts()) == 4)
    ids = {event["camera"]: event["id"] for event in redis.alerts()}
    assert wait_until(lambda: redis.key("groups:all").get("count")) == 200
    for name in NAMES:
        status, jpeg = call(run, f"/api/cameras/{name}/picture.jpg")
        assert (status, Image.open(io.BytesIO(jpeg)).size) == (200, (640, 360))
        wait_until(lambda name=name: call(run, f"/api/alerts/{ids[name]}/clip.mp4")[0] == 200)
        assert any(row[1] for row in call(run, f"/api/cameras/{name}/history?minutes=1")[1]["rows"])
    assert call(run, f"/api/alerts/{ids['a']}/acknowledge", "POST")[0] == 200

    # Cut off, a node says nothing, and when it is back it still believes it has its cameras.
    send(second, signal.SIGSTOP)
    wait_for_shares(4)
    assert "does not answer" in str(call(run, "/api/faults")[1])
    send(second, signal.SIGCONT)
    wait_for_shares(2, 2)

    send(second, signal.SIGKILL)
    wait_for_shares(4)
    third = cluster.add()
    wait_for_shares(2, 2)

    (worker,) = running(third, "ray::RemoteWorker")
    worker.kill()
    wait_for_shares(4)
    wait_for_shares(2, 2)

    settings["cameras"]["b"]["alerts"] = []
    run.write(settings)
    run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "ended" in redis.events())
    for publisher in publishers:
        publisher.clip = dot_clips[5]
    wait_until(lambda: redis.events().count("cleared") == 3)
    run.stop()

    stories = {n: [e["event"] for e in redis.alerts() if e["id"] == ids[n]] for n in NAMES}
    assert stories == {
        "a": ["raised", "acknowledged", "cleared"],
        "b": ["raised", "ended"],
        "c": ["raised", "cleared"],
        "d": ["raised", "cleared"],
    }
    assert len(redis.alerts()) == len(redis.heard("alerts")) == 9
    assert {total["count"] for total in redis.heard("groups:all")} <= {None, 200, 155, 110, 65, 20}
    for name in NAMES:
        counts = redis.counts(name)
        assert {count["count"] for count in counts} == {50, 5}
        assert all(0 < count["latency_ms"] < 60_000 for count in counts)
        for key in ("pts", "frame"):
            assert [count[key] for count in counts] == sorted({count[key] for count in counts})
        assert counts[-1]["pts"] < 1000
    wait_until(lambda: not any(running(node, "pipeline.capture") for node in cluster.nodes))


def test_files_give_the_same_messages_even_if_a_node_cannot_read_them(cluster, redis, tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    clip = scenes.clip(folder / "clip.mp4", lambda time: 50 if 1 < time < 4 else 5, seconds=7)
    hide = f'hostname elsewhere && mount -t tmpfs none {folder} && exec "$@"'
    cluster.add(wrapper=["unshare", "--uts", "--mount", "sh", "-c", hide, "sh"])
    zones = {"left": {"polygon": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], "area_m2": 9}}
    camera = {"source": str(clip), "zones": zones, "alerts": [RULE]}
    cameras = {"a": camera | {"overlay": "a.mp4"}, "b": camera | {"fps": "all"}}
    config = tmp_path / "cameras.yaml"
    config.write_text(yaml.safe_dump({"redis": redis.url, "cameras": cameras}))

    def play(*options):
        redis.messages.clear()
        log = crowdwatch("run", config, *options, env=cluster.environment).stderr
        wait_until(lambda: sum(m.get("state") == "ended" for _, m in redis.messages) == 2)
        varying = ("at", "captured_at", "heard_at", "id", "latency_ms")
        messages = {
            name: [
                {key: value for key, value in payload.items() if key not in varying}
                for payload in [*redis.counts(name), *redis.heard("alerts")]
                if payload["camera"] == name
            ]
            for name in cameras
        }
        return messages, len(scenes.decode(tmp_path / "a.mp4")), log

    alone = play()
    (tmp_path / "a.mp4").unlink()
    clustered = play("--cluster", cluster.address)
    assert [len(messages) for messages in alone[0].values()] == [35 + 2, 70 + 2]
    assert clustered[:2] == alone[:2]
    assert "cannot read it" in clustered[2]
    for seconds in (0.3, 0.7):
        options = ["--cluster", cluster.address, "--duration", seconds]
        assert not crowdwatch("run", config, *options, env=cluster.environment).stdout


def test_door_totals_and_occupancy_are_the_same_after_a_failover(
    cluster, redis, rtsp_server, publish, start_dot_run, tmp_path
):
    cluster.add()
    server = rtsp_server()
    walking, still = (walkers(tmp_path / f"{n}.mp4", n, n) for n in (2, 0))
    camera = publish(still, server.url("gate"))
    gate = {"source": server.url("gate"), "lines": DOOR}
    hall = {"doors": ["gate/door"], "reset_at": "00:00"}
    site = {"redis": redis.url, "cameras": {"gate": gate}, "groups": {"hall": hall}}
    site["timezone"] = zone_at_noon()
    run = start_dot_run(site, arguments=["--cluster", cluster.address], env=cluster.environment)
    wait_until(lambda: redis.counts("gate"), 90)
    door, before = let_people_in(redis, camera, walking, still)
    machine = redis.key("status:gate")["machine"]
    (owner,) = (node for node in cluster.nodes if running(node, "pipeline.capture"))
    for worker in running(owner, "ray::RemoteWorker"):
        worker.kill()
    wait_until(lambda: redis.key("status:gate")["machine"] not in (None, machine), 60)
    line = redis.wait_for_counts("gate")["lines"]["door"]
    total = redis.heard("groups:hall")[-1]
    assert (line["in"], line["in_today"], total["count"]) == (door["in"],) * 3
    assert (before["count"], total["uncertain"]) == (door["in"], True)
    door, total = let_people_in(redis, camera, walking, still)
    assert (door["in_today"], total["in_today"], total["count"]) == (door["in"],) * 3
    run.stop()


def test_a_cluster_that_cannot_be_used_is_named(cleanup, redis, start_dot_run):
    cluster = Cluster(head_cpus=0)
    cleanup(cluster.stop)
    settings = {"redis": redis.url, "cameras": {"a": {"source": "rtsp://192.0.2.1/"}}}
    run = start_dot_run(settings, arguments=["--cluster", "auto"], env=cluster.environment)
    wait_until(lambda: "no worker to take it" in str(redis.key("status:a").get("reason")), 60)
    run.stop()

    def refusal(address, status, **changes):
        options = {"env": cluster.environment | changes, "status": status}
        return crowdwatch("run", run.config, "--cluster", address, **options).stderr

    assert "HOST:PORT" in refusal("head", 2)
    assert "Connection refused" in refusal("127.0.0.1:1", 1)
    assert "token" in refusal(cluster.address, 2, RAY_AUTH_TOKEN="")
