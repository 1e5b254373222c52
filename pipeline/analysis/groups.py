"""Totals over zones of several cameras."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.alerts.evaluator import RuleEvaluator
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.zone_stats import Reading, ZoneStats
from pipeline.config.group import Group

TICK_S = 0.2


class _Part(NamedTuple):
    """One camera's contribution, from `since` until `until`."""

    since: float
    until: float
    people: int | None = None
    area_m2: float | None = None
    trusted: bool = False


class GroupTotal:
    """Adds up, at a steady tick, each camera's latest count as of that moment."""

    def __init__(self, name: str, group: Group, alert_manager: AlertManager) -> None:
        self.name, self.config = name, group
        self.evaluators = [RuleEvaluator(rule, alert_manager, group=name) for rule in group.alerts]
        self.zones: dict[str, list[str | None]] = {}
        for camera, zone in group.members:
            self.zones.setdefault(camera, []).append(zone)
        self._parts = {camera: deque([_Part(-math.inf, -math.inf)]) for camera in self.zones}
        self._stats = ZoneStats(group.limits)
        self._tick = 0

    def add(self, time: float, camera: str, whole: Reading | None, valid_s: float) -> None:
        """`whole` is as in a count message. Just after a reload it may still lack a new zone."""
        zones = self.zones[camera]
        if whole is None or any(zone and zone not in whole["zones"] for zone in zones):
            self.lose(time, camera)
            return
        readings = [whole["zones"][zone] if zone else whole for zone in zones]
        areas = [reading.get("area_m2") for reading in readings]
        count = sum(reading["count"] for reading in readings)
        area_m2 = sum(filter(None, areas)) if all(areas) else None
        part = _Part(time, time + valid_s, count, area_m2, not whole["degraded"])
        self._parts[camera].append(part)

    def lose(self, time: float, camera: str) -> None:
        self._parts[camera].append(_Part(time, time))

    def advance(self, time: float) -> Iterator[Reading]:
        """The totals up to `time`, by when every camera's results must have been added."""
        while (now := self._tick * TICK_S) <= time + 1e-6:
            self._tick += 1
            for parts in self._parts.values():
                while len(parts) > 1 and parts[1].since <= now + 1e-6:
                    parts.popleft()
            yield self._total(now)

    def _total(self, now: float) -> Reading:
        current = {camera: parts[0] for camera, parts in self._parts.items()}
        missing = [name for name, p in current.items() if p.people is None or p.until < now]
        present = [part for name, part in current.items() if name not in missing]
        known = sum(part.people or 0 for part in present)
        areas = [part.area_m2 for part in current.values()]
        area_m2 = sum(filter(None, areas)) if all(areas) else None
        if missing:
            self._stats = ZoneStats(self.config.limits)
            reading = dict.fromkeys(ZoneStats({}).read(now, 0))
            # What is seen can already be too many, though it can never show that all is well.
            floor = {"count": known, "density": known / area_m2 if area_m2 else None}
            values = [floor.get(w.rule.metric) if w.rule.rising else None for w in self.evaluators]
        else:
            reading = self._stats.read(now, known, area_m2)
            values = [reading[watch.rule.metric] for watch in self.evaluators]
        trusted = not missing and all(part.trusted for part in present)
        for watch, value in zip(self.evaluators, values, strict=True):
            watch.observe(now, value, may_clear=trusted)
        state = {"partial": bool(missing), "missing": missing, "at_least": known}
        return {"group": self.name, "pts": now, **reading, **state}
