"""Has a release write a state folder for the upgrade test: `python -m tools.save_state CODE NAME`.

CODE is a folder with that release's `pipeline` and `ehnet`. The result goes to
tests/pipeline/storage/states/NAME, along with what the release itself reported about it. Needs
mediamtx.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from pipeline.runtime.embedded_redis import free_port
from pipeline.simulation.rtsp import Publisher, RtspServer
from tests.support import ROOT, scenes, wait_until
from tests.support.running import Run, call, crowdwatch

STATES = ROOT / "tests" / "pipeline" / "storage" / "states"


def settings(source, redis_url, webhook_port):
    timing = {"for": 0.5, "clear_for": 1}
    whole = {"polygon": [[0, 0], [1, 0], [1, 1], [0, 1]], "area_m2": 10}
    dense = {"zone": "Tür", "metric": "density", "above": 3, "severity": "critical", **timing}
    return {
        "redis": redis_url,
        "web": {"port": 0},
        "notify": {"ops": {"url": f"json://127.0.0.1:{webhook_port}/", "format": "json"}},
        "cameras": {"gate": {"source": source, "zones": {"Tür": whole}, "alerts": [dense]}},
        "groups": {"all": {"zones": ["gate"], "alerts": [{"above": 30, **timing}]}},
    }


def save(folder, stack, code, target):
    """Two alerts rise, clear and rise again while neither Redis nor the webhook answers."""
    clips = {n: scenes.clip(folder / f"{n}.mp4", lambda _, n=n: n, 2) for n in (5, 50)}
    server = RtspServer(folder)
    camera = Publisher(clips[50], server.url("gate"))
    environment = os.environ | {"PYTHONPATH": str(code)}
    site = settings(server.url("gate"), f"redis://127.0.0.1:{free_port()}", free_port())
    run = Run(folder, site, env=environment)
    for end in (server.stop, camera.stop, run.kill):
        stack.callback(end)
    for people, still_open in ((50, 2), (5, 0), (50, 2)):
        camera.clip = clips[people]
        wait_until(lambda n=still_open: len(call(run, "/api/alerts?only_open=true")[1]) == n)
    dense = next(a for a in call(run, "/api/alerts")[1] if a["camera"] and a["open"])
    call(run, f"/api/alerts/{dense['id']}/acknowledge", "POST", {"note": "Ordner an der Tür"})
    still = call(run, "/api/cameras/gate/stills", "POST")[1]
    path = f"/api/cameras/gate/stills/{still['id']}"
    stills = call(run, path, "PUT", {"points": still["points"][2:]})[1]
    wait_until(lambda: "acknowledged" in [a["event"] for a in call(run, "/api/alerts")[1]])
    alerts = call(run, "/api/alerts")[1]
    run.stop()

    del stills["folder"]
    for alert in alerts:
        del alert["snapshot"], alert["clip"]
    report = crowdwatch("report", run.config, env=environment).stdout
    replies = {"alerts": alerts, "stills": stills, "report": report.splitlines()}
    report = crowdwatch("report", _play(folder, clips[50], environment), env=environment).stdout
    replies["recording_report"] = report.splitlines()
    shutil.copytree(
        folder / "state", target / "state", ignore=shutil.ignore_patterns("clips", "views")
    )
    (target / "replies.json").write_text(json.dumps(replies, indent=1) + "\n")


def _play(folder, clip, environment):
    """Has the same camera read a file, and returns those settings."""
    config = folder / "recording.yaml"
    config.write_text(json.dumps({"redis": "embedded", "cameras": {"gate": {"source": str(clip)}}}))
    # A run ends the open alerts of cameras that are not live, so it must not see the log.
    log = (folder / "state" / "alerts.sqlite").rename(folder / "alerts.sqlite")
    crowdwatch("run", config, env=environment)
    log.replace(folder / "state" / "alerts.sqlite")
    return config


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        save(Path(folder), stack, Path(sys.argv[1]).resolve(), STATES / sys.argv[2])
