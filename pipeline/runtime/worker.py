"""The loop that takes a share of the cameras from frames to reports."""

import time
from collections.abc import Callable
from multiprocessing.connection import wait

from ehnet.counter import Counter, Heads
from ehnet.engines import open_engine
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.view import View, take_view
from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureEvent
from pipeline.capture.protocol import SourceDown
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.camera import Camera
from pipeline.inference.scheduler import Scheduler
from pipeline.runtime.camera_pipeline import CameraPipeline
from pipeline.runtime.protocol import CameraAssignment, Model, Report, Settings
from pipeline.video.outputs import VideoOutputs

TICK_S = 0.1

Look = tuple[Heads, View]
"""What the inference threads make of a frame."""


class Worker:
    """One thread calls it. Others may read `lookouts`, which is replaced and never changed."""

    def __init__(
        self,
        settings: Settings,
        alert_manager: AlertManager,
        calls: CallQueue,
        report: Callable[[str, Report], None],
    ) -> None:
        self._alert_manager, self._calls, self._report = alert_manager, calls, report
        self.pipelines: dict[str, CameraPipeline] = {}
        self.pictures = VideoOutputs(
            settings.recordings, calls.wake, live_view=settings.has_dashboard
        )
        self._scheduler = Scheduler(self._look, 1, calls.wake)
        self._ticked_at = time.monotonic()

    def load(self, model: Model) -> str:
        """Returns what it will count on."""
        engine = open_engine(model.weights, model.device, parallel=True, cores=model.cores)
        self._counter, self._cores = Counter(engine), model.cores
        self._scheduler.concurrency = self._counter.concurrency
        return self._counter.engine.description

    def configure(self, settings: Settings) -> None:
        self.pictures.set_limits(settings.recordings)

    def start(self, assignments: dict[str, CameraAssignment]) -> None:
        cores = self._cores // (len(self.pipelines) + len(assignments))
        for name, assignment in assignments.items():
            self.pipelines = self.pipelines | {
                name: CameraPipeline(name, assignment, self._alert_manager, cores)
            }
            self.pictures.start(name, assignment.camera, is_resumed=assignment.after is not None)

    def adapt(self, name: str, camera: Camera) -> None:
        self.pictures.adapt(name, self.pipelines[name].camera, camera)
        self.pipelines[name].adapt(camera)

    def stop(self, name: str) -> None:
        self.pipelines[name].feed.close()
        self.pipelines = {other: kept for other, kept in self.pipelines.items() if other != name}
        self._scheduler.forget(name)
        self.pictures.forget(name)

    def step(self, *, is_backed_up: bool = False) -> None:
        """Waits for at most a tick. While the reports are backed up, it makes no more."""
        feeds = {o.feed.connection: o for o in self.pipelines.values() if o.feed.connection}
        for ready in wait([self._calls.bell, *feeds], TICK_S):
            if ready in feeds:
                self._receive(feeds[ready])
        self._calls.serve()
        self._scheduler.dispatch()
        if not is_backed_up:
            for name, delivery, look in self._scheduler.finished(self.pictures.is_holding):
                self._deliver(self.pipelines[name], delivery, look)
                self._scheduler.dispatch()
        if time.monotonic() - self._ticked_at >= TICK_S:
            self._tick()

    def close(self) -> None:
        """Its last pictures can still be asked for."""
        for camera_pipeline in self.pipelines.values():
            camera_pipeline.feed.close()
        self.pictures.close()
        self._scheduler.close()
        for camera_pipeline in self.pipelines.values():
            self._report_progress(camera_pipeline)

    def _receive(self, camera_pipeline: CameraPipeline) -> None:
        for delivery in camera_pipeline.feed.receive():
            self._scheduler.add(
                camera_pipeline.name, delivery, live=camera_pipeline.camera.source.live
            )

    def _look(self, frame: Frame) -> Look:
        return self._counter(frame.picture), take_view(frame.picture)

    def _deliver(
        self, camera_pipeline: CameraPipeline, delivery: CaptureEvent, look: Look | None
    ) -> None:
        if isinstance(delivery, Frame):
            assert look is not None
            result, seen = camera_pipeline.see(delivery, *look)
            self._report(camera_pipeline.name, seen)
            self.pictures.show(delivery.picture, result, camera_pipeline.camera)
            delivery.release()
            return
        if isinstance(delivery, SourceDown):
            camera_pipeline.lose_sight()
        else:
            self.pictures.end(camera_pipeline.name)
        self._report(camera_pipeline.name, delivery)

    def _tick(self) -> None:
        self._ticked_at = now = time.monotonic()
        for camera_pipeline in self.pipelines.values():
            if camera_pipeline.feed.needs_attention(now):
                self._receive(camera_pipeline)
            self._report_progress(camera_pipeline)
        self._scheduler.check_progress(now)
        for sink in self.pictures.sinks:
            if sink.crash:
                raise sink.crash

    def _report_progress(self, camera_pipeline: CameraPipeline) -> None:
        name = camera_pipeline.name
        if news := camera_pipeline.progress(
            self._scheduler.take_skipped(name), self.pictures.fault(name)
        ):
            self._report(name, news)
