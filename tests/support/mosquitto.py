"""A real MQTT broker on loopback."""

import os
import shutil
import signal
import subprocess
import threading

import paho.mqtt.client as mqtt

from pipeline.concurrency.child_process import tethered
from pipeline.runtime.embedded_redis import free_port, wait_for_port
from tests.support import require


class Mosquitto:
    """A broker, with a subscriber that collects each topic and payload in `messages`.

    `settings` are more lines for its file. The subscriber's session is a persistent one.
    """

    def __init__(self, folder, *settings):
        found = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        self._program, self.port, self.messages = require(found, "mosquitto"), free_port(), []
        self._config = folder / "mosquitto.conf"
        # Started by root, it would change its user, and so no longer end with the tests.
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "user root"]
        self._config.write_text("\n".join([*lines, *settings]))
        self.start()

    def start(self):
        command = tethered(self._program, "-c", str(self._config))
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for_port(self.port)
        subscribed = threading.Event()
        self._client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "tests", False)
        client.on_message = lambda _, __, item: self.messages.append((item.topic, item.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert subscribed.wait(30)

    def stop(self, how=signal.SIGKILL):
        self._client.disconnect()
        self._client.loop_stop()
        self.process.send_signal(how)
        self.process.wait()
