"""How often a camera's pictures come."""

from collections import deque

MIN_VALID_S = 2
LONGEST_PAUSE_S = 6
"""A working camera may pause for 5 s between pictures, and its timestamps are not exact."""
MEMORY_S = 30
RATE_WINDOW_S = 10


class Cadence:
    """Says how long a camera's count stands, and whether a gap between pictures is unusual."""

    def __init__(self, rate: float | None) -> None:
        self.valid_s: float = MIN_VALID_S
        """How long the newest picture's count stands if no other follows."""
        self.breaks_tracks = False
        """Whether the newest picture came too late for people to be followed into it."""
        self.was_blind = False
        """Whether the time before the newest picture must count as not observed."""
        self.fps: float | None = None
        """The pictures a second over the last `RATE_WINDOW_S`, once there has been that long."""
        self._recent: deque[float] = deque()
        self._interval_s = 1 / rate if rate else 0.0
        self._pts: float | None = None
        self._pauses: deque[tuple[float, float]] = deque()

    def lose_sight(self) -> None:
        """Keeps an outage from being taken for the camera's frame interval."""
        self._pts = self.fps = None
        self._recent.clear()

    def add(self, pts: float) -> None:
        usual_s = max(MIN_VALID_S, 3 * self._interval_s)
        if self._pts is not None:
            self._interval_s = pts - self._pts
        self._pts = pts
        self.breaks_tracks = self._interval_s > usual_s
        self.was_blind = self._interval_s > max(usual_s, LONGEST_PAUSE_S)
        self._recent.append(pts)
        while len(self._recent) > 1 and self._recent[1] <= pts - RATE_WINDOW_S:
            self._recent.popleft()
        span_s = pts - self._recent[0]
        self.fps = (len(self._recent) - 1) / span_s if span_s >= RATE_WINDOW_S else None
        # A camera that sends in bursts is likely to pause as long again.
        if MIN_VALID_S / 2 < self._interval_s <= LONGEST_PAUSE_S:
            self._pauses.append((pts, self._interval_s))
        while self._pauses and self._pauses[0][0] < pts - MEMORY_S:
            self._pauses.popleft()
        self.valid_s = max([usual_s, *(1.5 * pause_s for _, pause_s in self._pauses)])
