"""What `check --probe` makes of servers that answer PING."""

import pytest

from pipeline.config.loading import build_site
from pipeline.runtime.embedded_redis import free_port
from pipeline.sinks.redis_probe import find_obstacle
from tests.support import wait_until
from tests.support.running import crowdwatch

CLUSTER_MODE = "it is in cluster mode, which crowdwatch does not support"


def obstacle(url, tmp_path):
    cameras = {"gate": {"source": "rtsp://127.0.0.1/"}}
    return find_obstacle(build_site({"redis": url, "cameras": cameras}, tmp_path))


def as_user(redis, rules):
    redis.client.execute_command("ACL", "SETUSER", "cw", "on", ">pw", *rules.split())
    return redis.url.replace("://", "://cw:pw@")


def test_a_user_who_may_use_the_prefix_passes_and_nothing_is_written(redis, tmp_path):
    url = as_user(redis, "~crowdwatch:* &crowdwatch:* +@all -@dangerous")
    assert obstacle(url, tmp_path) is None
    assert (redis.client.keys(), redis.messages) == ([], [])


@pytest.mark.parametrize(
    ("rules", "command"),
    [
        ("~* resetchannels +@all", "PUBLISH"),
        ("~* resetchannels &crowdwatch:alerts +@all", "PUBLISH"),
        ("~other:* &* +@all", "XLEN"),
        ("~* &* +@all -xadd", "XADD"),
        ("~* &* +@all -@transaction", "WATCH"),
    ],
)
def test_a_missing_permission_is_named(redis, tmp_path, rules, command):
    found = obstacle(as_user(redis, rules), tmp_path)
    assert found.startswith(f"it refuses {command}: ")
    assert "no permissions" in found.lower()


def test_a_replica_fails_the_command(redis, dot_clips, tmp_path):
    redis.client.replicaof("127.0.0.1", free_port())
    config = tmp_path / "cameras.yaml"
    config.write_text(f"redis: {redis.url}\ncameras: {{a: {{source: {dot_clips[5]}}}}}")
    assert "read only replica" in crowdwatch("check", config, "--probe", status=1).stderr


def test_cluster_mode_is_named_with_or_without_slots(redis, tmp_path):
    redis.stop()
    redis.start("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    assert obstacle(redis.url, tmp_path) == CLUSTER_MODE
    redis.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: "cluster_state:ok" in redis.client.execute_command("CLUSTER", "INFO"))
    assert obstacle(redis.url, tmp_path) == CLUSTER_MODE
