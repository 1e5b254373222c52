"""The real command and a real Redis, as separate processes."""

import http.client
import json
import re
import signal
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import psutil
import redis
import yaml

from pipeline.concurrency.child_process import tethered
from pipeline.runtime.embedded_redis import free_port, wait_for_port
from tests.support import wait_until

COMMAND = [sys.executable, "-P", "-m", "pipeline"]


def crowdwatch(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


class RedisServer:
    """Keeps its data across a restart, and records all that is published."""

    def __init__(self, folder):
        self.port, self.folder = free_port(), folder
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(
            port=self.port, host="127.0.0.1", decode_responses=True, retry=None
        )
        self.messages = []
        self.start()

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--appendonly", "yes", *more]
        command = tethered("redis-server", *options, "--dir", str(self.folder), "--save", "")
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for_port(self.port)
        wait_until(lambda: not self.client.info("persistence")["loading"])
        subscription = redis.Redis("127.0.0.1", self.port, socket_timeout=None, retry=None).pubsub()
        subscription.psubscribe("crowdwatch:*")
        subscription.get_message(timeout=5)
        threading.Thread(target=self._listen, args=(subscription,), daemon=True).start()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listen(self, subscription):
        try:
            for item in subscription.listen():
                payload = json.loads(item["data"]) | {"heard_at": time.time()}
                self.messages.append((item["channel"].decode(), payload))
        except redis.RedisError:
            subscription.close()

    def heard(self, channel):
        return [payload for name, payload in list(self.messages) if name == f"crowdwatch:{channel}"]

    def counts(self, camera):
        return self.heard(f"counts:{camera}")

    def key(self, name):
        return json.loads(self.client.get(f"crowdwatch:{name}") or "{}")

    def state(self, camera):
        return self.key(f"status:{camera}").get("state")

    def alerts(self, metric=None):
        events = [json.loads(f["json"]) for _, f in self.client.xrange("crowdwatch:alerts")]
        return [event for event in events if metric in (None, event["metric"])]

    def events(self, metric="count"):
        return [event["event"] for event in self.alerts(metric)]

    def wait_for_counts(self, camera, more=3):
        wanted = len(self.counts(camera)) + more
        wait_until(lambda: len(self.counts(camera)) >= wanted)
        return self.counts(camera)[-1]


class Run:
    """`crowdwatch run` in the background."""

    def __init__(self, folder, settings, command=COMMAND, arguments=(), **options):
        self.config, self._log = folder / "cameras.yaml", folder / "run.log"
        self._command, self._options = [*command, "run", str(self.config), *arguments], options
        self.write(settings)
        self.start()

    def write(self, settings):
        self.config.write_text(settings if isinstance(settings, str) else yaml.safe_dump(settings))

    def start(self):
        with self._log.open("a") as log:
            command = tethered(*self._command)
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self._options)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def dashboard(self):
        return wait_until(lambda: re.findall(r"dashboard is at (\S+)/", self.log))[-1]

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0, self.log
        assert "Traceback" not in self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


def call(run, path, method="GET", body=None, headers=None):
    connection = http.client.HTTPConnection(urlsplit(run.dashboard).netloc, timeout=20)
    headers = (headers or {}) | ({"Content-Type": "application/json"} if body else {})
    connection.request(method, path, body and json.dumps(body), headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    is_json = response.headers.get_content_type() == "application/json"
    return response.status, json.loads(content) if is_json else content
