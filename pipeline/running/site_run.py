"""The main loop. It owns all state; other threads read it, and change it through the inbox."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from multiprocessing.connection import wait

import ehnet
from ehnet.counter import Counter, Heads
from ehnet.engines import choose_device, usable_cores
from ehnet.errors import InferenceError, InputError
from pipeline.analysis.alerts import AlertBook, Event
from pipeline.analysis.monitor import Monitor
from pipeline.analysis.view import View, take_view
from pipeline.capture.feed import Delivery, Feed, job_for
from pipeline.capture.protocol import Down, Ended, Job
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.inference.scheduler import Scheduler
from pipeline.result import Frame
from pipeline.running.camera_run import CameraRun
from pipeline.running.group_run import GroupRun
from pipeline.running.inbox import Inbox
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
        """The open alerts' last events, by id. Replaced on each change, like the next two."""
        self.cameras: dict[str, CameraRun] = {}
        self.groups: dict[str, GroupRun] = {}
        self.scheduler: Scheduler[tuple[Heads, View]] | None = None
        self.engine = "loading"
        self.ticked_at = time.monotonic()
        self.ran_out = False
        """It ended because nothing was left to count, and not because it was stopped."""
        self._stopping = False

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
            scheduler = self._use(self._load_counter(self.site))
            self._apply(self.site)
            while not self._stopping and time.monotonic() < end and not self._is_done():
                self._step(scheduler)
                if time.monotonic() - self.ticked_at >= TICK_S:
                    self._tick(scheduler)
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

    def reconfigure(self, site: Site) -> None:
        """Raises `InputError` and changes nothing if `site` cannot be applied."""
        self.check_reconfigurable(site)
        if (site.model, site.device) != (self.site.model, self.site.device):
            self._use(self._load_counter(site))
        self._apply(site)
        self.outputs.configure(site)
        log.info("applied the new settings")

    def _step(self, scheduler: Scheduler[tuple[Heads, View]]) -> None:
        feeds = {run.feed.connection: run for run in self.cameras.values() if run.feed.connection}
        for ready in wait([self.inbox.bell, *feeds], TICK_S):
            if ready in feeds:
                self._receive(feeds[ready], scheduler)
        self.inbox.serve()
        scheduler.dispatch()
        for name, delivery, answer in scheduler.finished(self.outputs.is_holding):
            self._handle(self.cameras[name], delivery, answer)
            scheduler.dispatch()

    def _receive(self, run: CameraRun, scheduler: Scheduler[tuple[Heads, View]]) -> None:
        for delivery in run.feed.receive():
            scheduler.add(run.name, delivery, live=run.camera.source.live)

    def _handle(
        self, run: CameraRun, delivery: Delivery, answer: tuple[Heads, View] | None
    ) -> None:
        if isinstance(delivery, Frame):
            assert answer is not None
            result = run.on_frame(delivery, *answer)
            delivery.release()
            for group in self.groups.values():
                group.on_result(result)
        elif isinstance(delivery, Down):
            run.on_down(delivery.reason)
            for group in self.groups.values():
                group.on_down(run.name)
        else:
            for group in self.groups.values():
                group.on_ended(run.name)
            run.on_ended(delivery)

    def _tick(self, scheduler: Scheduler[tuple[Heads, View]]) -> None:
        self.ticked_at = now = time.monotonic()
        for run in self.cameras.values():
            if run.feed.needs_attention(now):
                self._receive(run, scheduler)
            run.skipped += scheduler.take_skipped(run.name)
            run.tick(now, self.site.offline_alert_s)
        for group in self.groups.values():
            group.tick()
        waiting = [key for key, event in self.alerts.items() if event["event"] == "raised"]
        self.outputs.redis.unacknowledged = waiting
        scheduler.check_progress(now)
        for sink in self.outputs.sinks:
            if sink.crash:
                raise sink.crash

    def _is_done(self) -> bool:
        """Settings that never fitted end the run too, unless the dashboard can mend them."""
        can_mend = self.site.web is not None
        return all(
            run.is_over or (run.never_fitted and not can_mend) for run in self.cameras.values()
        )

    def _apply(self, site: Site) -> None:
        for name, run in self.cameras.items():
            if name not in site.cameras or site.cameras[name].source.live != run.camera.source.live:
                self._remove(run)
        kept = {name: run for name, run in self.cameras.items() if name in site.cameras}
        self.cameras = {
            name: self._adapt(kept.get(name), name, camera, site)
            for name, camera in site.cameras.items()
        }
        groups = {}
        for name, group in site.groups.items():
            old, live = self.groups.get(name), site.cameras[group.members[0][0]].source.live
            is_same = old is not None and (old.total.config, old.live) == (group, live)
            groups[name] = (
                old
                if old and is_same
                else GroupRun(name, group, self.book, self.outputs, live=live)
            )
        self.groups, self.site = groups, site
        watched = {subject for run in self.cameras.values() for subject in run.monitor.subjects}
        watched |= {watch.subject for group in groups.values() for watch in group.total.watches}
        self.book.end(subject for subject in self.book.open if subject not in watched)

    def _adapt(self, run: CameraRun | None, name: str, camera: Camera, site: Site) -> CameraRun:
        """Capture restarts only if its own settings changed, or a reload may end its wait."""
        job = self._job(camera, len(site.cameras))
        if run and job_for(camera) != job_for(run.camera) and not camera.source.live:
            self._remove(run)
            run = None
        if run is None or run.camera.source.live != camera.source.live:
            return CameraRun(name, camera, job, self.book, self.outputs, site.origin)
        run.origin = site.origin
        is_waiting = camera.source.live and run.status["state"] == "offline"
        if is_waiting or job_for(camera) != job_for(run.camera):
            run.feed.close()
            run.feed = Feed(name, replace(job, after=run.feed.job.after))
        if camera != run.camera:
            before = run.monitor if camera.source == run.camera.source else None
            run.monitor = Monitor(name, camera, self.book, before)
        return run

    def _remove(self, run: CameraRun) -> None:
        if self.scheduler:
            self.scheduler.forget(run.name)
        if not run.is_over:
            self._handle(run, Ended(), None)

    def _job(self, camera: Camera, cameras: int) -> Job:
        cores = usable_cores()
        threads = max(1, min(4, cores // (2 * cameras)))
        return replace(job_for(camera), threads=threads, slots=3 + min(8, max(1, cores // cameras)))

    def _load_counter(self, site: Site) -> Counter:
        with site.origin.blaming("device"):
            device = choose_device(site.device)
        with site.origin.blaming("model"):
            return ehnet.load(site.model, device, parallel=True)

    def _use(self, counter: Counter) -> Scheduler[tuple[Heads, View]]:
        work = partial(_look, counter)
        self.scheduler = self.scheduler or Scheduler(work, counter.concurrency, self.inbox.wake)
        self.scheduler.work, self.scheduler.concurrency = work, counter.concurrency
        self.engine = counter.engine.description
        log.info("counting on %s", self.engine)
        return self.scheduler

    def _emit(self, event: Event) -> None:
        payload = self.outputs.alert(event)
        alerts = self.alerts | {event["id"]: payload}
        if event["event"] in ("cleared", "ended"):
            del alerts[event["id"]]
        self.alerts = alerts

    def _acknowledge_later(self, alert_id: str, note: str) -> None:
        self.inbox.call(partial(self.book.acknowledge, alert_id, note))

    def _close(self) -> None:
        for run in self.cameras.values():
            self._remove(run)
        self.outputs.close()
        if self.scheduler:
            self.scheduler.close()
        self.inbox.close()


def _look(counter: Counter, frame: Frame) -> tuple[Heads, View]:
    return counter(frame.picture), take_view(frame.picture)
