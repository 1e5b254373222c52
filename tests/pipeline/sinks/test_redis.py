from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.config.loading import build_site
from pipeline.sinks.redis import RedisSink
from pipeline.storage.alert_log import AlertLog
from tests.support import wait_until


def test_an_alert_that_was_sent_but_not_noted_as_sent_is_not_sent_again(tmp_path, redis):
    site = build_site({"cameras": {"gate": {"source": "rtsp://127.0.0.1/"}}}, tmp_path)
    log = AlertLog(tmp_path)
    alert_manager = AlertManager(lambda event: log.record(event, ["redis"]))
    alert_manager.raise_(AlertKey("gate", metric="count", threshold=1), 2, 0)
    log.stop(5)
    sink = RedisSink(redis.url, site, log, print)
    wait_until(redis.alerts)
    sink.stop(5)

    log = AlertLog(tmp_path)
    assert log.left_open == list(alert_manager.open.values())
    sink = RedisSink(redis.url, site, log, print)
    sink.stop(5)
    log.stop(5)
    assert redis.events() == ["raised"]
    assert not log.undelivered("redis")
