"""The sinks that a site has one of, behind a method for each thing that can happen."""

import logging
from collections.abc import Callable
from typing import Any

from pipeline.analysis.zone_stats import Reading
from pipeline.concurrency.output_thread import OutputThread, close_all
from pipeline.config.site import Site
from pipeline.messages.base import Message, describe_alert, message, timestamp
from pipeline.sinks.notification import NotificationSink
from pipeline.sinks.redis import TARGET, RedisSink
from pipeline.storage.alert_log import AlertLog
from pipeline.storage.history import HistoryWriter, Series
from pipeline.video.clips import ClipRecorder, ClipRequest, FindSnapshots

log = logging.getLogger(__name__)


class Outputs:
    """Called from the main loop only. Only closing waits for anything."""

    def __init__(
        self,
        site: Site,
        redis_url: str,
        on_acknowledge: Callable[[str, str], None],
        find_snapshots: FindSnapshots,
    ) -> None:
        self.alert_log = AlertLog(site.state_dir)
        self.redis = RedisSink(redis_url, self.alert_log, on_acknowledge)
        self.history = HistoryWriter(site.state_dir, site.history_days)
        self.clips = (
            ClipRecorder(site.state_dir, find_snapshots, site.recordings) if site.web else None
        )
        self._notifiers: dict[str, NotificationSink] = {}
        self._retired: list[NotificationSink] = []
        self.configure(site)

    def configure(self, site: Site) -> None:
        self.history.days = site.history_days
        if self.clips:
            self.clips.limits = site.recordings
        for name in self._notifiers.keys() - site.notify.keys():
            self._retired = [*self._retired[-100:], self._notifiers.pop(name)]
            self._retired[-1].close(0)
        for name, settings in site.notify.items():
            if name not in self._notifiers:
                self._notifiers[name] = NotificationSink(name, settings, self.alert_log)
            self._notifiers[name].settings = settings

    def count(self, payload: Message, at: float, read_at: float, valid_s: float) -> None:
        """`at` is the wall-clock time for the history."""
        self.redis.count(payload, read_at, valid_s)
        self.history.put((Series(payload["camera"]), at, payload))
        for zone, reading in payload["zones"].items():
            self.history.put((Series(payload["camera"], zone), at, reading))

    def group(self, reading: Reading, at: float) -> Message:
        payload = message(**reading, at=timestamp())
        self.redis.group(payload)
        if not reading["partial"]:
            self.history.put((Series(group=reading["group"]), at, reading))
        return payload

    def alert(self, event: Message) -> Message:
        payload = message(**event | {"at": timestamp()})
        notifiers = [notifier for notifier in self._notifiers.values() if notifier.wants(payload)]
        entry = self.alert_log.record(payload, [TARGET, *(n.target for n in notifiers)])
        self.redis.alert(entry)
        for notifier in notifiers:
            notifier.put(entry)
        level = logging.WARNING if event["event"] == "raised" else logging.INFO
        log.log(level, "alert %s: %s [%s]", event["event"], describe_alert(payload), event["id"])
        return payload

    def keep_evidence(self, alert_id: str, camera: str, pts: float) -> None:
        if self.clips:
            self.clips.put(ClipRequest(alert_id, camera, pts))

    def faults(self) -> list[str]:
        return [sink.fault for sink in self.sinks if sink.fault]

    @property
    def sinks(self) -> list[OutputThread[Any]]:
        """The alert log is last, so that it notes what the others deliver as they close."""
        clips = [self.clips] if self.clips else []
        return [self.redis, *clips, self.history, *self._notifiers.values(), self.alert_log]

    def close(self) -> None:
        close_all([*self._retired, *self.sinks])
        if self.redis.alerts:
            log.warning("%d alert events wait in the log for Redis", len(self.redis.alerts))
