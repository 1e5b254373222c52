"""The coordinator's view of one group."""

import math
import time

from pipeline.alerts.manager import AlertManager
from pipeline.analysis.groups import GroupTotal
from pipeline.config.group import Group
from pipeline.messages.base import timestamp
from pipeline.messages.group import GroupMessage
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.protocol import FrameReport


class GroupState:
    """Puts the reports of a group's cameras on one clock, and publishes the group's totals.

    Live cameras share the monotonic clock. Files are taken to start at the same moment, and the
    total waits for the slowest of them.
    """

    def __init__(
        self, name: str, group: Group, alert_manager: AlertManager, outputs: Outputs, *, live: bool
    ) -> None:
        self.total, self.live = GroupTotal(name, group, alert_manager), live
        self.latest: GroupMessage | None = None
        self._alert_manager, self._outputs = alert_manager, outputs
        self._started, self._started_at = time.monotonic(), time.time()
        self._reached = dict.fromkeys(self.total.zones, -math.inf)
        self._playing = set(self.total.zones)

    def on_frame(self, camera: str, report: FrameReport) -> None:
        self._reached[camera] = report.pts
        self.total.add(self._now(camera), camera, report.reading, report.valid_s)

    def on_source_down(self, camera: str) -> None:
        self.total.lose(self._now(camera), camera)

    def on_source_ended(self, camera: str) -> None:
        if camera in self._playing and not self.live:
            self.total.lose(self._now(camera) + 1e-3, camera)
            self._playing.remove(camera)
            if not self._playing:
                self.tick()
                own = [key for key in self._alert_manager.open if key.group == self.total.name]
                self._alert_manager.end(own)

    def tick(self) -> None:
        waiting_for = [self._now(camera) for camera in self._playing]
        until = min(waiting_for, default=max(self._reached.values()))
        for total in self.total.advance(until, timestamp()):
            self.latest = total
            at = time.time() if self.live else self._started_at + total.pts
            self._outputs.publish_group(total, at, None if self.live else self._started_at)

    def _now(self, camera: str) -> float:
        return time.monotonic() - self._started if self.live else self._reached[camera]
