"""Frame numbers and times that never go back, whatever timestamps a source gives."""

import math

from pipeline.capture.protocol import FramePosition

DEFAULT_INTERVAL_S = 0.04
MAX_DRIFT_S = 1.0
MIN_STEP_S = 0.001


class Timeline:
    """Gives each frame a number and a time, both of which only ever increase."""

    def __init__(self, *, live: bool, after: FramePosition | None = None) -> None:
        self._live = live
        self.index, self.pts = (after.index, after.pts) if after else (-1, 0.0)
        self.interval_s = DEFAULT_INTERVAL_S
        self._started_at = after.read_at - after.pts if after else None
        self._read_at = after.read_at if after else 0.0
        self._stamp: float | None = None

    def reconnect(self) -> None:
        self._stamp = None

    def advance(self, stamp: float | None, read_at: float) -> None:
        """Moves to the next frame, given its timestamp and the monotonic time of its arrival."""
        self.index += 1
        if self._started_at is None:
            self._started_at = read_at
        else:
            if stamp is not None and self._stamp is not None and stamp > self._stamp:
                step = stamp - self._stamp
                # The interval grows only gradually, so that one pause does not set the frame rate.
                self.interval_s = min(step, 2 * self.interval_s)
            else:
                step = read_at - self._read_at if self._live else self.interval_s
            pts = self.pts + step
            if self._live:
                # A camera's clock may jump or drift, so keep its time close to our own clock.
                elapsed = read_at - self._started_at
                pts = max(min(pts, elapsed + MAX_DRIFT_S), elapsed - MAX_DRIFT_S)
                pts = max(pts, self.pts + MIN_STEP_S)
            self.pts = pts
        self._stamp, self._read_at = stamp, read_at


class Sampler:
    """Picks the first frame of each 1/rate seconds."""

    def __init__(self, rate: float | None) -> None:
        self._rate, self._period = rate, -1

    def is_due(self, pts: float, interval_s: float) -> bool:
        if self._rate is None:
            return True
        # A frame stamped a little early still belongs to the next period.
        period = math.floor((pts + min(interval_s, 1 / self._rate) / 4) * self._rate)
        due, self._period = period > self._period, max(period, self._period)
        return due
