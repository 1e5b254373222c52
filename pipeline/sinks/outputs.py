"""All the sinks of a site, behind a method for each thing that can happen."""

import logging
import time
from collections.abc import Callable
from typing import Any

from ehnet.images import Picture
from pipeline.analysis.gauge import Reading
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.result import Result
from pipeline.sinks.alert_log import AlertLog
from pipeline.sinks.clips import Clips, Wanted
from pipeline.sinks.history import History, Series
from pipeline.sinks.messages import Message, count_message, describe_alert, message, timestamp
from pipeline.sinks.notifier import Notifier
from pipeline.sinks.overlay import Overlay
from pipeline.sinks.redis_sink import TARGET, RedisSink
from pipeline.sinks.sink import Sink
from pipeline.sinks.viewer import Viewer

log = logging.getLogger(__name__)

CLOSE_S = 8


class Outputs:
    """Called from the main loop only. Only closing waits for anything."""

    def __init__(
        self,
        site: Site,
        redis_url: str,
        wake: Callable[[], None],
        on_acknowledge: Callable[[str, str], None],
    ) -> None:
        self._wake = wake
        self.alert_log = AlertLog(site.state_dir)
        self.redis = RedisSink(redis_url, self.alert_log, on_acknowledge)
        self.history = History(site.state_dir, site.history_days)
        self.viewer = Viewer() if site.web else None
        self.clips = Clips(site.state_dir, self.viewer, site.recordings) if self.viewer else None
        self._overlays: dict[str, Overlay] = {}
        self._notifiers: dict[str, Notifier] = {}
        self._retired: list[Sink[Any]] = []
        self._pts: dict[str, float] = {}
        self._site = site
        self.configure(site)

    def configure(self, site: Site) -> None:
        self.history.days = site.history_days
        if self.clips:
            self.clips.limits = site.recordings
        for name, old in self._site.cameras.items():
            new = site.cameras.get(name)
            same_source = new is not None and new.source == old.source
            if name in self._overlays and not (new and same_source and new.overlay == old.overlay):
                self._retire(self._overlays.pop(name))
            if self.viewer and not (
                new and same_source and (new.hide, new.blur_heads) == (old.hide, old.blur_heads)
            ):
                self.viewer.forget(name)
        for overlay in self._overlays.values():
            overlay.limits = site.recordings
        for name in self._notifiers.keys() - site.notify.keys():
            self._retire(self._notifiers.pop(name))
        for name, settings in site.notify.items():
            if name not in self._notifiers:
                self._notifiers[name] = Notifier(name, settings, self.alert_log)
            self._notifiers[name].settings = settings
        self._site = site

    def result(self, result: Result, picture: Picture, camera: Camera, at: float) -> Message | None:
        """`at` is the wall-clock time for the history. Returns the count message, if any."""
        name, payload = result.camera, None
        self._pts[name] = result.pts
        if result.whole:
            payload = count_message(result)
            self.redis.count(payload, result.read_at, result.valid_s)
            for zone, reading in {"": result.whole, **result.zones}.items():
                self.history.put((Series(name, zone), at, reading))
        if camera.overlay:
            if name not in self._overlays or self._overlays[name].is_closing:
                limits, live = self._site.recordings, camera.source.live
                self._overlays[name] = Overlay(camera.overlay, limits, self._wake, live=live)
            self._overlays[name].put((picture.copy(), result, camera))
        if self.viewer:
            self.viewer.offer(picture, result, camera)
        return payload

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
        is_raised = event["event"] == "raised"
        if self.clips and is_raised:
            # A group's evidence comes from its first camera.
            camera = event["camera"] or self._site.groups[event["group"]].members[0][0]
            at = event["pts"] if event["camera"] else None
            self.clips.put(
                Wanted(event["id"], camera, self._pts.get(camera, 0) if at is None else at)
            )
        level = logging.WARNING if is_raised else logging.INFO
        log.log(level, "alert %s: %s [%s]", event["event"], describe_alert(payload), event["id"])
        return payload

    def is_holding(self, camera: str) -> bool:
        overlay = self._overlays.get(camera)
        return overlay is not None and not (overlay.live or overlay.is_closing) and overlay.is_full

    def end_camera(self, camera: str) -> None:
        if camera in self._overlays:
            # A restarted file reopens the same path, so let the last few frames out first.
            self._overlays[camera].close(0 if self._overlays[camera].live else 1)

    def faults(self, camera: str | None = None) -> list[str]:
        """What is wrong with all sinks, or with those that serve one camera."""
        sinks = self.sinks
        if camera:
            sinks = self._shared + ([self._overlays[camera]] if camera in self._overlays else [])
        return [sink.fault for sink in sinks if sink.fault]

    def lost_overlays(self) -> list[str]:
        return [o.fault for o in self._overlays.values() if o.fault and not o.live]

    @property
    def sinks(self) -> list[Sink[Any]]:
        return [*self._overlays.values(), *self._shared]

    def close(self) -> None:
        """The alert log goes last, to note what the others still deliver."""
        sinks = [*self._retired, *self.sinks]
        deadline = time.monotonic() + CLOSE_S
        for sink in sinks:
            sink.close(max(2, deadline - time.monotonic()))
        if self.redis.alerts:
            log.warning("%d alert events wait in the log for Redis", len(self.redis.alerts))

    @property
    def _shared(self) -> list[Sink[Any]]:
        optional = [sink for sink in (self.viewer, self.clips) if sink]
        return [self.redis, *optional, self.history, *self._notifiers.values(), self.alert_log]

    def _retire(self, sink: Sink[Any]) -> None:
        sink.close(0)
        self._retired = [*self._retired[-100:], sink]
