"""A site's messages reach a real broker, and Home Assistant never takes unknown for zero."""

import json
import re
import signal
import socketserver
import subprocess

import jinja2
import pytest

from ehnet.errors import InputError
from pipeline.config.loading import build_site, parse_site
from pipeline.config.mqtt import Mqtt
from pipeline.runtime.embedded_redis import free_port
from pipeline.sinks.mqtt_connection import MqttConnection, PublishRefused
from pipeline.sinks.mqtt_topics import discovery_messages
from tests.support import dots, wait_until
from tests.support.certificates import LOOPBACK
from tests.support.doors import DOOR
from tests.support.mosquitto import Mosquitto
from tests.support.running import crowdwatch

RULE = {"above": 30, "for": 0.5, "clear_for": 1}
ZONE = 'l\'entrée "A" }}'
SENSOR_KEYS = {
    *("availability", "availability_mode", "device", "expire_after", "icon", "name", "origin"),
    *("state_class", "state_topic", "unique_id", "unit_of_measurement", "value_template"),
}
"""Those that we use of the keys in Home Assistant's documentation of the MQTT sensor."""


@pytest.fixture
def start_broker(tmp_path, cleanup):
    def start(*lines):
        broker = Mosquitto(tmp_path, *lines)
        cleanup(broker.stop)
        return broker

    return start


def heard(broker, topic):
    return [json.loads(payload) for name, payload in list(broker.messages) if name == topic]


def sensors(broker):
    """Each discovered sensor's state, by the rules of Home Assistant's documentation."""
    last, states = {name: payload.decode() for name, payload in list(broker.messages)}, {}
    for name, text in last.items():
        if name.startswith("homeassistant/") and text:
            config = json.loads(text)
            assert re.fullmatch(r"[a-zA-Z0-9_-]+", config["unique_id"])
            assert name == f"homeassistant/sensor/{config['unique_id']}/config"
            assert (set(config), config["availability_mode"]) == (SENSOR_KEYS, "all")
            state = "unavailable"
            if all(last.get(each["topic"]) == "online" for each in config["availability"]):
                payload = json.loads(last[config["state_topic"]])
                state = jinja2.Template(config["value_template"]).render(value_json=payload)
            states[f"{config['device']['name']}: {config['name']}"] = state
    return states


def test_home_assistant_sees_each_count_and_no_zero_when_a_camera_or_the_site_is_down(
    redis, rtsp_server, publish, start_dot_run, dot_clips, start_broker
):
    server, broker = rtsp_server(), start_broker()
    gate = publish(dot_clips[50], server.url("gate"))
    publish(dot_clips[5], server.url("hall"))
    cameras = {
        "gate #1": {"source": server.url("gate"), "zones": {ZONE: {"polygon": dots.LEFT}}},
        "hall": {"source": server.url("hall")},
    }
    settings = {"redis": redis.url, "mqtt": {"url": f"mqtt://127.0.0.1:{broker.port}"}}
    groups = {"both": {"zones": list(cameras)}}
    run = start_dot_run(settings | {"cameras": cameras, "groups": groups})
    names = ["gate #1: People", f"gate #1: People in {ZONE}", "both: People", "hall: People"]

    def wait_for(*states):
        wait_until(lambda: sensors(broker) == dict(zip(names, states, strict=True)))

    wait_for("50", "30", "55", "5")
    count = heard(broker, "crowdwatch/counts/gate %231")[-1]
    (same,) = wait_until(lambda: [c for c in redis.counts("gate #1") if c["pts"] == count["pts"]])
    assert count | {key: same[key] for key in ("heard_at", "latency_ms")} == same
    wait_until(lambda: heard(broker, "crowdwatch/status/hall")[-1]["state"] == "online")

    gate.stop()
    wait_for("unavailable", "unavailable", "unavailable", "5")
    gate.start()
    wait_for("50", "30", "55", "5")

    run.write(settings | {"cameras": {"hall": cameras["hall"]}})
    run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: sensors(broker) == {"hall: People": "5"})
    run.kill()
    wait_until(lambda: sensors(broker) == {"hall: People": "unavailable"})
    assert broker.messages[-1] == ("crowdwatch/availability", b"offline")


def test_home_assistant_gets_todays_totals_waits_and_the_people_inside(tmp_path):
    zones = {ZONE: {"polygon": dots.LEFT, "dwell": True}}
    cameras = {"gate": {"source": "rtsp://h/", "zones": zones, "lines": DOOR}}
    site = build_site({"cameras": cameras, "groups": {"hall": {"doors": ["gate/door"]}}}, tmp_path)
    today = {"in_today": 7, "out_today": 2}
    payload = {"count": 5, "uncertain": True, **today, "lines": {"door": today}}
    payload["zones"] = {ZONE: {"count": 3, "wait_s": 60}}
    configs = {each["name"]: each for each in map(json.loads, discovery_messages(site).values())}

    def render(name, key="value_template"):
        return json.loads(jinja2.Template(configs[name][key]).render(value_json=payload))

    assert {name: render(name) for name in configs} == {
        "People": 5,
        f"People in {ZONE}": 3,
        f"Wait in {ZONE}": 60,
        "In at door today": 7,
        "Out at door today": 2,
        "People inside": 5,
        "In today": 7,
        "Out today": 2,
    }
    assert render("People inside", "json_attributes_template") == {"uncertain": True}


def test_alerts_outlast_a_restart_of_the_broker_and_of_the_site(
    redis, rtsp_server, publish, start_dot_run, dot_clips, start_broker, tmp_path
):
    server = rtsp_server()
    broker = start_broker("persistence true", f"persistence_location {tmp_path}/")
    gate = publish(dot_clips[5], server.url("gate"))
    camera = {"source": server.url("gate"), "alerts": [RULE]}
    mqtt = {"url": f"mqtt://127.0.0.1:{broker.port}", "discovery": False}
    run = start_dot_run({"redis": redis.url, "mqtt": mqtt, "cameras": {"gate": camera}})
    wait_until(lambda: heard(broker, "crowdwatch/counts/gate"))

    broker.stop(signal.SIGTERM)
    gate.clip = dot_clips[50]
    wait_until(redis.alerts)
    fault = f"MQTT at {mqtt['url']}: Connection refused"
    wait_until(lambda: redis.key("status:gate")["faults"] == [fault])
    broker.start()
    wait_until(lambda: heard(broker, "crowdwatch/alerts"))
    wait_until(lambda: redis.key("status:gate")["faults"] == [])

    broker.stop(signal.SIGTERM)
    gate.clip = dot_clips[5]
    wait_until(lambda: "cleared" in redis.events())
    run.stop()
    broker.start()
    run.start()
    wait_until(lambda: len(heard(broker, "crowdwatch/alerts")) == 2)
    assert "mqtt: mqtt://127.0.0.1" in crowdwatch("check", run.config, "--probe").stdout
    run.stop()
    assert heard(broker, "crowdwatch/alerts") == redis.alerts()
    assert sensors(broker) == {}
    wait_until(lambda: broker.messages[-1] == ("crowdwatch/availability", b"offline"))


def test_tls_is_verified_and_a_refused_login_or_topic_is_named(start_broker, issue, tmp_path):
    identity, port = issue("CN=broker", LOOPBACK), free_port()
    users, rights = tmp_path / "users", tmp_path / "rights"
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "site", "s3cret#"], check=True)
    rights.write_text("topic read #\nuser site\ntopic write allowed\n")
    broker = start_broker(
        *(f"password_file {users}", f"acl_file {rights}", f"listener {port} 127.0.0.1"),
        *(f"certfile {identity.path}", f"keyfile {identity.key_path}"),
    )

    def connect(**settings):
        login = {"url": f"mqtts://127.0.0.1:{port}", "username": "site", "password": "s3cret#"}
        return MqttConnection(Mqtt.model_validate(login | settings), "")

    with pytest.raises(OSError, match="certificate verify failed"):
        connect()
    with pytest.raises(OSError, match="it refused the connection: not authorized"):
        connect(certificate=identity.path, password="wrong")
    connection = connect(certificate=identity.path)
    with pytest.raises(PublishRefused, match="it refused other: not authorized"):
        connection.deliver("other", "1")
    connection.deliver("allowed", "2")
    connection.close()
    assert wait_until(lambda: broker.messages) == [("allowed", b"2")]


def test_a_server_that_is_no_broker_is_a_fault_and_no_crash(http_server):
    class WebServer(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n" + 200 * b"x")
            while self.request.recv(1000):
                pass

    settings = Mqtt(url=f"mqtt://127.0.0.1:{http_server(WebServer).server_port}")
    with pytest.raises(OSError, match="it does not speak MQTT 5 on this port"):
        MqttConnection(settings, "")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{url: 'tcp://h'}", "mqtt.url: an address must start with mqtt://, mqtts://"),
        ("{url: 'mqtt://a..b'}", "mqtt.url: the address has no valid host and port"),
        ("{url: 'mqtt://h/site'}", "mqtt.url: nothing may follow the host"),
        ("{url: 'mqtt://h', password: x}", "mqtt.url: there is a password but no username"),
        ("{url: 'mqtt://h', certificate: a.pem}", "only an mqtts:// broker has a certificate"),
        ("{url: 'mqtts://h', certificate: a.pem}", "mqtt.certificate: No such file or directory"),
    ],
)
def test_a_broker_that_cannot_work_is_a_mistake_in_the_file(tmp_path, section, message):
    text = f"mqtt: {section}\ncameras: {{a: {{source: 'rtsp://h/s'}}}}"
    with pytest.raises(InputError, match=message):
        parse_site(text.encode(), tmp_path / "cameras.yaml")
