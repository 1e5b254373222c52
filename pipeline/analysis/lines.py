"""Counts people over a line."""

from collections import deque

import numpy as np

from pipeline.messages.count import LineReading

DEAD_BAND_PX = 3
RATE_WINDOW_S, MIN_RATE_S = 60, 10


class LineCounter:
    """Counts the tracked people who cross one line, in each direction.

    Seen in the picture, `in` is toward the right hand of someone who walks from the line's first
    end to its second. For a line drawn from left to right, that is down the picture.
    """

    def __init__(self, totals: tuple[int, int] = (0, 0)) -> None:
        self._totals = np.array(totals)
        self.interrupt()

    def interrupt(self) -> None:
        """Forgets where people stood, because frames were missed. The totals stay."""
        self._settled = np.zeros((0, 2))
        self._recent: deque[tuple[float, np.ndarray]] = deque()

    def update(
        self, time: float, ends: np.ndarray, places: np.ndarray, earlier: np.ndarray
    ) -> LineReading:
        """`ends` (2, 2) and `places` (N, 2) are in pixels, and `earlier` is as in `Tracks`."""
        length = np.hypot(*(ends[1] - ends[0]))
        x, y = (ends[1] - ends[0]) / length
        now = (places - ends[0]) @ np.array([[x, -y], [y, x]])
        # A crossing is measured from where the person last stood clear of the line, so that
        # someone who sways on the line is not counted again and again.
        before = now.copy()
        before[earlier >= 0] = self._settled[earlier[earlier >= 0]]
        clear = np.abs(now[:, 1]) > DEAD_BAND_PX
        crossed = clear & (now[:, 1] * before[:, 1] < 0)
        start, end = before[crossed], now[crossed]
        along = start[:, 0] + (end - start)[:, 0] * start[:, 1] / (start - end)[:, 1]
        sides = end[(along >= 0) & (along <= length), 1]
        self._totals = self._totals + np.array([(sides > 0).sum(), (sides < 0).sum()])
        self._settled = np.where(clear[:, None], now, before)
        self._recent.append((time, self._totals))
        while self._recent[0][0] < time - RATE_WINDOW_S:
            self._recent.popleft()
        since, totals_then = self._recent[0]
        rates = [None, None]
        if time - since >= MIN_RATE_S:
            rates = (60 * (self._totals - totals_then) / (time - since)).tolist()
        total_in, total_out = self._totals.tolist()
        return LineReading(in_=total_in, out=total_out, in_per_min=rates[0], out_per_min=rates[1])
