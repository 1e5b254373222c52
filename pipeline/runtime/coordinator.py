"""The main loop. It owns all state; other threads read it, and change it through the inbox."""

import logging
import time
from collections.abc import Callable
from functools import partial

from ehnet.errors import InferenceError, InputError
from pipeline.alerts.manager import AlertKey, AlertManager, Event
from pipeline.analysis.layout import lay_out
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.site import Site
from pipeline.messages.base import Message
from pipeline.runtime import previews
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.group_state import GroupState
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.pool import LocalWorkerPool, PoolFactory
from pipeline.runtime.registry import CameraRegistry
from pipeline.runtime.worker import TICK_S
from pipeline.video.live_view import Snapshot

log = logging.getLogger(__name__)

FIXED_KEYS = ("redis", "state_dir", "web")
STALLED_AFTER_S = 5


class Coordinator:
    def __init__(
        self, site: Site, redis_url: str, make_pool: PoolFactory = LocalWorkerPool
    ) -> None:
        self.site, self.calls = site, CallQueue()
        self.outputs = Outputs(site, redis_url, self._acknowledge_later, self._snapshots)
        self.alert_manager = AlertManager(self._emit, self.outputs.alert_log.left_open)
        self.alerts: dict[str, Message] = {
            event["id"]: event for event in self.alert_manager.open.values()
        }
        """The open alerts' last events, by id. Replaced on each change, for other threads' sake."""
        self._registry = CameraRegistry(self.alert_manager, self.outputs)
        self.pool = make_pool(site, self.alert_manager, self.calls, self._registry.deliver)
        self._ticked_at = time.monotonic()
        self.ran_out = False
        """It ended because nothing was left to count, and not because it was stopped."""
        self._stopping = False

    @property
    def cameras(self) -> dict[str, CameraState]:
        return self._registry.cameras

    @property
    def groups(self) -> dict[str, GroupState]:
        return self._registry.groups

    @property
    def faults(self) -> list[str]:
        overlays = [run.progress.overlay_fault for run in self.cameras.values()]
        return [*self.pool.faults, *filter(None, overlays), *self.outputs.faults()]

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._ticked_at > STALLED_AFTER_S

    @property
    def is_well(self) -> bool:
        """No stage is dead or stuck. A camera or Redis being down is not that."""
        sinks_are_well = not any(sink.crash or sink.is_stuck for sink in self.outputs.sinks)
        return sinks_are_well and not self.is_stalled and not self.pool.is_stuck

    def run(self, duration_s: float | None, on_tick: Callable[[], None] = lambda: None) -> None:
        """Until all files end, `stop` is called or the time is up."""
        end = time.monotonic() + (float("inf") if duration_s is None else duration_s)
        try:
            # An alert left by a file belongs to a run that is over.
            live = {name for name, camera in self.site.cameras.items() if camera.source.live}
            groups = {name for name, g in self.site.groups.items() if g.members[0][0] in live}
            self.alert_manager.end(
                s for s in self.alert_manager.open if s.camera not in live and s.group not in groups
            )
            self.pool.load(self.site)
            self._registry.apply(self.site, self.pool)
            while not self._stopping and time.monotonic() < end and not self._is_done():
                self.pool.step()
                if time.monotonic() - self._ticked_at >= TICK_S:
                    self._tick()
                    on_tick()
        except InferenceError as error:
            for run in self.cameras.values():
                run.on_failure(str(error))
            raise
        finally:
            self.ran_out = self._is_done()
            self._close()

    def stop(self) -> None:
        self._stopping = True
        self.calls.wake()

    def check_reconfigurable(self, site: Site) -> None:
        """Raises `InputError` if `site` cannot be applied. Any thread may call it."""
        for key in FIXED_KEYS:
            if getattr(site, key) != getattr(self.site, key):
                raise InputError(site.origin.explain((key,), "changing this needs a restart"))
        for name, run in self.cameras.items():
            camera = site.cameras.get(name, run.camera)
            if run.seen and camera != run.camera and camera.source == run.camera.source:
                lay_out(site, name, run.seen.size)

    def reconfigure(self, site: Site) -> None:
        """`site` has passed `check_reconfigurable`. If its model fails, nothing changes."""
        if (site.model, site.device) != (self.site.model, self.site.device):
            self.pool.load(site)
        self._registry.apply(site, self.pool)
        self.pool.configure(site)
        self.outputs.configure(site)
        self.site = site
        log.info("applied the new settings")

    def _tick(self) -> None:
        self._ticked_at = now = time.monotonic()
        for run in self.cameras.values():
            run.tick(now, self.site.offline_alert_s)
        for group in self.groups.values():
            group.tick()
        waiting = [key for key, event in self.alerts.items() if event["event"] == "raised"]
        self.outputs.redis.unacknowledged = waiting
        for sink in self.outputs.sinks:
            if sink.crash:
                raise sink.crash

    def _is_done(self) -> bool:
        """Settings that never fitted end the run too, unless the dashboard can mend them."""
        can_mend = self.site.web is not None
        return all(
            run.is_over or (run.never_fitted and not can_mend) for run in self.cameras.values()
        )

    def _emit(self, event: Event) -> None:
        payload = self.outputs.alert(event)
        alerts = self.alerts | {event["id"]: payload}
        if event["event"] == "raised":
            self._keep_evidence(event)
        elif event["event"] == "acknowledged":
            self.pool.acknowledged(AlertKey.of(event))
        else:
            del alerts[event["id"]]
        self.alerts = alerts

    def _keep_evidence(self, event: Event) -> None:
        """A group's comes from its first camera."""
        name = event["camera"] or self.groups[event["group"]].total.config.members[0][0]
        pts = event["pts"] if event["camera"] else self.cameras[name].pts
        self.outputs.keep_evidence(event["id"], name, pts or 0)

    def _snapshots(self, name: str, after: float, until: float) -> list[Snapshot]:
        return self.pool.ask(name, previews.snapshots, after, until) or []

    def _acknowledge_later(self, alert_id: str, note: str) -> None:
        self.calls.call(partial(self.alert_manager.acknowledge, alert_id, note))

    def _close(self) -> None:
        self._registry.close()
        self.pool.close()
        self.outputs.close()
        self.calls.close()
