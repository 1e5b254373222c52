"""The readings that a zone, a whole picture and a group have in common."""

from typing import Any

from pipeline.analysis.trend import Trend

Reading = dict[str, Any]
"""Values by the name that alert rules and Redis messages use. None means unknown."""


class ZoneStats:
    def __init__(self, limits: dict[str, float]) -> None:
        self.limits = limits
        self._count, self._peak = Trend(), Trend()

    def read(
        self, time: float, count: int, area_m2: float | None = None, peak: float | None = None
    ) -> Reading:
        self._count.add(time, count)
        waits = []
        if "count" in self.limits:
            waits.append(self._count.seconds_until(self.limits["count"]))
        if "density" in self.limits and area_m2:
            waits.append(self._count.seconds_until(self.limits["density"] * area_m2))
        if "peak_density" in self.limits and peak is not None:
            self._peak.add(time, peak)
            waits.append(self._peak.seconds_until(self.limits["peak_density"]))
        rise = self._count.rise_per_s
        return {
            "count": count,
            "smoothed_count": self._count.smoothed,
            "density": count / area_m2 if area_m2 else None,
            "rise_per_min": None if rise is None else 60 * rise,
            # Until there is a trend, "never" would clear a warning on no evidence.
            "time_to_limit": min(waits) if waits and (rise is not None or 0 in waits) else None,
        }
