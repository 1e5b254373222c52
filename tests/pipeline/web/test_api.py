import http.client
import http.server
import io
import json

import numpy as np
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from pipeline.runtime.embedded_redis import free_port
from pipeline.simulation.camera import floor_rectangle
from tests.support import dots, scenes, wait_until
from tests.support.openapi import check_reply
from tests.support.running import call, crowdwatch

RULE = {"above": 30, "for": 0.5, "clear_for": 1}
KEY = {"Authorization": "Bearer open sesame"}


@pytest.fixture
def site(redis, rtsp_server, publish, start_dot_run, dot_clips):
    def start(camera=None, **settings):
        server = rtsp_server(("viewer", "hunter2"))
        publisher = publish(dot_clips[50], server.url("gate"))
        source = {"source": server.url("gate"), "username": "viewer", "password": "hunter2"}
        cameras = {
            "gate": source | {"alerts": [RULE]} | (camera or {}),
            "down": source | {"source": server.url("x")},
        }
        run = start_dot_run(
            {"redis": redis.url, "web": {"port": 0}, "cameras": cameras, **settings}
        )
        return run, publisher, wait_until(redis.alerts)[0]["id"]

    return start


def test_with_a_password_everything_but_health_needs_it_and_guessing_is_slowed(site):
    run, _, alert = site(web={"port": 0, "password": "open sesame"})
    assert call(run, "/healthz") == (200, {"ok": True})
    assert [call(run, page)[0] for page in ("/", "/report.html")] == [303, 303]
    paths = call(run, "/openapi.json", headers=KEY)[1]["paths"]
    for path in paths.keys() - {"/healthz", "/signin", "/report.html"}:
        concrete = path.format(name="gate", alert_id=alert, still_id="0", point_id="0")
        for method in paths[path]:
            assert call(run, concrete, method.upper())[0] == 401

    cameras = call(run, "/api/cameras", headers=KEY)[1]
    assert {camera["camera"]: camera["count"] for camera in cameras} == {"gate": 50, "down": None}
    families = text_string_to_metric_families(call(run, "/metrics", headers=KEY)[1].decode())
    samples = {(s.name, s.labels.get("camera")): s.value for f in families for s in f.samples}
    assert samples["crowdwatch_people", "gate"] == 50
    assert samples["crowdwatch_camera_up", "down"] == 0
    assert ("crowdwatch_people", "down") not in samples
    assert call(run, "/api/alerts/unknown/acknowledge", "POST", headers=KEY)[0] == 404
    assert (
        call(run, f"/api/alerts/{alert}/acknowledge", "POST", headers=KEY)[1]["event"]
        == "acknowledged"
    )

    guesses = [call(run, "/signin", "POST", {"password": str(n)})[0] for n in range(6)]
    assert guesses == [401] * 5 + [429]
    assert call(run, "/api/cameras", headers=KEY)[0] == 429


def test_every_route_answers_as_openapi_describes_it_and_gives_away_no_password(site):
    camera = {
        "ground": floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5)),
        "zones": {"left": {"polygon": dots.LEFT, "flow": True}, "right": {"polygon": dots.RIGHT}},
        "lines": {"door": {"points": [[0, 0.9], [1, 0.9]]}},
    }
    run, _, alert = site(camera, groups={"both": {"zones": ["gate", "down"]}})
    api = call(run, "/openapi.json")[1]
    wait_until(lambda: call(run, "/api/alerts")[1][-1]["clip"])
    bodies = {
        "/signin": {"password": ""},
        "/api/alerts/{alert_id}/notes": {"note": "seen"},
        "/api/cameras/{name}/still-points/{point_id}": {"ignored": True},
        "/api/groups/{name}/occupancy": {"count": 3},
        "/api/pictures": {"pictures": [{"camera": "gate"}, {"camera": "down"}]},
    }
    statuses = {
        "/signin": 204,
        "/signout": 204,
        "/api/alerts/{alert_id}/notes": 204,
        "/api/cameras/{name}/accept-view": 409,
        "/api/groups/{name}/occupancy": 409,
        "/api/cameras/{name}/still-points/{point_id}": 404,
    }
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            if {"set-up", "checking"} & set(operation.get("tags", [])):
                continue
            body = bodies.get(path) if method != "get" else None
            name = "both" if path.startswith("/api/groups") else "gate"
            known = path.format(name=name, alert_id=alert, point_id="0")
            status, reply = call(run, known, method.upper(), body)
            assert status == statuses.get(path, 200), (path, reply)
            assert "hunter2" not in str(reply)
            if status == 200:
                check_reply(api, reply, operation["responses"]["200"])
            if known != path:
                unknown = path.format(name="none", alert_id="0" * 32, point_id="0")
                status, reply = call(run, unknown, method.upper(), body)
                assert status == 404
                check_reply(api, reply, operation["responses"]["4XX"])
    status, reply = call(run, "/api/alerts?limit=0")
    assert status == 422
    check_reply(api, reply, api["paths"]["/api/alerts"]["get"]["responses"]["4XX"])
    run.stop()


def test_another_site_in_the_browser_can_neither_read_nor_change(site, browser, http_server):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    run, _, alert = site()
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{http_server(Blank).server_port}/")
    outcomes = page.evaluate(
        """async ([base, alert]) => {
            const image = Object.assign(new Image(), {src: `${base}/api/cameras/gate/picture.jpg`});
            const change = fetch(`${base}/api/alerts/${alert}/acknowledge`,
                {method: "POST", mode: "no-cors"});
            const all = await Promise.allSettled(
                [fetch(`${base}/api/cameras`), image.decode(), change]);
            return all.map((outcome) => outcome.status);
        }""",
        [run.dashboard, alert],
    )
    assert outcomes == ["rejected"] * 3
    assert call(run, "/api/alerts")[1][0]["event"] == "raised"
    assert call(run, "/api/cameras", headers={"Host": "rebound.example"})[0] == 403


def test_hidden_areas_are_in_no_picture_but_their_people_are_counted(site, redis, tmp_path):
    hide = [[[0, 0.3], [0.5, 0.3], [0.5, 1], [0, 1]]]
    run, _, alert = site({"hide": hide, "overlay": "gate.mp4"})
    assert redis.wait_for_counts("gate")["count"] == 50
    still = call(run, "/api/cameras/gate/stills", "POST")[1]
    paths = ["/api/cameras/gate/picture.jpg", f"/api/cameras/gate/stills/{still['id']}.jpg"]
    paths.append(wait_until(lambda: call(run, "/api/alerts")[1][0]["snapshot"]))
    pictures = [np.asarray(Image.open(io.BytesIO(call(run, path)[1]))) for path in paths]

    setup = call(run, "/api/cameras/gate/setup")[1]
    before = run.config.read_text()
    for shapes in (
        {"zones": {"a": {"polygon": [[0, 0], [9, 9], [0, 1]]}}},
        {"source": "/dev/video0"},
    ):
        assert call(run, "/api/cameras/gate/setup", "PUT", setup | {"shapes": shapes})[0] == 422
    assert call(run, "/api/cameras/gate/setup", "PUT", setup | {"version": "old"})[0] == 409
    assert run.config.read_text() == before

    run.stop()
    for video in (next(tmp_path.glob("gate-*.mp4")), tmp_path / "state" / "clips" / f"{alert}.mp4"):
        pictures += [picture for _, picture in scenes.decode(video)]
    for picture in pictures:
        hidden, shown = picture[115:, :310, 0], picture[115:, 330:, 0]
        assert (np.abs(hidden.astype(int) - 40) < 12).mean() > 0.96
        assert (np.abs(shown.astype(int) - 40) < 12).mean() < 0.3


def test_a_webhook_gets_each_event_once_also_those_from_while_it_was_down(
    site, redis, dot_clips, webhook
):
    port = free_port()
    notify = {
        "ops": {"url": f"json://127.0.0.1:{port}/t0ken", "format": "json"},
        "people": {"url": f"json://127.0.0.1:{port}/text"},
        "boss": {"url": f"json://127.0.0.1:{port}/boss", "min_severity": "critical"},
    }
    run, publisher, alert = site(notify=notify, offline_alert_s=600)
    wait_until(lambda: "the notification 'ops'" in str(call(run, "/api/faults")))
    assert call(run, "/healthz")[0] == 200
    run.kill()
    run.start()
    redis.wait_for_counts("gate")
    received = webhook(port)
    publisher.clip = dot_clips[5]
    wait_until(lambda: len(received) == 4)
    run.stop()
    events = [json.loads(text) for path, text in received if path == "/t0ken"]
    assert [(event["id"], event["event"]) for event in events] == [
        (alert, "raised"),
        (alert, "cleared"),
    ]
    assert next(text for path, text in received if path == "/text").startswith(
        "WARNING raised: gate: count"
    )
    assert len(received) == 4
    assert "t0ken" not in run.log + str(redis.messages)


def test_saving_shapes_keeps_a_linked_file_linked_and_private(site, tmp_path):
    (real := tmp_path / "real.yaml").touch(0o600)
    (tmp_path / "cameras.yaml").symlink_to(real)
    run, _, _ = site()
    shapes = {"zones": {"left": {"polygon": dots.LEFT}}}
    setup = call(run, "/api/cameras/gate/setup")[1] | {"shapes": shapes}
    assert call(run, "/api/cameras/gate/setup", "PUT", setup)[1]["shapes"] == shapes
    assert "left:" in real.read_text()
    assert (run.config.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)


def test_a_failing_channel_is_shown_and_a_working_one_is_reminded_until_acknowledgement(
    site, redis, webhook, browser
):
    port = free_port()
    received = webhook(port)
    notify = {
        "duty": {"url": f"json://127.0.0.1:{port}/", "remind_every": 1},
        "ops": {"url": f"json://127.0.0.1:{free_port()}/t0ken"},
    }
    critical = {"alerts": [RULE | {"severity": "critical"}]}
    run, _, alert = site(critical, notify=notify, offline_alert_s=600)
    fault = "the notification 'ops': sending failed, and will be tried again: connection refused"
    wait_until(lambda: redis.key("status:gate")["faults"] == [fault])
    page = browser.new_page()
    page.goto(run.dashboard)
    page.get_by_text(fault).wait_for()
    page.close()
    assert call(run, "/healthz")[0] == 200
    assert fault in run.log

    wait_until(lambda: len(received) >= 3)
    assert call(run, f"/api/alerts/{alert}/acknowledge", "POST", {"note": "\ud800"})[0] == 422
    redis.client.set(f"crowdwatch:acknowledge:{alert}", "Tür".encode("cp1252"))
    wait_until(lambda: "acknowledged" in received[-1][1])
    redis.wait_for_counts("gate", 15)
    run.stop()
    kinds = [text.partition(":")[0].removeprefix("CRITICAL ") for _, text in received]
    assert kinds == ["raised", *["reminder"] * (len(kinds) - 2), "acknowledged"]
    assert [event.get("note") for event in redis.alerts()] == [None, "T\ufffdr"]
    assert "t0ken" not in run.log


def test_notes_add_up_by_every_way_in_and_the_note_field_stays_the_first(site, redis, dot_clips):
    run, publisher, alert = site(offline_alert_s=600)

    def post(route, note):
        return call(run, f"/api/alerts/{alert}/{route}", "POST", {"note": note})

    assert post("notes", "before")[0] == 204
    assert [post("acknowledge", note)[1]["note"] for note in ("A", "A", "B", "B", "")] == ["A"] * 5
    crowdwatch("acknowledge", alert, "--note", "by command", "--redis", redis.url)
    publisher.clip = dot_clips[5]
    wait_until(lambda: "cleared" in redis.events())
    assert post("acknowledge", "too late")[1]["event"] == "cleared"
    statuses = [post("acknowledge", "")[0], post("notes", " ")[0], post("notes", "last")[0]]
    assert statuses == [404, 422, 204]

    def steps():
        return [(step["event"], step["note"]) for step in call(run, "/api/alerts")[1][0]["steps"]]

    wait_until(lambda: steps()[-1] == ("note", "last"))
    assert steps() == [
        ("raised", None),
        ("note", "before"),
        ("acknowledged", "A"),
        ("note", "B"),
        ("note", "by command"),
        ("cleared", None),
        ("note", "too late"),
        ("note", "last"),
    ]
    assert [event.get("note") for event in redis.alerts()] == [None, "A", "A"]
