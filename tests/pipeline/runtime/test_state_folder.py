"""Runs that share a state folder with earlier runs and with other programs."""

import csv
import sqlite3
import time
from contextlib import closing
from datetime import datetime

from pipeline.messages.alert import AlertEvent
from pipeline.storage.alert_log import AlertLog
from tests.support import dots, wait_until
from tests.support.running import crowdwatch

RULE = {"above": 30, "for": 0.5, "clear_for": 1}


def reported(run):
    rows = csv.DictReader(crowdwatch("report", run.config, "--step", 1).stdout.splitlines())
    return [
        (row["time"], row["group"], float(row["count_mean"])) for row in rows if row["count_max"]
    ]


def test_a_replay_under_a_live_cameras_name_writes_neither_over_its_rows_nor_into_the_future(
    redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path
):
    server = rtsp_server()
    publish(dot_clips[5], server.url("gate"))
    site = {"redis": redis.url, "groups": {"all": {"zones": ["gate"]}}}
    live = site | {"cameras": {"gate": {"source": server.url("gate")}}}
    run = start_dot_run(live)
    redis.wait_for_counts("gate", 10)
    run.stop()
    before = reported(run)
    assert {row[1:] for row in before} == {("", 5), ("all", 5)}

    clip = dots.crowd_clip(tmp_path / "long.mp4", lambda _: 50, 60)
    run.write(site | {"cameras": {"gate": {"source": str(clip), "fps": 2}}})
    run.start()
    assert run.process.wait(120) == 0
    ended_at, replayed = time.time(), reported(run)
    assert {row[1:] for row in replayed} == {("", 50), ("all", 50)}
    assert len(replayed) >= 2 * 60
    assert datetime.fromisoformat(max(replayed)[0]).timestamp() <= ended_at
    run.write(live)
    assert reported(run) == before


def test_an_open_alert_goes_on_under_a_locked_log_and_an_older_double_is_ended(
    redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path
):
    log = AlertLog(tmp_path / "state")
    for name in ("older", "newer"):
        about = {"camera": "gate", "metric": "count", "threshold": 30}
        log.record(AlertEvent(id=name, event="raised", at="", **about), ["redis"])
    log.stop(5)
    server = rtsp_server()
    gate = publish(dot_clips[50], server.url("gate"))
    camera = {"source": server.url("gate"), "alerts": [RULE]}
    with closing(sqlite3.connect(log.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        run = start_dot_run({"redis": redis.url, "cameras": {"gate": camera}})
        redis.wait_for_counts("gate", 10)
    gate.clip = dot_clips[5]
    wait_until(lambda: "cleared" in redis.events())
    run.stop()
    story = [("older", "raised"), ("newer", "raised"), ("older", "ended"), ("newer", "cleared")]
    assert [(event["id"], event["event"]) for event in redis.alerts("count")] == story
    assert [(event.id, event.event) for event in log.newest(9)] == story
