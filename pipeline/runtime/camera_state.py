"""One camera while the site runs: its status and its newest count, from its worker's reports."""

import logging
import time
from collections import deque

from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.analysis.analyzer import alert_keys_of
from pipeline.capture.protocol import FramePosition, SourceDown, SourceEnded
from pipeline.config.camera import Camera
from pipeline.config.document import Origin
from pipeline.messages.base import Message, count_message, message, timestamp
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.protocol import CameraAssignment, FrameReport, ProgressReport

log = logging.getLogger(__name__)

STATUS_EVERY_S = 2
OVERLOAD_SHARE = 0.1


class CameraState:
    """Other threads may read its public attributes."""

    def __init__(
        self,
        name: str,
        camera: Camera,
        alert_manager: AlertManager,
        outputs: Outputs,
        origin: Origin,
    ) -> None:
        self.name, self._alert_manager, self._outputs = name, alert_manager, outputs
        self.status: Message = {}
        self.count: Message | None = None
        """The newest count message, for as long as it stands."""
        self.seen: FrameReport | None = None
        self.progress = ProgressReport(0, None, None)
        self.machine: str | None = None
        """Which of a cluster's machines has it."""
        self.is_over = self.has_failed = self.is_overloaded = False
        self.analysed = self.skipped = 0
        self.fps = 0.0
        self._lines: Message | None = None
        """Of the last count, if there has been one."""
        self._offline = AlertKey(name, fault="offline")
        self._started_at = time.time()
        self._state, self._since = "connecting", timestamp()
        self._reason: str | None = None
        self._down_since: float | None = time.monotonic()
        self._tallies = deque([(time.monotonic(), 0, 0)], maxlen=4)
        self.adapt(camera, origin)
        self._announce()

    @property
    def alert_keys(self) -> set[AlertKey]:
        return alert_keys_of(self.name, self.camera) | {self._offline}

    @property
    def never_fitted(self) -> bool:
        return self.seen is not None and self.seen.blamed is not None and self._lines is None

    @property
    def assignment(self) -> CameraAssignment:
        seen = self.seen
        totals = {name: (line["in"], line["out"]) for name, line in (self._lines or {}).items()}
        return CameraAssignment(
            self.camera, seen and FramePosition(seen.index_, seen.pts, seen.read_at), totals
        )

    def adapt(self, camera: Camera, origin: Origin) -> None:
        self.camera, self.is_live, self._origin = camera, camera.source.live, origin

    def on_seen(self, seen: FrameReport) -> None:
        self.seen, self.analysed = seen, self.analysed + 1
        if self._down_since:
            self._down_since = None
            self._alert_manager.clear(self._offline, None, seen.pts)
        trouble = seen.trouble
        if trouble and seen.blamed is not None:
            trouble = self._origin.explain(("cameras", self.name, *seen.blamed), trouble)
        self._set_state("degraded" if trouble else "online", trouble)
        if seen.readings is None:
            self._withdraw_count()
            return
        captured_at = time.time() - (time.monotonic() - seen.read_at)
        stamp = (self.name, seen.index_, seen.pts, captured_at, seen.read_at)
        self.count, self._lines = count_message(*stamp, seen.readings), seen.readings["lines"]
        at = captured_at if self.is_live else self._started_at + seen.pts
        self._outputs.count(self.count, at, seen.read_at, seen.valid_s)

    def on_progress(self, progress: ProgressReport) -> None:
        self.progress, self.skipped = progress, self.skipped + progress.skipped

    def on_down(self, down: SourceDown) -> None:
        self._down_since = self._down_since or time.monotonic()
        self._withdraw_count()
        if down.traceback:
            self._set_state("error", down.reason, down.traceback)
        else:
            self._set_state("offline", self._about_source(down.reason))

    def on_ended(self, ended: SourceEnded) -> None:
        """A file is over, or the camera is being stopped. A live camera's alerts stay open."""
        reason = ended.reason
        if reason and not ended.traceback:
            reason = self._about_source(reason)
        self._finish(reason, failed=ended.failed, traceback=ended.traceback)

    def on_failure(self, reason: str) -> None:
        """Counting itself has broken down."""
        if not self.is_over:
            self._withdraw_count()
            self._finish(reason, failed=True)

    def tick(self, now: float, offline_alert_s: float) -> None:
        if self.is_live and not self.is_over:
            if self._down_since and now - self._down_since >= offline_alert_s:
                self._alert_manager.raise_(self._offline, None, self.pts)
            if self.seen and now - self.seen.read_at > self.seen.valid_s:
                self._withdraw_count()
        if now - self._tallies[-1][0] >= STATUS_EVERY_S:
            self._measure_rate(now)
            self._announce()

    @property
    def pts(self) -> float | None:
        return self.seen.pts if self.seen else None

    def _finish(self, reason: str | None, *, failed: bool, traceback: str | None = None) -> None:
        if not self.is_live:
            self._alert_manager.end(
                (s for s in self._alert_manager.open if s.camera == self.name), self.pts
            )
        self.is_over, self.has_failed = True, failed
        state = "error" if traceback else "offline" if failed else "ended"
        self._set_state(state, reason, traceback)

    def _measure_rate(self, now: float) -> None:
        self._tallies.append((now, self.analysed, self.skipped))
        then, analysed, skipped = self._tallies[0]
        analysed, skipped = self.analysed - analysed, self.skipped - skipped
        self.fps = analysed / (now - then)
        # Starting up always loses a few frames.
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
            self._outputs.redis.withdraw_count(self.name)
        self.count = None

    def _set_state(self, state: str, reason: str | None, traceback: str | None = None) -> None:
        if (state, reason) != (self._state, self._reason):
            self._state, self._reason, self._since = state, reason, timestamp()
            if traceback:
                log.error("%s: %s\n%s", self.name, reason, traceback)
            else:
                level = logging.WARNING if reason else logging.INFO
                log.log(level, "%s is %s%s", self.name, state, f": {reason}" if reason else "")
            self._announce()

    def _announce(self) -> None:
        faults = (self.progress.overlay_fault, *self._outputs.faults())
        self.status = message(
            camera=self.name,
            state=self._state,
            reason=self._reason,
            at=timestamp(),
            since=self._since,
            fps=round(self.fps, 1),
            overloaded=self.is_overloaded,
            machine=self.machine,
            faults=[fault for fault in faults if fault and fault != self._outputs.redis.fault],
        )
        self._outputs.redis.status(self.status)
