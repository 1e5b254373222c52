"""The main loop of a site."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from ehnet.errors import InferenceError, InputError
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.analysis.layout import lay_out
from pipeline.concurrency.call_queue import CallQueue
from pipeline.concurrency.output_thread import are_well, raise_any_crash
from pipeline.config.site import Site
from pipeline.inference.model import HeadFinder, ModelSpec
from pipeline.messages.alert import VIEW_FAULTS, AlertEvent
from pipeline.messages.base import timestamp
from pipeline.messages.group import GroupMessage
from pipeline.runtime import previews
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.dating import refuse_undated_schedules
from pipeline.runtime.group_state import GroupState
from pipeline.runtime.local_pool import LocalWorkerPool
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.pool import WorkerPool
from pipeline.runtime.protocol import WorkerSettings
from pipeline.runtime.registry import CameraRegistry
from pipeline.runtime.worker import TICK_S
from pipeline.sinks.base import Sink
from pipeline.sinks.redis import refuse_taken_names
from pipeline.video.snapshot import Snapshot

log = logging.getLogger(__name__)

FIXED_KEYS = ("redis", "prefix", "mqtt", "state_dir", "web")
STALLED_AFTER_S = 5

PoolFactory = Callable[[WorkerSettings, AlertManager, CallQueue, CameraRegistry], WorkerPool]


class Coordinator:
    """Owns the state of a running site, and publishes what its workers report.

    Other threads may read its state. To change anything, they submit a function to `calls`.
    """

    def __init__(
        self,
        site: Site,
        redis_url: str,
        make_pool: PoolFactory = LocalWorkerPool,
        sinks: Iterable[Sink] = (),
        counter: HeadFinder | None = None,
    ) -> None:
        refuse_undated_schedules(site)
        refuse_taken_names(redis_url, site)
        self._redis_url = redis_url
        self.site, self.calls, self._counter = site, CallQueue(), counter
        self.outputs = Outputs(
            site,
            redis_url,
            sinks,
            self._acknowledge_later,
            self._accept_view_later,
            self._correct_occupancy_later,
            self._snapshots,
        )
        alert_log = self.outputs.alert_log
        self.alert_manager = AlertManager(
            self._publish_alert, alert_log.left_open, on_note=alert_log.add_note
        )
        self._registry = CameraRegistry(self.alert_manager, self.outputs)
        settings = WorkerSettings.of(site)
        self.pool = make_pool(settings, self.alert_manager, self.calls, self._registry)
        self._ticked_at = time.monotonic()
        self.ran_out = False
        """Whether the run ended because nothing was left to count."""
        self._is_stopping = self._is_closed = False

    @property
    def cameras(self) -> dict[str, CameraState]:
        return self._registry.cameras

    @property
    def groups(self) -> dict[str, GroupState]:
        return self._registry.groups

    @property
    def open_alerts(self) -> dict[str, AlertEvent]:
        return self.outputs.open_alerts

    @property
    def faults(self) -> list[str]:
        overlays = [camera.progress.overlay_fault for camera in self.cameras.values()]
        return [*self.pool.faults, *filter(None, overlays), *self.outputs.faults()]

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._ticked_at > STALLED_AFTER_S

    @property
    def is_well(self) -> bool:
        """Whether no stage is dead or stuck. A camera or a Redis that is down does not count."""
        return are_well(self.outputs.threads) and not self.is_stalled and not self.pool.is_stuck

    def run(self, duration_s: float | None, on_tick: Callable[[], None] = lambda: None) -> None:
        """Counts until all files end, `stop` is called or the time is up, and then closes."""
        end = time.monotonic() + (float("inf") if duration_s is None else duration_s)
        try:
            self._end_superseded_alerts()
            self._end_alerts_of_earlier_files()
            self._load_model(self.site)
            self._registry.apply(self.site, self.pool)
            while not self._is_stopping and time.monotonic() < end and not self._is_done():
                self.pool.step()
                if time.monotonic() - self._ticked_at >= TICK_S:
                    self._tick()
                    on_tick()
        except InferenceError as error:
            for camera in self.cameras.values():
                camera.on_inference_failed(str(error))
            raise
        finally:
            self.ran_out = self._is_done()
            self.close()
        raise_any_crash(self.outputs.threads)

    def stop(self) -> None:
        """Any thread or signal handler may call this."""
        self._is_stopping = True
        self.calls.wake()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._registry.close()
            self.pool.close()
            self.outputs.close()
            self.calls.close()

    def check_reconfigurable(self, site: Site) -> None:
        """Raises `InputError` if `site` cannot be applied. Any thread may call it."""
        for key in FIXED_KEYS:
            if getattr(site, key) != getattr(self.site, key):
                raise InputError(site.origin.explain((key,), "changing this needs a restart"))
        for name, state in self.cameras.items():
            old, new = state.camera, site.cameras.get(name, state.camera)
            if state.last_report and new != old and new.source == old.source:
                lay_out(site, name, state.last_report.size)
        refuse_undated_schedules(site)
        refuse_taken_names(self._redis_url, site, self.site)

    def reconfigure(self, site: Site) -> None:
        """`site` has passed `check_reconfigurable`. If its model fails, nothing changes."""
        if (site.model, site.device) != (self.site.model, self.site.device):
            self._load_model(site)
        self._registry.apply(site, self.pool)
        self.pool.configure(WorkerSettings.of(site))
        self.outputs.configure(site)
        self.site = site
        log.info("applied the new settings")

    def accept_view(self, camera: str, note: str) -> list[AlertEvent]:
        """Takes what a camera now shows as its proper view, if an alert about its view is open.

        It acknowledges those alerts and returns their events. They clear once the view is learned.
        """
        keys = [AlertKey(camera, fault=fault) for fault in VIEW_FAULTS]
        ids = [self.alert_manager.open[key].id for key in keys if key in self.alert_manager.open]
        if ids:
            log.info("%s: an operator accepted its view", camera)
            self.pool.accept_view(camera)
        return [event for each in ids if (event := self.alert_manager.acknowledge(each, note))]

    def correct_occupancy(self, group: str, inside: int) -> GroupMessage | None:
        """Sets the people inside a group of doors. Returns None for any other name."""
        state = self.groups.get(group)
        before = state.latest.count if state and state.latest else None
        if corrected := state.correct(inside) if state else None:
            log.info(
                "group %s: an operator corrected its count from %s to %d", group, before, inside
            )
        return corrected

    def _load_model(self, site: Site) -> None:
        spec = ModelSpec.of(site, self._counter)
        with site.origin.blaming("device"):
            self.pool.check_device(site.device)
        self.pool.load_model(spec)

    def _end_superseded_alerts(self) -> None:
        """A run that could not read the log raises its open alerts again. The newer ones stay."""
        for event in self.open_alerts.values():
            if self.alert_manager.open[AlertKey.of(event)].id != event.id:
                self._publish_alert(replace(event, event="ended", at=timestamp()))

    def _end_alerts_of_earlier_files(self) -> None:
        """Each run of a file starts afresh, so only live cameras keep their alerts."""
        live = {name for name, camera in self.site.cameras.items() if camera.source.live}
        groups = {name for name, group in self.site.groups.items() if group.members[0][0] in live}
        self.alert_manager.end(
            key
            for key in self.alert_manager.open
            if key.camera not in live and key.group not in groups
        )

    def _tick(self) -> None:
        self._ticked_at = now = time.monotonic()
        for camera in self.cameras.values():
            camera.tick(now, self.site.offline_alert_s)
        for group in self.groups.values():
            group.tick()
        raise_any_crash(self.outputs.threads)

    def _is_done(self) -> bool:
        """Settings that never fitted end the run too, unless the dashboard can mend them."""
        can_mend = self.site.web is not None
        return all(
            camera.is_over or (camera.never_fitted and not can_mend)
            for camera in self.cameras.values()
        )

    def _publish_alert(self, event: AlertEvent) -> None:
        self.outputs.publish_alert(self._registry.date_alert(event))
        if event.event == "raised":
            self._request_clip(event)
        elif event.event == "acknowledged" and event.camera and event.fault == "moved":
            self.pool.accept_view(event.camera)

    def _request_clip(self, event: AlertEvent) -> None:
        """The clip of a group's alert shows the group's first camera."""
        if event.camera:
            self.outputs.request_clip(event.id, event.camera, event.pts or 0)
        elif event.group:
            first = self.groups[event.group].total.config.members[0][0]
            self.outputs.request_clip(event.id, first, self.cameras[first].pts or 0)

    def _snapshots(self, name: str, after: float, until: float) -> list[Snapshot]:
        return self.pool.ask(name, previews.snapshots, after, until) or []

    def _accept_view_later(self, camera: str, note: str) -> None:
        self.calls.submit(partial(self.accept_view, camera, note))

    def _correct_occupancy_later(self, group: str, inside: int) -> None:
        self.calls.submit(partial(self.correct_occupancy, group, inside))

    def _acknowledge_later(self, alert_id: str, note: str) -> None:
        self.calls.submit(partial(self.alert_manager.acknowledge, alert_id, note))
