"""State folders that earlier releases wrote, through `tools/save_state.py`, open whole."""

import json
import shutil

import pytest

from ehnet.data.labels import read_examples
from pipeline.runtime.embedded_redis import free_port
from pipeline.storage.alert_log import STEPS
from pipeline.storage.database import query
from tests.support import wait_until
from tests.support.running import call, crowdwatch
from tools.save_state import STATES, settings


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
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

    (tmp_path / "report.yaml").write_text(json.dumps(site))
    assert crowdwatch("report", tmp_path / "report.yaml").stdout.splitlines() == before["report"]

    run = start_dot_run(site)
    redis.wait_for_counts("gate", 10)
    assert redis.alerts() == stored
    wait_until(lambda: len(received) == 7)
    assert [json.loads(text) for _, text in received] == stored
    no_clips = {"snapshot": None, "clip": None}
    for now, then in zip(call(run, "/api/alerts")[1], before["alerts"], strict=True):
        assert {key: now[key] for key in then | no_clips} == then | no_clips
    labels = state / "labels" / "gate"
    assert call(run, "/api/cameras/gate/stills")[1] == before["stills"] | {"folder": str(labels)}
    assert [len(each.points) for each in read_examples(labels)] == [before["stills"]["people"]]

    camera.clip = dot_clips[5]
    wait_until(lambda: len(redis.alerts()) == 9)
    run.stop()
    assert {(e["id"], e["event"], e.get("note")) for e in redis.alerts()[7:]} == {
        (alert["id"], "cleared", alert.get("note")) for alert in before["alerts"] if alert["open"]
    }
