"""The shipped dashboard and rules, in a real Prometheus that scrapes a real run."""

import contextlib
import json
import re
import shutil
import subprocess
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

import yaml

from pipeline.concurrency.child_process import tethered
from pipeline.runtime.embedded_redis import free_port
from pipeline.simulation.camera import floor_rectangle
from tests.support import ROOT, dots, require, scenes, wait_until

RULES, DASHBOARD = ROOT / "deploy/prometheus-rules.yaml", ROOT / "deploy/grafana-dashboard.json"


def start_prometheus(folder, target, cleanup):
    """Uses the manual's settings. Returns a function that calls its API."""
    manual = (ROOT / "docs/integrations.md").read_text()
    settings = yaml.safe_load(re.search(r"```yaml\n(rule_files:.*?)```", manual, re.S)[1])
    (folder / "password").write_text("s3cret")
    job = settings["scrape_configs"][0]
    job["static_configs"][0]["targets"] = [target]
    job["authorization"]["credentials_file"] = str(folder / "password")
    job["scrape_interval"] = "2s"
    settings |= {"rule_files": [str(RULES)], "global": {"evaluation_interval": "1s"}}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    address = f"127.0.0.1:{free_port()}"
    command = tethered(
        require(shutil.which("prometheus"), "prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/samples",
        f"--web.listen-address={address}",
    )
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    cleanup(process.wait)
    cleanup(process.kill)

    def ask(route, **query):
        with urlopen(f"http://{address}/api/v1/{route}?{urlencode(query)}", timeout=20) as reply:
            return json.load(reply)["data"]

    def is_ready():
        with contextlib.suppress(OSError):
            return ask("query", query="up")["result"]

    wait_until(is_ready, 60)
    return ask


def test_every_panel_gets_data_and_the_rules_notice_what_is_wrong(
    redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path, cleanup
):
    server = rtsp_server()
    publish(dot_clips[50], server.url("gate"))
    gate = {
        "source": server.url("gate"),
        "ground": floor_rectangle(scenes.CAMERA, (0, 7), (3, 3)),
        "zones": {"left": {"polygon": dots.LEFT}},
        "lines": {"door": {"points": [[0, 0.9], [1, 0.9]]}},
        "alerts": [{"above": 30}],
    }
    settings = {
        "redis": redis.url,
        "web": {"port": 0, "password": "s3cret"},
        "notify": {"dead": {"url": f"json://127.0.0.1:{free_port()}"}},
        "offline_alert_s": 3600,
        "cameras": {"gate": gate, "hall": {"source": server.url("hall")}},
        "groups": {"all": {"zones": ["gate"]}},
    }
    run = start_dot_run(settings)
    ask = start_prometheus(tmp_path, urlsplit(run.dashboard).netloc, cleanup)

    for panel in json.loads(DASHBOARD.read_text())["panels"]:
        (target,) = panel["targets"]
        query = target["expr"].replace("$camera", ".*").replace("$__rate_interval", "1m")
        series = wait_until(lambda query=query: ask("query", query=query)["result"])
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= series[0]["metric"].keys()
    (people,) = ask("query", query="crowdwatch_people")["result"]
    assert (people["metric"]["camera"], people["value"][1]) == ("gate", "50")
    named = set(re.findall(r"crowdwatch_\w+", RULES.read_text() + DASHBOARD.read_text()))
    assert named - set(ask("label/__name__/values")) == set()

    def alerts():
        labels = [alert["labels"] for alert in ask("alerts")["alerts"]]
        # Whether frames are lost depends on the machine.
        found = {(each["alertname"], each.get("camera")) for each in labels}
        return found - {("CrowdwatchOverloaded", "gate")}

    expected = {
        ("CrowdwatchAlertOpen", "gate"),
        ("CrowdwatchCameraBlind", "hall"),
        ("CrowdwatchOutputFailing", None),
    }
    wait_until(lambda: alerts() == expected)
    assert {rule["health"] for rule in ask("rules")["groups"][0]["rules"]} == {"ok"}
    run.stop()
    wait_until(lambda: alerts() == {("CrowdwatchDown", None)})
