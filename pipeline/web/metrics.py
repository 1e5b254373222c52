"""Prometheus metrics. A camera with no count has no sample, never a zero."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pipeline.runtime.coordinator import Coordinator

GAUGES = {
    "camera_up": ("1 while the camera gives counts", ["camera"]),
    "people": ("People in the picture", ["camera"]),
    "latency_seconds": ("From reading a frame to its count", ["camera"]),
    "zone_people": ("People in the zone", ["camera", "zone"]),
    "zone_density": ("People a square metre", ["camera", "zone"]),
    "zone_peak_density": ("People a square metre in the fullest 4 m2", ["camera", "zone"]),
    "alerts_open": ("Open alerts", ["camera"]),
    "group_people": ("People in the group, unless it is partial", ["group"]),
    "sink_faults": ("Outputs, such as Redis or the disk, that are failing", []),
}
COUNTERS = {
    "frames_analysed": ("Frames counted", ["camera"]),
    "frames_skipped": ("Frames lost to overload", ["camera"]),
    "line_crossings": ("People over the line", ["camera", "line", "direction"]),
}


class SiteMetrics(Collector):
    """Reads the samples from the running site each time that Prometheus asks."""

    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator

    def collect(self) -> Iterator[Metric]:
        families = {
            name: kind(f"crowdwatch_{name}", text, labels=labels)
            for kind, table in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS))
            for name, (text, labels) in table.items()
        }
        for name, labels, value in self._samples():
            if value is not None:
                families[name].add_metric(labels, value)
        yield from families.values()

    def _samples(self) -> Iterator[tuple[str, list[str], float | None]]:
        alerts = list(self._coordinator.open_alerts.values())
        for name, camera in self._coordinator.cameras.items():
            latest = camera.count
            yield "camera_up", [name], latest is not None
            yield "alerts_open", [name], sum(alert.camera == name for alert in alerts)
            yield "frames_analysed", [name], camera.analysed
            yield "frames_skipped", [name], camera.skipped
            if latest:
                yield "people", [name], latest.count
                yield "latency_seconds", [name], latest.latency_ms / 1000
                for zone, reading in latest.zones.items():
                    yield "zone_people", [name, zone], reading.count
                    yield "zone_density", [name, zone], reading.density
                    yield "zone_peak_density", [name, zone], reading.peak_density
                for line, totals in latest.lines.items():
                    yield "line_crossings", [name, line, "in"], totals.in_
                    yield "line_crossings", [name, line, "out"], totals.out
        for name, group in self._coordinator.groups.items():
            yield "group_people", [name], group.latest.count if group.latest else None
        yield "sink_faults", [], len(self._coordinator.faults)
