"""One connection to an MQTT broker."""

import ssl
import time
from collections.abc import Callable

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from pipeline.config.mqtt import Mqtt

TIMEOUT_S = 5
KEEP_ALIVE_S = 10


class PublishRefused(OSError):
    """The broker would not take a message, although the connection is good."""


class MqttConnection:
    """Speaks MQTT 5, in which a broker says when it refuses a message. Failures are `OSError`.

    It never reconnects, since paho would then send again what had become stale meanwhile. Its
    owner's thread does all the work, and must call `flush` every few seconds.
    """

    def __init__(self, settings: Mqtt, client_id: str, will: tuple[str, str] | None = None) -> None:
        """`will` is the topic and the text that the broker retains if the connection breaks."""
        address = settings.address
        self._replies: dict[int | None, ReasonCode] = {}
        """The broker's answer to each message, by its id, and to the login under None."""
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5, reconnect_on_failure=False
        )
        client.on_connect = lambda _, __, ___, code, ____: self._replies.update({None: code})
        client.on_publish = lambda _, __, number, code, ___: self._replies.update({number: code})
        client.username_pw_set(address.username, address.password)
        if address.scheme == "mqtts":
            trusted = b"".join(settings.certificates) or None
            client.tls_set_context(ssl.create_default_context(cadata=trusted))
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.connect(*address.endpoint, KEEP_ALIVE_S)
        self._wait_until(lambda: None in self._replies)
        if self._replies[None].is_failure:
            raise OSError(f"it refused the connection: {str(self._replies[None]).lower()}")

    def send(self, topic: str, text: str, *, retain: bool = False) -> None:
        """Publishes at QoS 0."""
        self._client.publish(topic, text, retain=retain)

    def deliver(self, topic: str, text: str, *, retain: bool = False) -> None:
        """Publishes at QoS 1, and returns once the broker has taken the message."""
        self.flush()
        number = self._client.publish(topic, text, 1, retain).mid
        self._wait_until(lambda: number in self._replies)
        if self._replies[number].is_failure:
            raise PublishRefused(f"it refused {topic}: {str(self._replies[number]).lower()}")

    def flush(self) -> None:
        """Sends whatever waits, and keeps the connection alive."""
        self._step(0)
        self._wait_until(lambda: not self._client.want_write())
        self._replies.clear()

    def close(self) -> None:
        """Ends the connection in a way that makes the broker publish the will."""
        if connection := self._client.socket():
            connection.close()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError("it does not answer")
            try:
                self._step(0.1)
            except ConnectionError:
                # A broker that refuses a login answers, and then hangs up.
                if not condition():
                    raise

    def _step(self, timeout_s: float) -> None:
        try:
            outcome = self._client.loop(timeout_s)
        except Exception:
            # paho's parser lets errors of any kind through when it is given other bytes.
            outcome = paho.MQTT_ERR_PROTOCOL
        if outcome == paho.MQTT_ERR_PROTOCOL:
            raise ConnectionError("it does not speak MQTT 5 on this port")
        if outcome != paho.MQTT_ERR_SUCCESS:
            raise ConnectionError("the connection was lost")
