"""A running median, so that one odd frame moves neither an alert nor a trend."""

import statistics
from collections import deque


class RunningMedian:
    """The median of the values of the last second."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()

    def add(self, time: float, value: float) -> float:
        """Returns the median with this value included."""
        self._recent.append((time, value))
        while self._recent[0][0] < time - 1 + 1e-6:
            self._recent.popleft()
        return statistics.median([value for _, value in self._recent])
