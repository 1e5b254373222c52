"""One camera on a worker: its feed and its analysis."""

from dataclasses import replace

from ehnet.counter import Heads
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.analyzer import CameraAnalyzer
from pipeline.analysis.health import REASONS
from pipeline.analysis.result import FrameResult
from pipeline.analysis.view import View
from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureProcess, capture_config
from pipeline.config.camera import Camera
from pipeline.messages.base import readings
from pipeline.runtime.protocol import CameraAssignment, FrameReport, ProgressReport


class CameraPipeline:
    def __init__(
        self, name: str, assignment: CameraAssignment, alert_manager: AlertManager, cores: int
    ) -> None:
        self.name, self._alert_manager = name, alert_manager
        threads, slots = max(1, min(4, cores // 2)), 3 + max(1, min(8, cores))
        job = replace(
            capture_config(assignment.camera), threads=threads, slots=slots, after=assignment.after
        )
        self.feed = CaptureProcess(name, job)
        self.analyzer = CameraAnalyzer(
            name, assignment.camera, alert_manager, line_totals=assignment.line_totals
        )
        self.result: FrameResult | None = None
        """The newest, until the camera goes down."""
        self._is_down = False
        self._told = ProgressReport(0, None, None)

    @property
    def camera(self) -> Camera:
        return self.analyzer.camera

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
            before = self.analyzer
            same_source = camera.source == before.camera.source
            self.analyzer = CameraAnalyzer(
                self.name, camera, self._alert_manager, before if same_source else None
            )
            self._alert_manager.end(
                self._alert_manager.open.keys() & (before.alert_keys - self.analyzer.alert_keys)
            )

    def see(self, frame: Frame, heads: Heads, view: View) -> tuple[FrameResult, FrameReport]:
        self._is_down = False
        self.result = result = self.analyzer.observe(frame, heads, view)
        problem, fault = self.analyzer.problem, self.analyzer.health.reported
        trouble = (str(problem), problem.path) if problem else (fault and REASONS[fault], None)
        stamp = (frame.index, frame.pts, frame.read_at, result.valid_s, frame.size)
        return result, FrameReport(*stamp, readings(result), *trouble)

    def lose_sight(self) -> None:
        self._is_down, self.result = True, None
        self.analyzer.lose_sight()

    def progress(self, skipped: int, overlay_fault: str | None) -> ProgressReport | None:
        """None if there is no news."""
        news = ProgressReport(skipped + self.feed.skipped, self.feed.duration_s, overlay_fault)
        told, self._told, self.feed.skipped = self._told, news._replace(skipped=0), 0
        return news if news != told else None
