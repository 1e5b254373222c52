"""What crossings add up to: the day's totals, and the people inside a group of doors."""

from dataclasses import dataclass, replace
from datetime import time as time_of_day
from datetime import tzinfo

from pipeline.alerts.evaluator import metric_value
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.cadence import MIN_VALID_S
from pipeline.analysis.group_clock import GroupClock, Part
from pipeline.analysis.zone_stats import ZoneStats
from pipeline.config.group import Group
from pipeline.config.local_time import day_around
from pipeline.messages.base import timestamp
from pipeline.messages.count import PictureReading
from pipeline.messages.group import GroupMessage

CONNECTING_S = 30
"""How long the doors of a new group may take to come up, after the first of them has."""

Crossings = dict[str, tuple[int, int]]
"""How many went in and out over each line, since its camera's last count."""


class DayTotals:
    """The people who went in and out since the day began."""

    def __init__(self, at: float, timezone: tzinfo, begins_at: time_of_day = time_of_day()) -> None:
        self.entered = self.exited = 0
        self.set_day(at, timezone, begins_at)

    def set_day(self, at: float, timezone: tzinfo, begins_at: time_of_day = time_of_day()) -> None:
        self._timezone, self._begins_at = timezone, begins_at
        self.start, self.end = day_around(at, timezone, begins_at)

    def move_to(self, at: float) -> bool:
        """Returns whether a new day has begun. A clock that is put back begins none."""
        is_new_day = at >= self.end
        if is_new_day:
            self.entered = self.exited = 0
        # A small step back over the day's start must not make that day begin twice.
        if is_new_day or at < self.start - 3600:
            self.set_day(at, self._timezone, self._begins_at)
        return is_new_day

    def add(self, entered: int, exited: int) -> None:
        self.entered, self.exited = self.entered + entered, self.exited + exited


@dataclass
class Occupancy:
    """What a group of doors knows. It outlives a reload, and the history restores it."""

    today: DayTotals
    inside: int = 0
    uncertain_since: float | None = None
    """The Unix time from which people may have passed a door unseen."""

    def doubt(self, since: float) -> None:
        if self.uncertain_since is None:
            self.uncertain_since = max(since, self.today.start)


class DoorTotal(GroupClock):
    """Counts the people inside, from those who cross a group's doors."""

    def __init__(
        self, name: str, group: Group, alert_manager: AlertManager, occupancy: Occupancy
    ) -> None:
        super().__init__(name, group, alert_manager)
        self.occupancy = occupancy
        self.entered = self.exited = 0
        """All crossings that this has counted, on any day."""
        self._stats = ZoneStats(group.limits)
        self._seen: dict[str, float] = {}
        """When each camera last watched its doors."""
        self._first_seen: float | None = None
        self._corrected = 0.0

    def take_over(self, before: "DoorTotal") -> None:
        """Goes on from the same group under older settings, on the same clock."""
        self._tick, self._first_seen = before._tick, before._first_seen
        self._corrected = before._corrected
        for camera in self._parts.keys() & before._parts.keys():
            self._parts[camera] = before._parts[camera]
            if camera in before._seen:
                self._seen[camera] = before._seen[camera]

    def add(
        self,
        time: float,
        camera: str,
        reading: PictureReading | None,
        valid_s: float,
        crossings: Crossings,
    ) -> bool:
        """Returns whether anyone crossed one of the group's doors."""
        doors = list(filter(None, self.members[camera]))
        # Just after a reload, a reading may still lack a line that is new.
        seen = [crossings[line] for line in doors if line in crossings]
        entered, exited = sum(each[0] for each in seen), sum(each[1] for each in seen)
        # A camera that has moved or is partly covered may not have its door in view.
        lines = reading.lines if reading and not reading.degraded else {}
        is_watched = all(name in lines and not lines[name].uncertain for name in doors)
        people = 0 if is_watched else None
        # A slow camera's count stands for longer, but nobody is followed over such a pause.
        part = Part(time, time + min(valid_s, MIN_VALID_S), people, entered=entered, exited=exited)
        self._parts[camera].append(part)
        return bool(entered or exited)

    def correct(self, time: float, inside: int) -> None:
        self.occupancy.inside, self.occupancy.uncertain_since = inside, None
        self._corrected = time
        # The jump is not a crowd that is building up.
        self._stats = ZoneStats(self.config.limits)

    def _total(self, now: float, at: str, arrived: list[tuple[str, Part]]) -> GroupMessage:
        state = self.occupancy
        if state.today.move_to(self.began_at + now):
            self.correct(state.today.start - self.began_at, 0)
        entered, exited = sum(p.entered for _, p in arrived), sum(p.exited for _, p in arrived)
        self.entered, self.exited = self.entered + entered, self.exited + exited
        state.today.add(entered, exited)
        state.inside = max(0, state.inside + entered - exited)
        present = self._present(now)
        missing = [camera for camera in self._parts if camera not in present]
        self._note_sight(now, arrived, missing, has_crossings=bool(entered or exited))
        since = state.uncertain_since or (self.began_at if missing else None)
        total = GroupMessage(
            group=self.name,
            at=at,
            pts=now,
            count=state.inside,
            partial=bool(missing),
            missing=missing,
            at_least=state.inside,
            capacity=self.config.capacity,
            in_today=state.today.entered,
            out_today=state.today.exited,
            uncertain=since is not None,
            uncertain_since=None if since is None else timestamp(since),
        )
        if missing:
            self._stats = ZoneStats(self.config.limits)
        else:
            total = replace(total, **vars(self._stats.update(now, state.inside)))
        for evaluator in self.evaluators:
            rule = evaluator.rule
            value = metric_value(rule, total) if rule.rising or not missing else None
            evaluator.observe(now, value, may_clear=not missing, at=self.began_at + now)
        return total

    def _note_sight(
        self,
        now: float,
        arrived: list[tuple[str, Part]],
        missing: list[str],
        *,
        has_crossings: bool,
    ) -> None:
        """A door that has yet to come up leaves no lasting doubt, if all is quiet meanwhile."""
        lost = []
        for camera, part in arrived:
            if part.people is not None:
                self._seen[camera] = part.since
                self._first_seen = part.since if self._first_seen is None else self._first_seen
            elif camera in self._seen:
                lost.append(self._seen[camera])
        is_late = self._first_seen is not None and now - self._first_seen > CONNECTING_S
        for camera in missing:
            if camera in self._seen or is_late or has_crossings:
                lost.append(self._seen.get(camera, 0))
        if lost:
            self.occupancy.doubt(self.began_at + max(min(lost), self._corrected))
