"""Totals over zones of several cameras."""

from dataclasses import replace

from pipeline.alerts.evaluator import is_obscured, metric_value
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.group_clock import GroupClock, Part
from pipeline.analysis.zone_stats import ZoneStats
from pipeline.config.group import Group
from pipeline.messages.count import PictureReading, ZoneReading
from pipeline.messages.group import GroupMessage


class GroupTotal(GroupClock):
    """Adds up the latest count of each of a group's cameras."""

    def __init__(self, name: str, group: Group, alert_manager: AlertManager) -> None:
        super().__init__(name, group, alert_manager)
        self._stats = ZoneStats(group.limits)

    def add(self, time: float, camera: str, reading: PictureReading | None, valid_s: float) -> None:
        zones = self.members[camera]
        # Just after a reload, a reading may still lack a zone that is new.
        if reading is None or any(zone and zone not in reading.zones for zone in zones):
            self.lose(time, camera)
            return
        members = [reading.zones[zone] if zone else reading for zone in zones]
        area_m2 = _total_area([m.area_m2 if isinstance(m, ZoneReading) else None for m in members])
        count = sum(member.count for member in members)
        hidden = sum(m.hidden or 0 for m in members if isinstance(m, ZoneReading))
        obscured = (is_obscured(rule, member) for rule in self.config.alerts for member in members)
        trusted = not reading.degraded and not any(obscured)
        self._parts[camera].append(Part(time, time + valid_s, count, area_m2, trusted, hidden))

    def _total(self, now: float, at: str, arrived: list[tuple[str, Part]]) -> GroupMessage:
        current = self._present(now)
        missing = [camera for camera in self._parts if camera not in current]
        present = list(current.values())
        known = sum(part.people or 0 for part in present)
        hidden = sum(part.hidden for part in present)
        # With a camera down, this is the density on the floor that is still seen.
        area_m2 = _total_area([part.area_m2 for part in present])
        density = (known + hidden) / area_m2 if area_m2 else None
        total = GroupMessage(
            group=self.name,
            at=at,
            pts=now,
            partial=bool(missing),
            missing=missing,
            at_least=known,
            capacity=self.config.capacity,
        )
        rules = [evaluator.rule for evaluator in self.evaluators]
        if missing:
            self._stats = ZoneStats(self.config.limits)
            # The people who are seen can be enough to raise an alert, but never to clear one.
            lower_bound = replace(total, count=known, density=density)
            values = [metric_value(rule, lower_bound) if rule.rising else None for rule in rules]
        else:
            reading = self._stats.update(now, known, area_m2, hidden=hidden)
            total = replace(total, density=density, **vars(reading))
            values = [metric_value(rule, total) for rule in rules]
        trusted = not missing and all(part.trusted for part in present)
        for evaluator, value in zip(self.evaluators, values, strict=True):
            evaluator.observe(now, value, may_clear=trusted, at=self.began_at + now)
        return total


def _total_area(areas: list[float | None]) -> float | None:
    return sum(filter(None, areas)) if all(areas) else None
