"""One camera on a worker: its feed and its analysis."""

from dataclasses import replace

from ehnet.counter import Heads
from pipeline.analysis.alerts import AlertBook
from pipeline.analysis.health import REASONS
from pipeline.analysis.monitor import Monitor
from pipeline.analysis.view import View
from pipeline.capture.process import CaptureProcess, capture_config
from pipeline.config.camera import Camera
from pipeline.result import Frame, Result
from pipeline.sinks.messages import readings
from pipeline.worker.protocol import Handover, Progress, Seen


class Lookout:
    def __init__(self, name: str, handover: Handover, book: AlertBook, cores: int) -> None:
        self.name, self._book = name, book
        threads, slots = max(1, min(4, cores // 2)), 3 + max(1, min(8, cores))
        job = replace(
            capture_config(handover.camera), threads=threads, slots=slots, after=handover.after
        )
        self.feed = CaptureProcess(name, job)
        self.monitor = Monitor(name, handover.camera, book, line_totals=handover.line_totals)
        self.result: Result | None = None
        """The newest, until the camera goes down."""
        self._is_down = False
        self._told = Progress(0, None, None)

    @property
    def camera(self) -> Camera:
        return self.monitor.camera

    def adapt(self, camera: Camera) -> None:
        """Capture restarts only if its own settings changed, or to end its wait for a retry."""
        if self._is_down or capture_config(camera) != capture_config(self.camera):
            old = self.feed.config
            self.feed.close()
            job = replace(
                capture_config(camera), threads=old.threads, slots=old.slots, after=old.after
            )
            self.feed = CaptureProcess(self.name, job)
        if camera != self.camera:
            before = self.monitor
            same_source = camera.source == before.camera.source
            self.monitor = Monitor(self.name, camera, self._book, before if same_source else None)
            self._book.end(self._book.open.keys() & (before.subjects - self.monitor.subjects))

    def see(self, frame: Frame, heads: Heads, view: View) -> tuple[Result, Seen]:
        self._is_down = False
        self.result = result = self.monitor.observe(frame, heads, view)
        problem, fault = self.monitor.problem, self.monitor.health.reported
        trouble = (str(problem), problem.path) if problem else (fault and REASONS[fault], None)
        stamp = (frame.index, frame.pts, frame.read_at, result.valid_s, frame.size)
        return result, Seen(*stamp, readings(result), *trouble)

    def lose_sight(self) -> None:
        self._is_down, self.result = True, None
        self.monitor.lose_sight()

    def progress(self, skipped: int, overlay_fault: str | None) -> Progress | None:
        """None if there is no news."""
        news = Progress(skipped + self.feed.skipped, self.feed.duration_s, overlay_fault)
        told, self._told, self.feed.skipped = self._told, news._replace(skipped=0), 0
        return news if news != told else None
