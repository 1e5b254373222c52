"""State folders that earlier releases wrote, through `tools/save_state.py`, open whole."""

import json
import shutil
from datetime import datetime, timedelta

import pytest

import pipeline
from ehnet.data.labels import read_examples
from pipeline.runtime.embedded_redis import free_port
from pipeline.storage.alert_log import STEPS
from pipeline.storage.database import query
from pipeline.storage.history_format import LIVE_STEPS
from tests.support import wait_until
from tests.support.dot_counter import find_dots
from tests.support.running import call, crowdwatch
from tools.save_state import STATES, settings


def reported(folder, site, *options):
    """Returns the report in the columns and the spelling of time that those releases had."""
    (folder / "report.yaml").write_text(json.dumps(site | {"timezone": "UTC"}))
    lines = crowdwatch("report", folder / "report.yaml", *options).stdout.splitlines()
    return [",".join(line.replace("+00:00", "Z").split(",")[:8]) for line in lines]


def after(report):
    return (
        datetime.fromisoformat(max(report[1:]).split(",")[0]) + timedelta(seconds=1)
    ).isoformat()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_history_alerts_and_labels_are_all_there_and_open_alerts_go_on(
    release, tmp_path, redis, rtsp_server, publish, dot_clips, start_dot_run, webhook
):
    state = shutil.copytree(STATES / release / "state", tmp_path / "state")
    before = json.loads((STATES / release / "replies.json").read_text())
    rows = query(state / "alerts.sqlite", STEPS, "SELECT json FROM events ORDER BY number")
    stored = [json.loads(text) for (text,) in rows]
    assert len(stored) == 7
    server, port = rtsp_server(), free_port()
    camera, received = publish(dot_clips[50], server.url("gate")), webhook(port)
    site = settings(server.url("gate"), redis.url, port)

    assert reported(tmp_path, site) == before["report"]

    run = start_dot_run(site)
    redis.wait_for_counts("gate", 10)
    assert redis.alerts() == stored
    wait_until(lambda: len(received) == 7)
    assert [json.loads(text) for _, text in received] == stored
    no_clips = {"snapshot": None, "clip": None}
    for now, then in zip(call(run, "/api/alerts")[1], before["alerts"], strict=True):
        assert {key: now[key] for key in then | no_clips} == then | no_clips
    labels = state / "labels" / "gate"
    stills, people = call(run, "/api/cameras/gate/stills")[1], before["stills"]["people"]
    assert (stills["stills"], stills["people"], stills["folder"]) == (1, people, str(labels))
    assert [len(each.points) for each in read_examples(labels)] == [people]

    camera.clip = dot_clips[5]
    wait_until(lambda: len(redis.alerts()) == 9)
    run.stop()
    assert {(e["id"], e["event"], e.get("note")) for e in redis.alerts()[7:]} == {
        (alert["id"], "cleared", alert.get("note")) for alert in before["alerts"] if alert["open"]
    }
    assert query(state / "history.sqlite", LIVE_STEPS, "PRAGMA user_version") == [(2,)]
    assert reported(tmp_path, site, "--to", after(before["report"])) == before["report"]


def test_the_history_of_a_file_is_all_there_and_stays_beside_the_next(tmp_path, dot_clips):
    shutil.copytree(STATES / "0.3.0" / "state", tmp_path / "state")
    before = json.loads((STATES / "0.3.0" / "replies.json").read_text())["recording_report"]
    own = [line for line in before if line.startswith("time,") or ",gate,,," in line]
    own = [line for line in own if not line.endswith(",,,,")]
    camera = {"source": str(dot_clips[5]), "starts_at": "2100-01-01 00:00"}
    site = {"redis": "embedded", "cameras": {"gate": camera}}
    period = ("--camera", "gate", "--to", after(own))
    assert len(own) >= 3
    assert reported(tmp_path, site, *period) == own
    pipeline.run(tmp_path / "report.yaml", counter=find_dots)
    assert reported(tmp_path, site, *period) == own
    assert reported(tmp_path, site, "--camera", "gate", "--from", "2100-01-01")[1:] == [
        f"2100-01-01T00:00:0{second}Z,gate,,,5.0,5,," for second in (0, 1)
    ]
