"""The loop that takes cameras from frames to reports."""

import selectors
import time
from collections.abc import Iterator

from pipeline.alerts.manager import AlertManager
from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureEvent
from pipeline.capture.protocol import SourceDown
from pipeline.concurrency.call_queue import CallQueue
from pipeline.concurrency.output_thread import raise_any_crash
from pipeline.config.camera import Camera
from pipeline.inference.model import ModelSpec
from pipeline.inference.scheduler import Scheduler
from pipeline.inference.view_counter import Job
from pipeline.runtime.camera_pipeline import CameraPipeline, Inference
from pipeline.runtime.protocol import CameraAssignment, Report, WorkerSettings
from pipeline.video.outputs import VideoOutputs

TICK_S = 0.1


class Worker:
    """Runs some cameras' frames through the model and the analysis, and reports on each frame.

    Only one thread calls it. Other threads may read `pipelines`, which is replaced whole and never
    changed in place.
    """

    def __init__(
        self, settings: WorkerSettings, alert_manager: AlertManager, calls: CallQueue
    ) -> None:
        self._alert_manager, self._calls = alert_manager, calls
        self.pipelines: dict[str, CameraPipeline] = {}
        self.video = VideoOutputs(settings.recordings, calls.wake, live_view=settings.has_dashboard)
        self._scheduler = Scheduler[Job[Inference], Inference](self._start, calls.wake)
        self._selector = selectors.DefaultSelector()
        self._selector.register(calls.wakeup, selectors.EVENT_READ)
        self._connections: dict[str, selectors.SelectorKey] = {}
        self._ticked_at = time.monotonic()

    def load_model(self, spec: ModelSpec) -> str:
        """Returns a description of what it will count on."""
        self.model, self._cores = spec.open(), spec.cores
        self._scheduler.capacity = self.model.capacity
        for camera in self.pipelines.values():
            camera.use_model(self.model)
        return self.model.description

    def configure(self, settings: WorkerSettings) -> None:
        self.video.set_limits(settings.recordings)

    def start_cameras(self, assignments: dict[str, CameraAssignment]) -> None:
        cores = self._cores // (len(self.pipelines) + len(assignments))
        for name, assignment in assignments.items():
            started = CameraPipeline(name, assignment, self._alert_manager, self.model, cores)
            self.pipelines = self.pipelines | {name: started}
            self._listen(name)
            self.video.start(name, assignment.camera, is_resumed=assignment.after is not None)

    def update_camera(self, name: str, camera: Camera) -> None:
        self.video.update(name, self.pipelines[name].camera, camera)
        self.pipelines[name].update(camera)
        self._listen(name)

    def accept_view(self, name: str) -> None:
        self.pipelines[name].accept_view()

    def stop_camera(self, name: str) -> None:
        self.pipelines[name].capture.close()
        self.pipelines = {other: kept for other, kept in self.pipelines.items() if other != name}
        self._listen(name)
        self._scheduler.forget(name)
        self.video.forget(name)

    def step(self, *, is_backed_up: bool = False) -> Iterator[tuple[str, Report]]:
        """Waits for at most a tick, and yields each report that is ready with its camera's name.

        While `is_backed_up`, the caller cannot take more, so counted frames are left waiting.
        """
        for ready, _ in self._selector.select(TICK_S):
            if ready.data:
                self._receive(self.pipelines[ready.data])
        self._calls.run_pending()
        self._scheduler.dispatch()
        if not is_backed_up:
            for name, event, inference in self._scheduler.finished(self.video.is_holding):
                yield from self._analyse(self.pipelines[name], event, inference)
                self._scheduler.dispatch()
        if time.monotonic() - self._ticked_at >= TICK_S:
            self._tick()
            yield from self._progress_reports(is_last=False)

    def close(self) -> list[tuple[str, Report]]:
        """Returns the last reports. Previews of the last pictures can still be asked for."""
        for camera in self.pipelines.values():
            camera.capture.close()
        self.video.close()
        self._scheduler.close()
        self._selector.close()
        return list(self._progress_reports(is_last=True))

    def _receive(self, camera: CameraPipeline) -> None:
        for event in camera.capture.receive():
            self._scheduler.add(camera.name, event, live=camera.camera.source.live)
        self._listen(camera.name)

    def _start(self, frame: Frame) -> Job[Inference] | None:
        return self.pipelines[frame.camera].start(frame)

    def _listen(self, name: str) -> None:
        """Call it whenever a camera may have got another connection, or lost it."""
        camera = self.pipelines.get(name)
        old, new = self._connections.get(name), camera.capture.connection if camera else None
        if old and old.fileobj is not new:
            self._selector.unregister(self._connections.pop(name).fd)
        if new and name not in self._connections:
            self._connections[name] = self._selector.register(new, selectors.EVENT_READ, name)

    def _analyse(
        self, camera: CameraPipeline, event: CaptureEvent, inference: Inference | None
    ) -> Iterator[tuple[str, Report]]:
        if isinstance(event, Frame):
            assert inference is not None
            finish, view = inference
            seen = finish()
            result, report = camera.analyse(event, seen, view)
            # The count goes out first, since the picture has to be copied for showing.
            yield camera.name, report
            self.video.show(event.pixels, result, camera.camera, seen.possible)
            event.release()
            return
        if isinstance(event, SourceDown):
            camera.on_source_down()
            self.video.on_source_down(camera.name)
        else:
            self.video.end(camera.name)
        yield camera.name, event

    def _tick(self) -> None:
        self._ticked_at = now = time.monotonic()
        for camera in self.pipelines.values():
            if camera.capture.needs_attention(now):
                self._receive(camera)
        self._scheduler.check_progress(now)
        raise_any_crash(self.video.threads)

    def _progress_reports(self, *, is_last: bool) -> Iterator[tuple[str, Report]]:
        for name, camera in self.pipelines.items():
            skipped = self._scheduler.take_skipped(name)
            if progress := camera.take_progress(skipped, self.video.fault(name)):
                yield name, progress
            if view := camera.take_view_report(time.monotonic(), is_last=is_last):
                yield name, view
