"""The figures that a zone, a whole picture and a group have in common."""

from pipeline.analysis.steady_count import SteadyCount
from pipeline.analysis.trend import Trend
from pipeline.messages.count import CountReading


class ZoneStats:
    """Follows one count over time, to give its smoothed value, its rise and its time to a limit."""

    def __init__(self, limits: dict[str, float]) -> None:
        """`limits` holds the levels that `time_to_limit` counts down to, by metric."""
        self.limits = limits
        self._count, self._with_hidden, self._peak = Trend(), Trend(), Trend()
        self._steady = SteadyCount()

    def update(
        self,
        time: float,
        count: int,
        area_m2: float | None = None,
        peak: float | None = None,
        hidden: float = 0,
        tracked: int | None = None,
    ) -> CountReading:
        """`tracked` is how many people the tracks show, if they are being followed."""
        self._count.add(time, count)
        waits = []
        if "count" in self.limits:
            waits.append(self._count.seconds_until(self.limits["count"]))
        if "density" in self.limits and area_m2:
            self._with_hidden.add(time, count + hidden)
            waits.append(self._with_hidden.seconds_until(self.limits["density"] * area_m2))
        if "peak_density" in self.limits and peak is not None:
            self._peak.add(time, peak)
            waits.append(self._peak.seconds_until(self.limits["peak_density"]))
        rise = self._count.rise_per_s
        return CountReading(
            count=count,
            smoothed_count=self._steady.update(time, count, self._count.smoothed, tracked),
            rise_per_min=None if rise is None else 60 * rise,
            time_to_limit=min(waits) if waits and (rise is not None or 0 in waits) else None,
        )
