"""The loop that takes a share of the cameras from frames to reports."""

import time
from collections.abc import Callable
from multiprocessing.connection import wait

from ehnet.counter import Counter, Heads
from ehnet.engines import open_engine
from pipeline.analysis.alerts import AlertBook
from pipeline.analysis.view import View, take_view
from pipeline.capture.process import CaptureEvent
from pipeline.capture.protocol import SourceDown
from pipeline.config.camera import Camera
from pipeline.inbox import Inbox
from pipeline.inference.scheduler import Scheduler
from pipeline.result import Frame
from pipeline.sinks.pictures import Pictures
from pipeline.worker.lookout import Lookout
from pipeline.worker.protocol import Handover, Model, Report, Settings

TICK_S = 0.1

Look = tuple[Heads, View]
"""What the inference threads make of a frame."""


class Worker:
    """One thread calls it. Others may read `lookouts`, which is replaced and never changed."""

    def __init__(
        self,
        settings: Settings,
        book: AlertBook,
        inbox: Inbox,
        report: Callable[[str, Report], None],
    ) -> None:
        self._book, self._inbox, self._report = book, inbox, report
        self.lookouts: dict[str, Lookout] = {}
        self.pictures = Pictures(settings.recordings, inbox.wake, viewer=settings.has_dashboard)
        self._scheduler = Scheduler(self._look, 1, inbox.wake)
        self._ticked_at = time.monotonic()

    def load(self, model: Model) -> str:
        """Returns what it will count on."""
        engine = open_engine(model.weights, model.device, parallel=True, cores=model.cores)
        self._counter, self._cores = Counter(engine), model.cores
        self._scheduler.concurrency = self._counter.concurrency
        return self._counter.engine.description

    def configure(self, settings: Settings) -> None:
        self.pictures.set_limits(settings.recordings)

    def start(self, handovers: dict[str, Handover]) -> None:
        cores = self._cores // (len(self.lookouts) + len(handovers))
        for name, handover in handovers.items():
            self.lookouts = self.lookouts | {name: Lookout(name, handover, self._book, cores)}
            self.pictures.start(name, handover.camera, is_resumed=handover.after is not None)

    def adapt(self, name: str, camera: Camera) -> None:
        self.pictures.adapt(name, self.lookouts[name].camera, camera)
        self.lookouts[name].adapt(camera)

    def stop(self, name: str) -> None:
        self.lookouts[name].feed.close()
        self.lookouts = {other: kept for other, kept in self.lookouts.items() if other != name}
        self._scheduler.forget(name)
        self.pictures.forget(name)

    def step(self, *, is_backed_up: bool = False) -> None:
        """Waits for at most a tick. While the reports are backed up, it makes no more."""
        feeds = {o.feed.connection: o for o in self.lookouts.values() if o.feed.connection}
        for ready in wait([self._inbox.bell, *feeds], TICK_S):
            if ready in feeds:
                self._receive(feeds[ready])
        self._inbox.serve()
        self._scheduler.dispatch()
        if not is_backed_up:
            for name, delivery, look in self._scheduler.finished(self.pictures.is_holding):
                self._deliver(self.lookouts[name], delivery, look)
                self._scheduler.dispatch()
        if time.monotonic() - self._ticked_at >= TICK_S:
            self._tick()

    def close(self) -> None:
        """Its last pictures can still be asked for."""
        for lookout in self.lookouts.values():
            lookout.feed.close()
        self.pictures.close()
        self._scheduler.close()
        for lookout in self.lookouts.values():
            self._report_progress(lookout)

    def _receive(self, lookout: Lookout) -> None:
        for delivery in lookout.feed.receive():
            self._scheduler.add(lookout.name, delivery, live=lookout.camera.source.live)

    def _look(self, frame: Frame) -> Look:
        return self._counter(frame.picture), take_view(frame.picture)

    def _deliver(self, lookout: Lookout, delivery: CaptureEvent, look: Look | None) -> None:
        if isinstance(delivery, Frame):
            assert look is not None
            result, seen = lookout.see(delivery, *look)
            self._report(lookout.name, seen)
            self.pictures.show(delivery.picture, result, lookout.camera)
            delivery.release()
            return
        if isinstance(delivery, SourceDown):
            lookout.lose_sight()
        else:
            self.pictures.end(lookout.name)
        self._report(lookout.name, delivery)

    def _tick(self) -> None:
        self._ticked_at = now = time.monotonic()
        for lookout in self.lookouts.values():
            if lookout.feed.needs_attention(now):
                self._receive(lookout)
            self._report_progress(lookout)
        self._scheduler.check_progress(now)
        for sink in self.pictures.sinks:
            if sink.crash:
                raise sink.crash

    def _report_progress(self, lookout: Lookout) -> None:
        name = lookout.name
        if news := lookout.progress(self._scheduler.take_skipped(name), self.pictures.fault(name)):
            self._report(name, news)
