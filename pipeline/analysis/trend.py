"""Steady values and trends from a noisy series."""

import math
from collections import deque

import numpy as np

from pipeline.alerts.median import RunningMedian

SMOOTHING_S = 1.0
TREND_WINDOWS_S = (30, 90)
MIN_TREND_S = 10
# A rise counts once it is this many times the scatter round its own line.
SIGNIFICANCE = 4
HORIZON_S = 3600


class Trend:
    """Smooths a noisy series, and fits lines to its last 30 and 90 seconds."""

    def __init__(self) -> None:
        self.smoothed = 0.0
        self.rise_per_s: float | None = None
        """The slope over the shorter window. It is None for the first `MIN_TREND_S`."""
        self._median = RunningMedian()
        self._time: float | None = None
        self._seconds: deque[tuple[float, float]] = deque(maxlen=max(TREND_WINDOWS_S))
        self._rising: list[tuple[float, float]] = []

    def add(self, time: float, value: float) -> None:
        median = self._median.add(time, value)
        weight = 1 if self._time is None else 1 - math.exp((self._time - time) / SMOOTHING_S)
        self.smoothed += weight * (median - self.smoothed)
        self._time = time
        if not self._seconds or time >= self._seconds[-1][0] + 1 - 1e-6:
            self._seconds.append((time, median))
            self._fit(time)

    def seconds_until(self, limit: float) -> float:
        """Returns 0 at or past the limit, and infinity unless the series clearly rises to it."""
        if self.smoothed >= limit:
            return 0
        soonest = min(((limit - now) / slope for now, slope in self._rising), default=math.inf)
        return max(0, soonest) if soonest < HORIZON_S else math.inf

    def _fit(self, time: float) -> None:
        series = np.array(self._seconds)
        self._rising, slopes = [], []
        for window_s in TREND_WINDOWS_S:
            times, values = series[series[:, 0] >= time - window_s].T
            if len(times) < 4 or time - times[0] < MIN_TREND_S:
                continue
            offsets, deviations = times - times.mean(), values - values.mean()
            slope = float(offsets @ deviations / (offsets @ offsets))
            slopes.append(slope)
            scatter = (deviations - slope * offsets).std()
            if slope * (time - times[0]) > max(SIGNIFICANCE * scatter, 1e-6):
                self._rising.append((float(values.mean() + slope * offsets[-1]), slope))
        self.rise_per_s = slopes[0] if slopes else None
