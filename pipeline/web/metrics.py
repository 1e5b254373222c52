"""Prometheus metrics. A camera with no count has no sample, never a zero."""

from collections import Counter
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
    "zone_dwell_seconds": ("How long people stay in the zone", ["camera", "zone"]),
    "zone_wait_seconds": ("The wait for someone who joins the zone now", ["camera", "zone"]),
    "line_crossings_today": (
        "People over the line since midnight",
        ["camera", "line", "direction"],
    ),
    "alerts_open": ("Open alerts", ["camera"]),
    "group_people": ("People in the group's zones, or inside its doors", ["group"]),
    "group_capacity": ("The people that the group may hold", ["group"]),
    "group_uncertain": ("1 if people may have passed one of its doors unseen", ["group"]),
    "group_crossings_today": ("People through its doors since the reset", ["group", "direction"]),
    "group_alerts_open": ("Open alerts of the group", ["group"]),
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
        alerts = Counter((a.camera, a.group) for a in self._coordinator.open_alerts.values())
        for name, camera in self._coordinator.cameras.items():
            latest = camera.count
            yield "camera_up", [name], latest is not None
            yield "alerts_open", [name], alerts[name, None]
            yield "frames_analysed", [name], camera.analysed
            yield "frames_skipped", [name], camera.skipped
            for line, today in camera.lines.today.items():
                yield "line_crossings_today", [name, line, "in"], today.entered
                yield "line_crossings_today", [name, line, "out"], today.exited
            if latest:
                yield "people", [name], latest.count
                yield "latency_seconds", [name], latest.latency_ms / 1000
                for zone, reading in latest.zones.items():
                    yield "zone_people", [name, zone], reading.count
                    yield "zone_density", [name, zone], reading.density
                    yield "zone_peak_density", [name, zone], reading.peak_density
                    yield "zone_dwell_seconds", [name, zone], reading.dwell_s
                    yield "zone_wait_seconds", [name, zone], reading.wait_s
                for line, totals in latest.lines.items():
                    yield "line_crossings", [name, line, "in"], totals.in_
                    yield "line_crossings", [name, line, "out"], totals.out
        for name, group in self._coordinator.groups.items():
            yield "group_alerts_open", [name], alerts[None, name]
            if total := group.latest:
                yield "group_people", [name], total.count
                yield "group_capacity", [name], total.capacity
                yield "group_uncertain", [name], None if total.in_today is None else total.uncertain
                yield "group_crossings_today", [name, "in"], total.in_today
                yield "group_crossings_today", [name, "out"], total.out_today
        yield "sink_faults", [], len(self._coordinator.faults)
