"""The main loop. It owns all state; other threads read it, and change it through the inbox."""

import logging
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import wait

import ehnet
from ehnet.engines import choose_device
from ehnet.errors import InferenceError, InputError
from pipeline.analysis.alerts import AlertBook, Event
from pipeline.analysis.layout import lay_out
from pipeline.analysis.view import take_view
from pipeline.config.site import Site
from pipeline.inference.scheduler import Scheduler
from pipeline.result import Frame
from pipeline.running.camera_run import CameraRun
from pipeline.running.group_run import GroupRun
from pipeline.running.inbox import Inbox
from pipeline.running.roster import Look, Roster
from pipeline.sinks.messages import Message
from pipeline.sinks.outputs import Outputs

log = logging.getLogger(__name__)

TICK_S = 0.1
FIXED_KEYS = ("redis", "state_dir", "web")


class SiteRun:
    def __init__(self, site: Site, redis_url: str) -> None:
        self.site, self.inbox = site, Inbox()
        self.outputs = Outputs(site, redis_url, self.inbox.wake, self._acknowledge_later)
        self.book = AlertBook(self._emit, self.outputs.alert_log.left_open)
        self.alerts: dict[str, Message] = {event["id"]: event for event in self.book.open.values()}
        """The open alerts' last events, by id. Replaced on each change, for other threads' sake."""
        self._scheduler = Scheduler(self._look, 1, self.inbox.wake)
        self._roster = Roster(self.book, self.outputs, self._scheduler.forget)
        self.ticked_at = time.monotonic()
        self.ran_out = False
        """It ended because nothing was left to count, and not because it was stopped."""
        self._stopping = False

    @property
    def cameras(self) -> dict[str, CameraRun]:
        return self._roster.cameras

    @property
    def groups(self) -> dict[str, GroupRun]:
        return self._roster.groups

    def run(self, duration_s: float | None, on_tick: Callable[[], None] = lambda: None) -> None:
        """Until all files end, `stop` is called or the time is up."""
        end = time.monotonic() + (float("inf") if duration_s is None else duration_s)
        try:
            # An alert left by a file belongs to a run that is over.
            live = {name for name, camera in self.site.cameras.items() if camera.source.live}
            groups = {name for name, g in self.site.groups.items() if g.members[0][0] in live}
            self.book.end(
                s for s in self.book.open if s.camera not in live and s.group not in groups
            )
            self._load_model(self.site)
            self._roster.apply(self.site)
            while not self._stopping and time.monotonic() < end and not self._is_done():
                self._step()
                if time.monotonic() - self.ticked_at >= TICK_S:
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
        self.inbox.wake()

    def check_reconfigurable(self, site: Site) -> None:
        for key in FIXED_KEYS:
            if getattr(site, key) != getattr(self.site, key):
                raise InputError(site.origin.explain((key,), "changing this needs a restart"))
        for name, run in self.cameras.items():
            camera = site.cameras.get(name, run.camera)
            if run.monitor.size and camera != run.camera and camera.source == run.camera.source:
                lay_out(site, name, run.monitor.size)

    def reconfigure(self, site: Site) -> None:
        """Raises `InputError` and changes nothing if `site` cannot be applied."""
        self.check_reconfigurable(site)
        if (site.model, site.device) != (self.site.model, self.site.device):
            self._load_model(site)
        self._roster.apply(site)
        self.outputs.configure(site)
        self.site = site
        log.info("applied the new settings")

    def _step(self) -> None:
        feeds = {run.feed.connection: run for run in self.cameras.values() if run.feed.connection}
        for ready in wait([self.inbox.bell, *feeds], TICK_S):
            if ready in feeds:
                self._receive(feeds[ready])
        self.inbox.serve()
        self._scheduler.dispatch()
        for name, delivery, answer in self._scheduler.finished(self.outputs.is_holding):
            self._roster.deliver(name, delivery, answer)
            self._scheduler.dispatch()

    def _receive(self, run: CameraRun) -> None:
        for delivery in run.feed.receive():
            self._scheduler.add(run.name, delivery, live=run.camera.source.live)

    def _tick(self) -> None:
        self.ticked_at = now = time.monotonic()
        for run in self.cameras.values():
            if run.feed.needs_attention(now):
                self._receive(run)
            run.skipped += self._scheduler.take_skipped(run.name)
            run.tick(now, self.site.offline_alert_s)
        for group in self.groups.values():
            group.tick()
        waiting = [key for key, event in self.alerts.items() if event["event"] == "raised"]
        self.outputs.redis.unacknowledged = waiting
        self._scheduler.check_progress(now)
        for sink in self.outputs.sinks:
            if sink.crash:
                raise sink.crash

    def _is_done(self) -> bool:
        """Settings that never fitted end the run too, unless the dashboard can mend them."""
        can_mend = self.site.web is not None
        return all(
            run.is_over or (run.never_fitted and not can_mend) for run in self.cameras.values()
        )

    def _load_model(self, site: Site) -> None:
        with site.origin.blaming("device"):
            device = choose_device(site.device)
        with site.origin.blaming("model"):
            self._counter = ehnet.load(site.model, device, parallel=True)
        self._scheduler.concurrency = self._counter.concurrency
        log.info("counting on %s", self._counter.engine.description)

    def _look(self, frame: Frame) -> Look:
        return self._counter(frame.picture), take_view(frame.picture)

    def _emit(self, event: Event) -> None:
        payload = self.outputs.alert(event)
        alerts = self.alerts | {event["id"]: payload}
        if event["event"] in ("cleared", "ended"):
            del alerts[event["id"]]
        self.alerts = alerts

    def _acknowledge_later(self, alert_id: str, note: str) -> None:
        self.inbox.call(partial(self.book.acknowledge, alert_id, note))

    def _close(self) -> None:
        self._roster.close()
        self.outputs.close()
        self._scheduler.close()
        self.inbox.close()
