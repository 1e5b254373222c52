"""Publishing to an MQTT broker. docs/integrations.md lists the topics."""

import contextlib
import hashlib
import socket
import time
from dataclasses import dataclass, field

from pipeline.config.mqtt import Mqtt
from pipeline.config.site import Site
from pipeline.messages.alert import AlertEvent
from pipeline.messages.base import Message
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.durable import DurableSink
from pipeline.sinks.mqtt_connection import MqttConnection, PublishRefused
from pipeline.sinks.mqtt_topics import (
    OFFLINE,
    ONLINE,
    availability_topics,
    discovery_messages,
    topic,
)
from pipeline.storage.alert_log import AlertLog

FRESH_S = 2


@dataclass(frozen=True)
class _Update:
    """A message about a camera or a group, or the news that its count is unknown."""

    kind: str
    name: str
    message: Message | None
    queued_at: float = field(default_factory=time.monotonic)


class MqttSink(DurableSink[_Update]):
    """Sends each alert event at least once and in order, and other messages while they are fresh.

    It also keeps the broker's retained messages true: availability, and Home Assistant's sensors.
    """

    def __init__(self, settings: Mqtt, site: Site, alert_log: AlertLog) -> None:
        super().__init__(f"MQTT at {settings.address.shown}", 20_000, "mqtt", alert_log)
        self.site, self._settings, self._prefix = site, settings, site.prefix
        self._availability = topic(site.prefix, "availability")
        # With the same id, a new connection replaces a broken one before that one's will is due.
        place = f"{socket.gethostname()} {site.state_dir}".encode()
        self._client_id = f"crowdwatch{hashlib.sha256(place).hexdigest()[:12]}"
        self._connection: MqttConnection | None = None
        self._announced: Site | None = None
        self._retained: dict[str, str] = {}
        self.start()

    def on_count(self, message: CountMessage) -> None:
        self.put(_Update("counts", message.camera, message))

    def on_count_lost(self, camera: str) -> None:
        self.put(_Update("counts", camera, None))

    def on_status(self, message: StatusMessage) -> None:
        self.put(_Update("status", message.camera, message))

    def on_group(self, message: GroupMessage) -> None:
        self.put(_Update("groups", message.group, message))

    def work(self) -> bool:
        try:
            connection = self._connect()
            if self._announced is not self.site:
                self._announce(connection, self.site)
            for update in self.take():
                self._send_update(connection, update)
            connection.flush()
            self.send_unsent_alerts()
        except PublishRefused:
            raise
        except OSError:
            self.queue.clear()
            self._disconnect()
            raise
        return True

    def finish(self) -> None:
        if self._connection:
            with contextlib.suppress(OSError):
                self._connection.deliver(self._availability, OFFLINE, retain=True)
        self._disconnect()

    def send_alert(self, event: AlertEvent) -> None:
        self._connect().deliver(topic(self._prefix, "alerts"), event.to_json())

    def _connect(self) -> MqttConnection:
        will = (self._availability, OFFLINE)
        self._connection = self._connection or MqttConnection(self._settings, self._client_id, will)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        # A broker that restarts may have forgotten what it retained.
        self._connection, self._announced = None, None
        self._retained = dict.fromkeys(self._retained, "")

    def _announce(self, connection: MqttConnection, site: Site) -> None:
        """No camera is available until it has a count, and what a reload removed is deleted."""
        wanted = {name: self._retained.get(name) or OFFLINE for name in availability_topics(site)}
        wanted |= discovery_messages(site) if self._settings.discovery else {}
        for name in self._retained.keys() - wanted.keys():
            connection.send(name, "", retain=True)
            del self._retained[name]
        for name, text in wanted.items():
            self._retain(connection, name, text)
        connection.deliver(self._availability, ONLINE, retain=True)
        self._announced = site

    def _send_update(self, connection: MqttConnection, update: _Update) -> None:
        message = update.message if time.monotonic() - update.queued_at < FRESH_S else None
        if message:
            connection.send(topic(self._prefix, update.kind, update.name), message.to_json())
        kind = "cameras" if update.kind == "counts" else update.kind
        availability = topic(self._prefix, "availability", kind, update.name)
        # This follows the count, so that a sensor never comes back with its old value.
        if availability in self._retained:
            is_known = getattr(message, "count", None) is not None
            is_known = is_known and not getattr(message, "partial", False)
            self._retain(connection, availability, ONLINE if is_known else OFFLINE)

    def _retain(self, connection: MqttConnection, name: str, text: str) -> None:
        if self._retained.get(name) != text:
            connection.send(name, text, retain=True)
            self._retained[name] = text
