"""One camera while the site runs: its feed, its analysis and its status."""

import logging
import time
from collections import deque

from ehnet.counter import Heads
from pipeline.analysis.alerts import AlertBook
from pipeline.analysis.health import REASONS
from pipeline.analysis.monitor import Monitor
from pipeline.analysis.view import View
from pipeline.capture.feed import Feed
from pipeline.capture.protocol import Ended, Job
from pipeline.config.camera import Camera
from pipeline.config.document import Origin
from pipeline.result import Frame, Result
from pipeline.sinks.messages import Message, message, timestamp
from pipeline.sinks.outputs import Outputs

log = logging.getLogger(__name__)

STATUS_EVERY_S = 2
OVERLOAD_SHARE = 0.1


class CameraRun:
    """Other threads may read its public attributes."""

    def __init__(
        self, name: str, camera: Camera, job: Job, book: AlertBook, outputs: Outputs, origin: Origin
    ) -> None:
        self.name, self.origin, self._book, self._outputs = name, origin, book, outputs
        self.feed = Feed(name, job)
        self.monitor = Monitor(name, camera, book)
        self.status: Message = {}
        self.count: Message | None = None
        """The newest count message, for as long as it stands."""
        self.result: Result | None = None
        self.is_over = self.has_failed = self._has_counted = False
        self.analysed = self.skipped = 0
        self._started_at = time.time()
        self._state, self._since = "connecting", timestamp()
        self._reason: str | None = None
        self._down_since: float | None = time.monotonic()
        self._tallies = deque([(time.monotonic(), 0, 0)], maxlen=4)
        self._fps, self._is_overloaded = 0.0, False
        self._announce()

    @property
    def camera(self) -> Camera:
        return self.monitor.camera

    @property
    def never_fitted(self) -> bool:
        return self.monitor.problem is not None and not self._has_counted

    def on_frame(self, frame: Frame, heads: Heads, view: View) -> Result:
        self.result = result = self.monitor.observe(frame, heads, view)
        self.analysed, self._down_since = self.analysed + 1, None
        if problem := self.monitor.problem:
            reason = self.origin.explain(("cameras", self.name, *problem.path), str(problem))
            self._set_state("degraded", reason)
        elif fault := self.monitor.health.reported:
            self._set_state("degraded", REASONS[fault])
        else:
            self._set_state("online", None)
        at = result.captured_at if self.camera.source.live else self._started_at + result.pts
        count = self._outputs.result(result, frame.picture, self.camera, at)
        if count is None:
            self._withdraw_count()
        self.count, self._has_counted = count, self._has_counted or count is not None
        return result

    def on_down(self, reason: str) -> None:
        self.monitor.interrupt()
        self._down_since = self._down_since or time.monotonic()
        self._withdraw_count()
        self._set_state("offline", self._about_source(reason))

    def on_ended(self, ended: Ended) -> None:
        """A file is over, or the camera is being stopped. A live camera's alerts stay open."""
        reason = self._about_source(ended.reason) if ended.reason else None
        self._finish(reason, failed=ended.failed)

    def on_failure(self, reason: str) -> None:
        """Counting itself has broken down."""
        if not self.is_over:
            self._withdraw_count()
            self._finish(reason, failed=True)

    def _finish(self, reason: str | None, *, failed: bool) -> None:
        self.feed.close()
        if not self.camera.source.live:
            pts = self.result.pts if self.result else None
            self._book.end((s for s in self._book.open if s.camera == self.name), pts)
        self._outputs.end_camera(self.name)
        self.is_over, self.has_failed = True, failed
        self._set_state("offline" if failed else "ended", reason)

    def tick(self, now: float, offline_alert_s: float) -> None:
        self.skipped, self.feed.skipped = self.skipped + self.feed.skipped, 0
        is_live = self.camera.source.live and not self.is_over
        if is_live and self._down_since and now - self._down_since >= offline_alert_s:
            pts = self.result.pts if self.result else None
            self._book.raise_(self.monitor.health.subjects["offline"], None, pts)
        if is_live and self.result and now - self.result.read_at > self.result.valid_s:
            self._withdraw_count()
        if now - self._tallies[-1][0] >= STATUS_EVERY_S:
            self._measure_rate(now)
            self._announce()

    def _measure_rate(self, now: float) -> None:
        self._tallies.append((now, self.analysed, self.skipped))
        then, analysed, skipped = self._tallies[0]
        analysed, skipped = self.analysed - analysed, self.skipped - skipped
        self._fps = analysed / (now - then)
        # Starting up always loses a few frames.
        is_settled = self._tallies[0][1] > 0
        is_overloaded = is_settled and skipped > OVERLOAD_SHARE * (analysed + skipped)
        if is_overloaded and not self._is_overloaded:
            log.warning("%s: overloaded, so only %.1f frames/s are analysed", self.name, self._fps)
        self._is_overloaded = is_overloaded

    def _about_source(self, reason: str) -> str:
        cause = f"{self.camera.source.shown}: {reason}"
        return self.origin.explain(("cameras", self.name, "source"), cause)

    def _withdraw_count(self) -> None:
        if self.count:
            self._outputs.redis.withdraw_count(self.name)
        self.count = None

    def _set_state(self, state: str, reason: str | None) -> None:
        if (state, reason) != (self._state, self._reason):
            self._state, self._reason, self._since = state, reason, timestamp()
            level = logging.WARNING if reason else logging.INFO
            log.log(level, "%s is %s%s", self.name, state, f": {reason}" if reason else "")
            self._announce()

    def _announce(self) -> None:
        self.status = message(
            camera=self.name,
            state=self._state,
            reason=self._reason,
            at=timestamp(),
            since=self._since,
            fps=round(self._fps, 1),
            overloaded=self._is_overloaded,
            faults=[f for f in self._outputs.faults(self.name) if f != self._outputs.redis.fault],
        )
        self._outputs.redis.status(self.status)
