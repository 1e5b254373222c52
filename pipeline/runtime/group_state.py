"""One group while the site runs: keeps its cameras' results on one clock."""

import math
import time

from pipeline.alerts.manager import AlertManager
from pipeline.analysis.groups import GroupTotal
from pipeline.config.group import Group
from pipeline.messages.base import Message
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.protocol import FrameReport


class GroupState:
    """Live cameras share the monotonic clock. Files are taken to start at the same moment."""

    def __init__(
        self, name: str, group: Group, alert_manager: AlertManager, outputs: Outputs, *, live: bool
    ):
        self.total, self.live = GroupTotal(name, group, alert_manager), live
        self.latest: Message | None = None
        self._alert_manager, self._outputs = alert_manager, outputs
        self._started, self._started_at = time.monotonic(), time.time()
        self._reached = dict.fromkeys(self.total.zones, -math.inf)
        self._playing = set(self.total.zones)

    def on_seen(self, camera: str, seen: FrameReport) -> None:
        self._reached[camera] = seen.pts
        self.total.add(self._now(camera), camera, seen.readings, seen.valid_s)

    def on_down(self, camera: str) -> None:
        self.total.lose(self._now(camera), camera)

    def on_ended(self, camera: str) -> None:
        if camera in self._playing and not self.live:
            self.total.lose(self._now(camera) + 1e-3, camera)
            self._playing.remove(camera)
            if not self._playing:
                self.tick()
                self._alert_manager.end(
                    s for s in self._alert_manager.open if s.group == self.total.name
                )

    def tick(self) -> None:
        waiting_for = [self._now(camera) for camera in self._playing]
        for reading in self.total.advance(min(waiting_for, default=max(self._reached.values()))):
            at = time.time() if self.live else self._started_at + reading["pts"]
            self.latest = self._outputs.group(reading, at)

    def _now(self, camera: str) -> float:
        return time.monotonic() - self._started if self.live else self._reached[camera]
