"""Where the coordinator's messages go."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from pipeline.concurrency.output_thread import OutputThread, stop_all
from pipeline.config.site import Site
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.base import Sink
from pipeline.sinks.durable import DurableSink
from pipeline.sinks.mqtt import MqttSink
from pipeline.sinks.notification import NotificationSink
from pipeline.sinks.redis import RedisSink
from pipeline.sinks.threaded import ThreadedSink
from pipeline.storage.alert_log import AlertLog
from pipeline.storage.history import HistoryWriter
from pipeline.storage.recordings import RecordingsWriter
from pipeline.storage.views import ViewStore
from pipeline.video.clips import ClipRecorder, ClipRequest, FindSnapshots

log = logging.getLogger(__name__)


class Outputs:
    """Hands each message to every sink, and each alert to the log. It also owns the histories.

    Only the main loop calls it. Each output has its own thread, so only `close` waits for anything.
    """

    def __init__(
        self,
        site: Site,
        redis_url: str,
        extra_sinks: Iterable[Sink],
        on_acknowledge: Callable[[str, str], None],
        on_accept_view: Callable[[str, str], None],
        on_correct: Callable[[str, int], None],
        find_snapshots: FindSnapshots,
    ) -> None:
        self.views = ViewStore(site.state_dir)
        self.alert_log = AlertLog(site.state_dir)
        self.open_alerts = {event.id: event for event in self.alert_log.left_open}
        """The last event of each, by id. It is replaced whole, since other threads read it."""
        self.redis = RedisSink(
            redis_url, site, self.alert_log, on_acknowledge, on_accept_view, on_correct
        )
        self._mqtt = [MqttSink(site.mqtt, site, self.alert_log)] if site.mqtt else []
        self.history = HistoryWriter(site.state_dir, site.history_days)
        self.recordings = RecordingsWriter(site.state_dir)
        self.clips = (
            ClipRecorder(site.state_dir, find_snapshots, site.recordings) if site.web else None
        )
        live = any(camera.source.live for camera in site.cameras.values())
        self._extra_sinks = [ThreadedSink(sink, live=live) for sink in extra_sinks]
        self._notifications: dict[str, NotificationSink] = {}
        self._retired: list[NotificationSink] = []
        self._sinks: list[DurableSink[Any] | ThreadedSink] = []
        self.configure(site)

    @property
    def threads(self) -> list[OutputThread[Any]]:
        """The alert log is last, so that it can note what the others deliver as they stop."""
        clips = [self.clips] if self.clips else []
        return [self.history, self.recordings, self.views, *self._sinks, *clips, self.alert_log]

    def configure(self, site: Site) -> None:
        self.redis.site, self.history.days = site, site.history_days
        for mqtt in self._mqtt:
            mqtt.site = site
        if self.clips:
            self.clips.limits = site.recordings
        for name in self._notifications.keys() - site.notify.keys():
            self._retired = [*self._retired[-100:], self._notifications.pop(name)]
            self._retired[-1].stop(0)
        for name, settings in site.notify.items():
            if name not in self._notifications:
                self._notifications[name] = NotificationSink(
                    name, settings, self.alert_log, lambda: self.open_alerts
                )
            self._notifications[name].settings = settings
        self._sinks = [self.redis, *self._mqtt, *self._notifications.values(), *self._extra_sinks]

    def publish_count(self, message: CountMessage) -> None:
        for sink in self._sinks:
            sink.on_count(message)

    def withdraw_count(self, camera: str) -> None:
        for sink in self._sinks:
            sink.on_count_lost(camera)

    def publish_status(self, message: StatusMessage) -> None:
        for sink in self._sinks:
            sink.on_status(message)

    def publish_group(self, message: GroupMessage) -> None:
        for sink in self._sinks:
            sink.on_group(message)

    def publish_alert(self, event: AlertEvent) -> None:
        durable = [sink for sink in self._sinks if isinstance(sink, DurableSink)]
        self.alert_log.record(event, [sink.target for sink in durable if sink.wants(event)])
        open_alerts = self.open_alerts | {event.id: event}
        if not event.is_open:
            del open_alerts[event.id]
        self.open_alerts = open_alerts
        for sink in self._sinks:
            sink.on_alert(event)
        level = logging.WARNING if event.event == "raised" else logging.INFO
        log.log(level, "alert %s: %s [%s]", event.event, event.describe(), event.id)

    def request_clip(self, alert_id: str, camera: str, pts: float) -> None:
        if self.clips:
            self.clips.put(ClipRequest(alert_id, camera, pts))

    def faults(self) -> list[str]:
        faults = (self.redis.conflict, *(thread.fault for thread in self.threads))
        return [fault for fault in faults if fault]

    def close(self) -> None:
        stop_all([*self._retired, *self.threads])
        for sink in self._sinks:
            if isinstance(sink, DurableSink) and (unsent := len(sink.unsent_alerts)):
                log.warning("%d alert events wait in the log for %s", unsent, sink.name)
