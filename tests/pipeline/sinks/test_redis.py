import shutil

import pytest

from ehnet.errors import InputError
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.config.loading import build_site
from pipeline.sinks.redis import RedisSink, refuse_taken_names
from pipeline.storage.alert_log import STEPS, AlertLog
from pipeline.storage.database import query
from tests.support import wait_until


def site_in(folder, **settings):
    return build_site({"cameras": {"gate": {"source": "rtsp://127.0.0.1/"}}, **settings}, folder)


def test_an_alert_that_was_sent_but_not_noted_as_sent_is_not_sent_again(tmp_path, redis):
    site = site_in(tmp_path)
    log = AlertLog(tmp_path)
    alert_manager = AlertManager(lambda event: log.record(event, ["redis"]))
    alert_manager.raise_(AlertKey("gate", metric="count", threshold=1), 2, 0)
    log.stop(5)
    sink = RedisSink(redis.url, site, log, print, print, print)
    wait_until(redis.alerts)
    sink.stop(5)

    log = AlertLog(tmp_path)
    assert log.left_open == list(alert_manager.open.values())
    sink = RedisSink(redis.url, site, log, print, print, print)
    sink.stop(5)
    log.stop(5)
    assert redis.events() == ["raised"]
    assert not log.undelivered("redis")


@pytest.fixture
def site_alerts(tmp_path, redis, cleanup):
    """Starts a sink. Returns it, a manager whose events it sends, and the notes that come back."""

    def start():
        log, notes = AlertLog(tmp_path), []
        sink = RedisSink(
            redis.url, site_in(tmp_path), log, lambda _, note: notes.append(note), print, print
        )
        cleanup(log.stop, 5)
        cleanup(sink.stop, 5)

        def emit(event):
            log.record(event, ["redis"])
            sink.on_alert(event)

        return sink, AlertManager(emit, log.left_open), notes

    return start


def story(redis):
    return [(event["camera"], event["event"]) for event in redis.alerts()]


def test_open_alerts_are_published_again_when_redis_has_been_emptied(redis, site_alerts, tmp_path):
    sink, manager, _ = site_alerts()
    for name in "abc":
        manager.raise_(AlertKey(name), None, 0)
    manager.acknowledge(manager.open[AlertKey("a")].id, "seen")
    manager.clear(AlertKey("b"), None, 1)
    wait_until(lambda: len(redis.alerts()) == 5)
    still_open = [event for event in redis.alerts() if event["camera"] != "b"]

    redis.client.flushall()
    wait_until(lambda: redis.alerts() == still_open)

    sink.stop(5)
    wait_until(lambda: query(tmp_path / "alerts.sqlite", STEPS, "SELECT * FROM undelivered") == [])
    redis.stop()
    shutil.rmtree(redis.folder / "appendonlydir")
    redis.start()
    sink, manager, _ = site_alerts()
    wait_until(lambda: redis.alerts() == still_open)

    redis.client.flushall()
    manager.clear(AlertKey("c"), None, 2)
    wait_until(lambda: len(redis.alerts()) == 4)
    sink.stop(5)
    assert story(redis)[:3] == [("a", "raised"), ("c", "raised"), ("a", "acknowledged")]
    assert story(redis)[3:] == [("c", "cleared")]


def test_an_alert_is_closed_again_when_redis_goes_back_to_a_snapshot(redis, site_alerts, tmp_path):
    _, manager, _ = site_alerts()
    manager.raise_(AlertKey("a"), None, 0)
    wait_until(redis.alerts)
    snapshot = shutil.copytree(redis.folder, tmp_path / "snapshot")
    manager.clear(AlertKey("a"), None, 1)
    wait_until(lambda: len(redis.alerts()) == 2)
    redis.stop()
    redis.folder = snapshot
    redis.start()
    wait_until(lambda: story(redis) == [("a", "raised"), ("a", "cleared")])


def test_an_alert_waits_while_the_name_of_the_stream_holds_something_else(redis, site_alerts):
    redis.client.set("crowdwatch:alerts", "text")
    sink, manager, _ = site_alerts()
    manager.raise_(AlertKey("a"), None, 0)
    assert "WRONGTYPE" in wait_until(lambda: sink.fault)
    redis.client.delete("crowdwatch:alerts")
    wait_until(lambda: story(redis) == [("a", "raised")])


@pytest.mark.parametrize(
    ("sent", "note"),
    [("Tür".encode("cp1252"), "T\ufffdr"), (b"x" * 10**6, "x" * 2000)],
    ids=["cp1252", "long"],
)
def test_any_bytes_make_a_note(redis, site_alerts, sent, note):
    _, manager, notes = site_alerts()
    manager.raise_(AlertKey("a"), None, 0)
    redis.client.set(f"crowdwatch:acknowledge:{wait_until(redis.alerts)[0]['id']}", sent)
    assert wait_until(lambda: notes)[0] == note


@pytest.mark.parametrize("option", ["ssl=true", "socket_timeout=soon", "protocol=9"])
def test_a_wrong_option_in_the_address_is_a_mistake_in_the_settings(option, tmp_path):
    with pytest.raises(InputError, match="does not accept the options after the"):
        site_in(tmp_path, redis=f"redis://127.0.0.1:1/0?{option}")


@pytest.mark.parametrize("option", ["encoding=none", "socket_timeout=-1"])
def test_an_option_that_fails_only_in_use_is_a_fault_and_no_crash(option, redis, tmp_path, cleanup):
    site, log = site_in(tmp_path, redis=f"{redis.url}?{option}"), AlertLog(tmp_path)
    cleanup(log.stop, 5)
    refuse_taken_names(site.redis, site)
    sink = RedisSink(site.redis, site, log, print, print, print)
    wait_until(lambda: sink.fault)
    sink.stop(5)
    assert sink.crash is None
