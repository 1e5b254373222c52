"""One camera on a worker."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.alerts.manager import AlertManager
from pipeline.analysis.analyzer import CameraAnalyzer
from pipeline.analysis.fixtures import Fixtures
from pipeline.analysis.health.known_view import KnownView
from pipeline.analysis.health.monitor import REASONS
from pipeline.analysis.health.tamper import MIN_CROWD
from pipeline.analysis.health.view import View, take_view
from pipeline.analysis.layout import head_sizes
from pipeline.analysis.result import FrameResult
from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureProcess, capture_config
from pipeline.config.camera import Camera
from pipeline.config.orientation import Orientation
from pipeline.inference.model import Model
from pipeline.inference.view_counter import Fit, Job, Seen, ViewCounter
from pipeline.runtime.protocol import CameraAssignment, FrameReport, ProgressReport, ViewReport

VIEW_EVERY_S, CHANGED_VIEW_EVERY_S = 60, 2

Inference = tuple[Callable[[], Seen], View]
"""What the inference threads make of a frame: the way to its heads, and its view."""


class CameraPipeline:
    """Holds one camera's capture process, counter and analyzer, and makes its reports."""

    def __init__(
        self,
        name: str,
        assignment: CameraAssignment,
        alert_manager: AlertManager,
        model: Model,
        cores: int,
    ) -> None:
        self.name, self._alert_manager = name, alert_manager
        threads, slots = max(1, min(4, cores // 2)), 3 + max(1, min(8, cores))
        config = replace(
            capture_config(assignment.camera), threads=threads, slots=slots, after=assignment.after
        )
        self.capture = CaptureProcess(name, config)
        self.analyzer = CameraAnalyzer(
            name,
            assignment.camera,
            alert_manager,
            None,
            assignment.line_totals,
            deepcopy(assignment.known_view),
        )
        known = assignment.known_view or KnownView()
        self.fixtures = Fixtures(known.fixtures)
        self._model = model
        self.counter = self._new_counter(_stored_fit(known))
        self.result: FrameResult | None = None
        """The newest result. It is None while the camera is down."""
        self._is_down = False
        self._reported = ProgressReport()
        self._view_reported_at, self._reported_people = -float("inf"), 0.0
        self._reported_state: tuple[object, ...] = ()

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
            # Even a new source has to show the known view, since the zones and alerts are kept.
            known_view = before.health.known_view
            self.analyzer = CameraAnalyzer(
                self.name,
                camera,
                self._alert_manager,
                before if same_source else None,
                None,
                known_view,
            )
            dropped = before.alert_keys - self.analyzer.alert_keys
            self._alert_manager.end(self._alert_manager.open.keys() & dropped)
            if _fit_settings(camera) != _fit_settings(before.camera):
                self.counter = self._new_counter(self.counter.fit if same_source else None)

    def use_model(self, model: Model) -> None:
        self._model = model
        self.counter = self._new_counter(self.counter.fit)

    def accept_view(self) -> None:
        self.analyzer.health.accept_view()
        self.counter = self._new_counter(None)

    def start(self, frame: Frame) -> Job[Inference] | None:
        """Returns the work for an inference thread, unless the frame has to wait for another."""
        return (
            _with_view(self.counter.start(frame), frame) if self.counter.may_start(frame) else None
        )

    def analyse(self, frame: Frame, seen: Seen, view: View) -> tuple[FrameResult, FrameReport]:
        self._is_down = False
        heads = self.fixtures.without_ignored(seen.heads, view)
        possible = self.fixtures.without_ignored(seen.possible, view)
        self.analyzer.orient(seen.orientation)
        self.result = result = self.analyzer.observe(frame, heads, view, possible)
        if result.fault is None and (layout := self.analyzer.layout):
            self.fixtures.watch(frame.pts, layout.without_ignored(seen.heads), view)
        problem, fault = self.analyzer.problem, self.analyzer.health.reported
        trouble, path = (
            (str(problem), problem.path)
            if problem
            else (REASONS[fault] if fault else self.analyzer.too_slow, None)
        )
        stamp = (frame.index, frame.pts, frame.read_at, result.valid_s, frame.size)
        places = (result.heads.points / frame.size).tolist() if result.reading else []
        return result, FrameReport(*stamp, result.reading, trouble, path, places)

    def on_source_down(self) -> None:
        self._is_down, self.result = True, None
        self.analyzer.lose_sight()

    def take_progress(self, skipped: int, overlay_fault: str | None) -> ProgressReport | None:
        """Returns None if nothing has changed since the last call."""
        capture, before = self.capture, self._reported
        progress = ProgressReport(skipped + capture.skipped, capture.duration_s, overlay_fault)
        self._reported, capture.skipped = replace(progress, skipped=0), 0
        return progress if progress != before else None

    def take_view_report(self, now: float, *, is_last: bool) -> ViewReport | None:
        """Returns a report at once if an alert rose or closed, and soon if the crowd changed."""
        known, layout = self.analyzer.health.known_view, self.analyzer.layout
        if not self.camera.source.live or self.analyzer.size is None:
            return None
        alerts = {key for key in self.analyzer.alert_keys if key in self._alert_manager.open}
        people, waited_s = float(known.people.sum()), now - self._view_reported_at
        has_changed = abs(people - self._reported_people) > max(MIN_CROWD / 2, 0.1 * people)
        is_due = waited_s >= (CHANGED_VIEW_EVERY_S if has_changed else VIEW_EVERY_S)
        state = (alerts, self.fixtures.decisions, layout and layout.orientation)
        if not (is_last or is_due or state != self._reported_state):
            return None
        self._view_reported_at, self._reported_people, self._reported_state = now, people, state
        known = replace(deepcopy(known), fixtures=self.fixtures.to_array())
        if fit := self.counter.fit:
            known.fit_size, known.scales = np.array(fit.size), fit.scales
            known.turn, known.stretch = fit.orientation
        return ViewReport(known)

    def _new_counter(self, known: Fit | None) -> ViewCounter:
        return self._model.view_counter(self.camera, known, partial(head_sizes, self.camera))


def _with_view(job: Job[Callable[[], Seen]], frame: Frame) -> Job[Inference]:
    return (yield from job), take_view(frame.pixels)


def _fit_settings(camera: Camera) -> tuple[object, ...]:
    return camera.source, camera.rotate, camera.aspect, camera.ground, camera.reuse


def _stored_fit(known: KnownView) -> Fit | None:
    width, height = known.fit_size.astype(int).tolist()
    orientation = Orientation(known.turn, known.stretch)
    return Fit((width, height), orientation, known.scales) if width else None
