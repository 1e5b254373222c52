"""What groups of zones and groups of doors share: their cameras' readings on one clock."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.alerts.evaluator import RuleEvaluator
from pipeline.alerts.manager import AlertManager
from pipeline.config.group import Group
from pipeline.messages.group import GroupMessage

TICK_S = 0.2
ROUNDING_S = 1e-6
LONGEST_SILENCE_S = 10


class Part(NamedTuple):
    """One camera's part of the total, from `since` until `until`."""

    since: float
    until: float
    people: int | None = None
    """None if the camera cannot see. For doors, it is 0 otherwise."""
    area_m2: float | None = None
    trusted: bool = False
    hidden: float = 0
    entered: int = 0
    exited: int = 0


class GroupClock(ABC):
    """Makes a group's message five times a second, from the latest part of each camera."""

    def __init__(self, name: str, group: Group, alert_manager: AlertManager) -> None:
        self.name, self.config = name, group
        self.evaluators = [RuleEvaluator(rule, alert_manager, group=name) for rule in group.alerts]
        self.members: dict[str, list[str | None]] = {}
        """The zones or lines that each camera contributes. None stands for its whole picture."""
        for camera, member in group.members:
            self.members.setdefault(camera, []).append(member)
        self.began_at = 0.0
        """The Unix time at which the group's clock showed 0."""
        self._parts = {camera: deque([Part(-math.inf, -math.inf)]) for camera in self.members}
        self._tick, self._counted_at = 0, 0.0

    def lose(self, time: float, camera: str) -> None:
        """From `time` on, this camera has no count."""
        self._parts[camera].append(Part(time, time))

    def advance(self, time: float, at: str) -> Iterator[GroupMessage]:
        """Yields the totals up to `time`, stamped with `at`.

        Every camera's readings up to `time` must have been added.
        """
        while (now := self._tick * TICK_S) <= time + ROUNDING_S:
            self._tick += 1
            total = self.total_at(now, at)
            yield total
            if len(total.missing) < len(self._parts):
                self._counted_at = now
            elif now - self._counted_at > LONGEST_SILENCE_S:
                # Days may lie between two recordings, and there is nothing to say about them.
                upcoming = [parts[1].since for parts in self._parts.values() if len(parts) > 1]
                self._tick = max(self._tick, math.floor(min([time, *upcoming]) / TICK_S))

    def total_at(self, now: float, at: str) -> GroupMessage:
        """Returns a total at once. `advance` must have reached `now`."""
        arrived = []
        for camera, parts in self._parts.items():
            while len(parts) > 1 and parts[1].since <= now + ROUNDING_S:
                parts.popleft()
                arrived.append((camera, parts[0]))
        return self._total(now, at, arrived)

    @abstractmethod
    def _total(self, now: float, at: str, arrived: list[tuple[str, Part]]) -> GroupMessage:
        """`arrived` holds each part that is new since the last total, with its camera."""

    def _present(self, now: float) -> dict[str, Part]:
        current = ((camera, parts[0]) for camera, parts in self._parts.items())
        return {name: p for name, p in current if p.people is not None and p.until >= now}
