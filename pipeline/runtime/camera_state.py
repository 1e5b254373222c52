"""The coordinator's view of one camera."""

import logging
import time
from collections import deque
from datetime import UTC, datetime
from typing import Any

from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.analysis.analyzer import alert_keys_of
from pipeline.analysis.doors import Crossings
from pipeline.capture.protocol import FramePosition, SourceDown, SourceEnded
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.messages.base import timestamp
from pipeline.messages.count import CountMessage
from pipeline.messages.status import State, StatusMessage
from pipeline.runtime.dating import Start
from pipeline.runtime.history_feed import HistoryFeed
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.protocol import CameraAssignment, FrameReport, ProgressReport
from pipeline.runtime.totals import LineTotals
from pipeline.storage.history_format import Series

log = logging.getLogger(__name__)

STATUS_EVERY_S = 2
OVERLOAD_SHARE = 0.1


class CameraState:
    """Turns the reports about one camera into its count and status messages, and publishes them.

    Other threads may read its public attributes.
    """

    status: StatusMessage

    def __init__(
        self,
        name: str,
        site: Site,
        start: Start | None,
        alert_manager: AlertManager,
        outputs: Outputs,
    ) -> None:
        """`start` is that of a recording."""
        self.name, self._alert_manager, self._outputs = name, alert_manager, outputs
        self.count: CountMessage | None = None
        """The newest count message, for as long as it stands."""
        self.last_report: FrameReport | None = None
        self.progress = ProgressReport()
        self.machine: str | None = None
        """The machine of a cluster that has this camera."""
        self.is_over = self.has_failed = self.is_overloaded = False
        self.analysed = self.skipped = 0
        self.fps = 0.0
        self.lines = LineTotals(name)
        self.history = HistoryFeed(Series(name), start, site.timezone, outputs)
        self._has_counted = False
        self._offline = AlertKey(name, fault="offline")
        self._state: State = "connecting"
        self._since = timestamp()
        self._reason: str | None = None
        self._down_since: float | None = time.monotonic()
        self._tallies = deque([(time.monotonic(), 0, 0)], maxlen=4)
        """The time, `analysed` and `skipped` at each of the last status updates."""
        self.update(site)
        self._publish_status()

    @property
    def alert_keys(self) -> set[AlertKey]:
        return alert_keys_of(self.name, self.camera) | {self._offline}

    @property
    def never_fitted(self) -> bool:
        """Whether its settings do not fit its picture, and it has never given a count."""
        report = self.last_report
        return report is not None and report.wrong_setting is not None and not self._has_counted

    @property
    def assignment(self) -> CameraAssignment:
        """What a worker needs to go on with this camera."""
        report = self.last_report
        after = FramePosition(report.index, report.pts, report.read_at) if report else None
        known_view = self._outputs.views.get(self.name) if self.is_live else None
        return CameraAssignment(self.dated_camera, after, self.lines.reported, known_view)

    @property
    def dated_camera(self) -> Camera:
        """The settings with a recording's start filled in, by which a worker judges hours."""
        if not (start := self.history.start):
            return self.camera
        return self.camera.model_copy(update={"starts_at": datetime.fromtimestamp(start.at, UTC)})

    @property
    def pts(self) -> float | None:
        return self.last_report.pts if self.last_report else None

    def update(self, site: Site) -> None:
        self.camera, self._origin, self.timezone = (
            site.cameras[self.name],
            site.origin,
            site.timezone,
        )
        self.is_live, start = self.camera.source.live, self.history.start
        self.lines.configure(site, start.at + (self.pts or 0) if start else time.time())

    def on_frame(self, report: FrameReport) -> Crossings:
        self.last_report, self.analysed = report, self.analysed + 1
        if self._down_since:
            self._down_since = None
            self._alert_manager.clear(self._offline, None, report.pts)
        trouble = report.trouble
        if trouble and report.wrong_setting is not None:
            trouble = self._origin.explain(("cameras", self.name, *report.wrong_setting), trouble)
        self._set_state("degraded" if trouble else "online", trouble)
        age_s = time.monotonic() - report.read_at
        captured_at = time.time() - age_s
        at = self.history.start.at + report.pts if self.history.start else captured_at
        self.history.move_to(at, report.valid_s)
        if report.reading is None:
            self._withdraw_count()
            return {}
        self.lines.move_to(at)
        lines, crossings = self.lines.add(report.reading.lines)
        self.history.add_frame(at, report, report.reading, crossings)
        fields: dict[str, Any] = vars(report.reading) | {"lines": lines}
        self.count = CountMessage(
            camera=self.name,
            frame=report.index,
            pts=report.pts,
            captured_at=timestamp(captured_at),
            latency_ms=round(1000 * age_s, 1),
            valid_s=report.valid_s,
            recorded_at=self.history.recorded_at(report.pts),
            **fields,
        )
        self._has_counted = True
        self._outputs.publish_count(self.count)
        return crossings

    def on_progress(self, progress: ProgressReport) -> None:
        self.progress, self.skipped = progress, self.skipped + progress.skipped

    def on_source_down(self, down: SourceDown) -> None:
        self._down_since = self._down_since or time.monotonic()
        self._withdraw_count()
        if down.traceback:
            self._set_state("error", down.reason, down.traceback)
        else:
            self._set_state("offline", self._about_source(down.reason))

    def on_source_ended(self, ended: SourceEnded) -> None:
        """A file is over, or the camera is being stopped. A live camera's alerts stay open."""
        reason = ended.reason
        if reason and not ended.traceback:
            reason = self._about_source(reason)
        self._finish(reason, failed=ended.failed, traceback=ended.traceback)

    def on_inference_failed(self, reason: str) -> None:
        if not self.is_over:
            self._withdraw_count()
            self._finish(reason, failed=True)

    def tick(self, now: float, offline_alert_s: float) -> None:
        if self.is_live and not self.is_over:
            if self._down_since and now - self._down_since >= offline_alert_s:
                self._alert_manager.raise_(self._offline, None, self.pts)
            if self.last_report and now - self.last_report.read_at > self.last_report.valid_s:
                self._withdraw_count()
            if not self.count:
                self.lines.move_to(time.time())
        if now - self._tallies[-1][0] >= STATUS_EVERY_S:
            self._measure_rate(now)
            self._publish_status()

    def _finish(self, reason: str | None, *, failed: bool, traceback: str | None = None) -> None:
        if not self.is_live:
            own = [key for key in self._alert_manager.open if key.camera == self.name]
            self._alert_manager.end(own, self.pts)
        self.is_over, self.has_failed = True, failed
        state: State = "error" if traceback else "offline" if failed else "ended"
        self._set_state(state, reason, traceback)

    def _measure_rate(self, now: float) -> None:
        self._tallies.append((now, self.analysed, self.skipped))
        then, analysed, skipped = self._tallies[0]
        analysed, skipped = self.analysed - analysed, self.skipped - skipped
        self.fps = analysed / (now - then)
        # Starting up always loses a few frames, which is not overload.
        is_settled = self._tallies[0][1] > 0
        is_overloaded = is_settled and skipped > OVERLOAD_SHARE * (analysed + skipped)
        if is_overloaded and not self.is_overloaded:
            log.warning("%s: overloaded, so only %.1f frames/s are analysed", self.name, self.fps)
        self.is_overloaded = is_overloaded

    def _about_source(self, reason: str) -> str:
        cause = f"{self.camera.source.shown}: {reason}"
        return self._origin.explain(("cameras", self.name, "source"), cause)

    def _withdraw_count(self) -> None:
        if self.count:
            self._outputs.withdraw_count(self.name)
        self.count = None

    def _set_state(self, state: State, reason: str | None, traceback: str | None = None) -> None:
        if (state, reason) != (self._state, self._reason):
            self._state, self._reason, self._since = state, reason, timestamp()
            if traceback:
                log.error("%s: %s\n%s", self.name, reason, traceback)
            else:
                level = logging.WARNING if reason else logging.INFO
                log.log(level, "%s is %s%s", self.name, state, f": {reason}" if reason else "")
            self._publish_status()

    def _publish_status(self) -> None:
        faults = (self.progress.overlay_fault, *self._outputs.faults())
        self.status = StatusMessage(
            camera=self.name,
            state=self._state,
            reason=self._reason,
            at=timestamp(),
            since=self._since,
            fps=round(self.fps, 1),
            overloaded=self.is_overloaded,
            machine=self.machine,
            # A status that reaches Redis shows that Redis works, so its own fault is left out.
            faults=[fault for fault in faults if fault and fault != self._outputs.redis.fault],
        )
        self._outputs.publish_status(self.status)
