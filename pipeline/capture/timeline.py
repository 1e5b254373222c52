"""Frame numbers and times that never go back, whatever timestamps a source gives."""

import math

from pipeline.capture.protocol import FramePosition

DEFAULT_INTERVAL_S = 0.04
MAX_DRIFT_S = 1.0
MIN_STEP_S = 0.001
SAME_S = MIN_STEP_S / 2


class Timeline:
    """Gives each frame a number and a time, both of which only ever increase.

    The exception is a recording whose segments overlap, or that is read again after a crash. Its
    frames then repeat earlier times, get no number, and are not `is_new`.
    """

    def __init__(self, *, live: bool, after: FramePosition | None = None) -> None:
        self.is_live = live
        self.index, self.pts = (after.index, after.pts) if after else (-1, 0.0)
        self.interval_s, self.is_new = DEFAULT_INTERVAL_S, True
        self._reached = after.pts if after and not live else -math.inf
        self._begins_at = None if after and live else 0.0
        self._started_at = after.read_at - after.pts if after else None
        self._read_at = after.read_at if after else 0.0
        self._stamp: float | None = None

    @property
    def end_s(self) -> float:
        """The time at which the latest frame so far ends."""
        return max(self.pts, self._reached) + self.interval_s

    def reconnect(self) -> None:
        self._stamp = None

    def begin_file(self, pts: float, interval_s: float) -> None:
        """The next frame is a file's first, and has this time."""
        if self.index >= 0:
            self._reached = max(self._reached, self.pts)
        self._begins_at, self.interval_s = pts, interval_s

    def lose_frame(self, *, takes_time: bool) -> None:
        """Counts a frame that cannot be decoded. Without timestamps, its time must pass too."""
        if takes_time:
            self.advance(None, self._read_at)
        elif (self.pts if self._begins_at is None else self._begins_at) > self._reached - SAME_S:
            self.index += 1

    def advance(self, stamp: float | None, read_at: float) -> None:
        """Moves to the next frame, given its timestamp and the monotonic time of its arrival."""
        if self._started_at is None:
            self._started_at = read_at
        if self._begins_at is not None:
            self.pts, self._begins_at = self._begins_at, None
        else:
            if stamp is not None and self._stamp is not None and stamp > self._stamp:
                step = stamp - self._stamp
                # The interval grows only gradually, so that one pause does not set the frame rate.
                self.interval_s = min(step, 2 * self.interval_s)
            else:
                step = read_at - self._read_at if self.is_live else self.interval_s
            pts = self.pts + step
            if self.is_live:
                # A camera's clock may jump or drift, so keep its time close to our own clock.
                elapsed = read_at - self._started_at
                pts = max(min(pts, elapsed + MAX_DRIFT_S), elapsed - MAX_DRIFT_S)
                pts = max(pts, self.pts + MIN_STEP_S)
            self.pts = pts
        self._stamp, self._read_at = stamp, read_at
        self.is_new = self.pts > self._reached + SAME_S
        self.index += self.is_new


class Sampler:
    """Picks the first frame of each 1/rate seconds."""

    def __init__(self, rate: float | None) -> None:
        self.rate, self._period = rate, -1

    def is_due(self, pts: float, interval_s: float) -> bool:
        if self.rate is None:
            return True
        # A frame stamped a little early still belongs to the next period.
        period = math.floor((pts + min(interval_s, 1 / self.rate) / 4) * self.rate)
        due, self._period = period > self._period, max(period, self._period)
        return due
