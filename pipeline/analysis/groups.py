"""Totals over zones of several cameras."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pipeline.alerts.evaluator import RuleEvaluator, is_obscured, metric_value
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.zone_stats import ZoneStats
from pipeline.config.group import Group
from pipeline.messages.count import PictureReading, ZoneReading
from pipeline.messages.group import GroupMessage

TICK_S = 0.2


class _Part(NamedTuple):
    """One camera's part of the total, from `since` until `until`."""

    since: float
    until: float
    people: int | None = None
    area_m2: float | None = None
    trusted: bool = False
    hidden: float = 0


class GroupTotal:
    """Adds up the latest count of each of a group's cameras, five times a second."""

    def __init__(self, name: str, group: Group, alert_manager: AlertManager) -> None:
        self.name, self.config = name, group
        self.evaluators = [RuleEvaluator(rule, alert_manager, group=name) for rule in group.alerts]
        self.zones: dict[str, list[str | None]] = {}
        """The zones that each camera contributes. None stands for its whole picture."""
        for camera, zone in group.members:
            self.zones.setdefault(camera, []).append(zone)
        self._parts = {camera: deque([_Part(-math.inf, -math.inf)]) for camera in self.zones}
        self._stats = ZoneStats(group.limits)
        self._tick = 0

    def add(self, time: float, camera: str, reading: PictureReading | None, valid_s: float) -> None:
        zones = self.zones[camera]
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
        self._parts[camera].append(_Part(time, time + valid_s, count, area_m2, trusted, hidden))

    def lose(self, time: float, camera: str) -> None:
        """From `time` on, this camera has no count."""
        self._parts[camera].append(_Part(time, time))

    def advance(self, time: float, at: str) -> Iterator[GroupMessage]:
        """Yields the totals up to `time`, stamped with `at`.

        Every camera's readings up to `time` must have been added.
        """
        while (now := self._tick * TICK_S) <= time + 1e-6:
            self._tick += 1
            for parts in self._parts.values():
                while len(parts) > 1 and parts[1].since <= now + 1e-6:
                    parts.popleft()
            yield self._total(now, at)

    def _total(self, now: float, at: str) -> GroupMessage:
        current = {camera: parts[0] for camera, parts in self._parts.items()}
        missing = [name for name, p in current.items() if p.people is None or p.until < now]
        present = [part for name, part in current.items() if name not in missing]
        known = sum(part.people or 0 for part in present)
        hidden = sum(part.hidden for part in present)
        # With a camera down, this is the density on the floor that is still seen.
        area_m2 = _total_area([part.area_m2 for part in present])
        density = (known + hidden) / area_m2 if area_m2 else None
        total = GroupMessage(
            group=self.name, at=at, pts=now, partial=bool(missing), missing=missing, at_least=known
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
            evaluator.observe(now, value, may_clear=trusted)
        return total


def _total_area(areas: list[float | None]) -> float | None:
    return sum(filter(None, areas)) if all(areas) else None
