"""One camera on a worker."""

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
from pipeline.runtime.protocol import CameraAssignment, FrameReport, ProgressReport


class CameraPipeline:
    """Holds one camera's capture process and its analyzer, and makes its reports."""

    def __init__(
        self, name: str, assignment: CameraAssignment, alert_manager: AlertManager, cores: int
    ) -> None:
        self.name, self._alert_manager = name, alert_manager
        threads, slots = max(1, min(4, cores // 2)), 3 + max(1, min(8, cores))
        config = replace(
            capture_config(assignment.camera), threads=threads, slots=slots, after=assignment.after
        )
        self.capture = CaptureProcess(name, config)
        self.analyzer = CameraAnalyzer(
            name, assignment.camera, alert_manager, line_totals=assignment.line_totals
        )
        self.result: FrameResult | None = None
        """The newest result. It is None while the camera is down."""
        self._is_down = False
        self._reported = ProgressReport()

    @property
    def camera(self) -> Camera:
        return self.analyzer.camera

    def update(self, camera: Camera) -> None:
        """Applies new settings.

        Capture restarts if its own settings have changed. It also restarts if the camera is down,
        so that a reload retries the camera at once.
        """
        if self._is_down or capture_config(camera) != capture_config(self.camera):
            old = self.capture.config
            self.capture.close()
            config = replace(
                capture_config(camera), threads=old.threads, slots=old.slots, after=old.after
            )
            self.capture = CaptureProcess(self.name, config)
        if camera != self.camera:
            before = self.analyzer
            same_source = camera.source == before.camera.source
            self.analyzer = CameraAnalyzer(
                self.name, camera, self._alert_manager, before if same_source else None
            )
            dropped = before.alert_keys - self.analyzer.alert_keys
            self._alert_manager.end(self._alert_manager.open.keys() & dropped)

    def analyse(self, frame: Frame, heads: Heads, view: View) -> tuple[FrameResult, FrameReport]:
        self._is_down = False
        self.result = result = self.analyzer.observe(frame, heads, view)
        problem, fault = self.analyzer.problem, self.analyzer.health.reported
        trouble = (str(problem), problem.path) if problem else (fault and REASONS[fault], None)
        stamp = (frame.index, frame.pts, frame.read_at, result.valid_s, frame.size)
        return result, FrameReport(*stamp, result.reading, *trouble)

    def on_source_down(self) -> None:
        self._is_down, self.result = True, None
        self.analyzer.lose_sight()

    def take_progress(self, skipped: int, overlay_fault: str | None) -> ProgressReport | None:
        """Returns None if nothing has changed since the last call."""
        capture, before = self.capture, self._reported
        progress = ProgressReport(skipped + capture.skipped, capture.duration_s, overlay_fault)
        self._reported, capture.skipped = replace(progress, skipped=0), 0
        return progress if progress != before else None
