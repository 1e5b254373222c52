"""Two sites on one Redis."""

import json
import signal

import pytest

from ehnet.errors import InputError
from pipeline.config.loading import build_site
from tests.support import dot_counter, wait_until
from tests.support.running import Run, crowdwatch

CONFLICT = "another site publishes under this name on the same Redis"


@pytest.fixture
def start_site(redis, rtsp_server, publish, dot_clips, tmp_path, cleanup):
    """Starts a site whose camera `gate` sees that many people."""
    server = rtsp_server()
    for people, clip in dot_clips.items():
        publish(clip, server.url(str(people)))

    def start(folder, people, name="gate", **more):
        camera = {"source": server.url(str(people)), "alerts": [{"above": 30, "for": 0}]}
        (tmp_path / folder).mkdir()
        settings = {"redis": redis.url, "cameras": {name: camera}, **more}
        run = Run(tmp_path / folder, settings, dot_counter.COMMAND)
        cleanup(run.kill)
        return run

    return start


def test_a_second_site_is_refused_until_it_has_a_prefix_of_its_own(redis, start_site, tmp_path):
    start_site("first", 5)
    redis.wait_for_counts("gate")
    second = start_site("second", 50, redis=redis.url.removesuffix("0") + "1")
    assert second.process.wait(60) == 2
    assert f"cameras.gate: {CONFLICT}: '{tmp_path}/first/state on " in second.log

    start_site("north", 50, prefix="north")
    ((_, raised),) = wait_until(lambda: redis.client.xrange("north:alerts"))
    options = ("--redis", redis.url, "--prefix", "north")
    assert "gate: count 50" in crowdwatch("watch", "--duration", 0, *options).stdout
    crowdwatch("acknowledge", json.loads(raised["json"])["id"], *options)
    assert json.loads(redis.client.get("north:latest:gate"))["count"] == 50
    assert {count["count"] for count in redis.counts("gate")} == {5}
    assert redis.alerts() == []


def test_a_reload_cannot_take_a_name_and_a_killed_run_does_not_keep_one(redis, start_site):
    first, second = start_site("first", 5), start_site("second", 50, name="hall")
    redis.wait_for_counts("gate")
    redis.wait_for_counts("hall")
    second.write(second.config.read_text().replace("hall", "gate"))
    second.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "the old settings stay" in second.log)
    assert CONFLICT in second.log
    second.stop()
    assert redis.client.keys("*:owner:*") == ["crowdwatch:owner:cameras:gate"]

    first.kill()
    redis.client.expire("crowdwatch:owner:cameras:gate", 600)
    first.start()
    assert redis.wait_for_counts("gate")["count"] == 5
    assert "waiting" not in first.log

    first.kill()
    redis.client.expire("crowdwatch:owner:cameras:gate", 600)
    second.start()
    wait_until(lambda: second.log.count("waiting up to 6 s") == 2)
    redis.client.expire("crowdwatch:owner:cameras:gate", 1)
    assert redis.wait_for_counts("gate")["count"] == 50


def test_sites_that_start_while_redis_is_away_do_not_mix_when_it_returns(redis, start_site):
    redis.stop()
    runs = {people: start_site(str(people), people) for people in (5, 50)}
    wait_until(lambda: all("gate is online" in run.log for run in runs.values()))
    redis.start()
    (loser,) = wait_until(lambda: [people for people, run in runs.items() if CONFLICT in run.log])
    redis.wait_for_counts("gate", 10)
    assert {count["count"] for count in redis.counts("gate")} == {55 - loser}
    wait_until(lambda: redis.events() == ["raised"])
    runs[55 - loser].stop()
    wait_until(lambda: redis.counts("gate")[-1]["count"] == loser)


@pytest.mark.parametrize("prefix", ["", "a:b", "a/b", "a*", "#", "x" * 65])
def test_a_prefix_holds_no_separator_or_wildcard(prefix, tmp_path):
    with pytest.raises(InputError, match="a prefix has 1 to 64 letters"):
        build_site({"prefix": prefix, "cameras": {"a": {"source": "rtsp://127.0.0.1/"}}}, tmp_path)
