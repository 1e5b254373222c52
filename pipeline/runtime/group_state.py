"""The coordinator's view of one group."""

import math
import time
from dataclasses import replace

from pipeline.alerts.manager import AlertManager
from pipeline.analysis.doors import Crossings, DayTotals, DoorTotal, Occupancy
from pipeline.analysis.group_clock import TICK_S
from pipeline.analysis.groups import GroupTotal
from pipeline.config.site import Site
from pipeline.messages.base import timestamp
from pipeline.messages.group import GroupMessage
from pipeline.runtime.dating import Start
from pipeline.runtime.history_feed import HistoryFeed
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.protocol import FrameReport
from pipeline.runtime.totals import restore_occupancy
from pipeline.storage.history import Sample
from pipeline.storage.history_format import Series


class GroupState:
    """Puts the reports of a group's cameras on one clock, and publishes the group's totals.

    Live cameras share the monotonic clock. Recordings go by when they were recorded or, if one has
    no date, start at the same moment. The total waits for the slowest of them.
    """

    def __init__(
        self,
        name: str,
        site: Site,
        starts: dict[str, Start],
        alert_manager: AlertManager,
        outputs: Outputs,
        before: "GroupState | None" = None,
    ) -> None:
        """`starts` has those of recordings. `before` is the same group under older settings."""
        group = site.groups[name]
        self.live, self.timezone = not starts, site.timezone
        self.latest: GroupMessage | None = None
        self._alert_manager, self._outputs, self._series = (
            alert_manager,
            outputs,
            Series(group=name),
        )
        self._started: float = time.monotonic()
        undated = [each for each in starts.values() if not each.is_known]
        start = min(undated or starts.values(), default=None)
        self._offsets = {n: s.at - start.at for n, s in starts.items() if start and not undated}
        self.history = HistoryFeed(self._series, start, site.timezone, outputs)
        self.total: GroupTotal | DoorTotal
        if not group.doors:
            self.total = GroupTotal(name, group, alert_manager)
        elif before and isinstance(before.total, DoorTotal) and before.history.start == start:
            self.total = DoorTotal(name, group, alert_manager, before.total.occupancy)
            self.total.take_over(before.total)
            self._started, self.latest, self.history = (
                before._started,
                before.latest,
                before.history,
            )
            now = (self.history.reached or start.at) if start else time.time()
            self.total.occupancy.today.set_day(now, site.timezone, group.reset_at)
        elif start:
            occupancy = Occupancy(DayTotals(start.at, site.timezone, group.reset_at))
            self.total = DoorTotal(name, group, alert_manager, occupancy)
        else:
            self.total = DoorTotal(name, group, alert_manager, restore_occupancy(site, name))
        self.total.began_at = start.at if start else time.time()
        self._stored = self._door_figures()
        self._reached = dict.fromkeys(self.total.members, -math.inf)
        self._playing = set(self.total.members)

    def on_frame(self, camera: str, report: FrameReport, crossings: Crossings) -> None:
        self._reached[camera] = self._offsets.get(camera, 0) + report.pts
        frame = (self._now(camera), camera, report.reading, report.valid_s)
        if isinstance(self.total, GroupTotal):
            self.total.add(*frame)
        elif self.total.add(*frame, crossings) and self.live:
            # Waiting for the next tick would leave time for a crash to lose the crossing.
            self._publish_now()

    def on_source_down(self, camera: str) -> None:
        self.total.lose(self._now(camera), camera)

    def on_source_ended(self, camera: str) -> None:
        if camera in self._playing and not self.live:
            self.total.lose(self._now(camera) + 1e-3, camera)
            self._playing.remove(camera)
            if not self._playing:
                if isinstance(self.total, DoorTotal) and math.isfinite(self._until()):
                    # The last frame may come after the last tick, and have a crossing.
                    self._publish_now()
                self.tick()
                own = [key for key in self._alert_manager.open if key.group == self.total.name]
                self._alert_manager.end(own, self.latest.pts if self.latest else None)

    def correct(self, inside: int) -> GroupMessage | None:
        """Sets the people inside. Returns None unless this is a group of doors that is counting."""
        is_counting = self._playing and math.isfinite(self._until())
        if not (is_counting and isinstance(self.total, DoorTotal)):
            return None
        self.total.correct(self.tick(), inside)
        return self._publish_now()

    def tick(self) -> float:
        """Publishes the totals that are due, and returns the time on the group's clock."""
        until = self._until()
        if self.live:
            self.total.began_at = time.time() - until
        for total in self.total.advance(until, timestamp()):
            self._publish(total)
        return until

    def _until(self) -> float:
        waiting_for = [self._now(camera) for camera in self._playing]
        return min(waiting_for, default=max(self._reached.values()))

    def _now(self, camera: str) -> float:
        return time.monotonic() - self._started if self.live else self._reached[camera]

    def _publish_now(self) -> GroupMessage:
        return self._publish(self.total.total_at(self.tick(), timestamp()))

    def _publish(self, total: GroupMessage) -> GroupMessage:
        if recorded_at := self.history.recorded_at(total.pts):
            total = replace(total, recorded_at=recorded_at)
        self.latest, at = total, self.total.began_at + total.pts
        is_gap = len(total.missing) == len(self.total.members)
        if self.live or not is_gap or self._door_figures()[:2] != self._stored[:2]:
            self.history.move_to(at, TICK_S)
            self._store(total, at)
        self._outputs.publish_group(total)
        return total

    def _store(self, total: GroupMessage, at: float) -> None:
        if total.count is None:
            return
        sample = Sample(self._series, at, total.count, total.density)
        before, self._stored = self._stored, self._door_figures()
        if isinstance(self.total, DoorTotal):
            entered, exited, inside, since = self._stored
            new = (entered - before[0], exited - before[1])
            sample = sample._replace(
                entered=new[0], exited=new[1], inside=inside, uncertain_since=since
            )
        self.history.add(sample, is_urgent=before != self._stored)

    def _door_figures(self) -> tuple[int, int, int, float | None]:
        if isinstance(self.total, DoorTotal):
            state = self.total.occupancy
            return self.total.entered, self.total.exited, state.inside, state.uncertain_since
        return 0, 0, 0, None
