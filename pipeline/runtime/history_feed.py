"""Turns the messages of one camera or group into its history."""

import time
from dataclasses import replace
from datetime import datetime, tzinfo

from pipeline.analysis.doors import Crossings
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import PictureReading
from pipeline.runtime.dating import Start
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.protocol import FrameReport
from pipeline.storage.heat import Places
from pipeline.storage.history import Sample
from pipeline.storage.history_format import Series
from pipeline.storage.recordings import Erasure, RecordedAlert


class HistoryFeed:
    """Writes a live series by the wall clock, and a recording's by when it was recorded.

    A recording replaces whatever was stored for the time that it covers, and nothing else.
    """

    def __init__(
        self, owner: Series, start: Start | None, timezone: tzinfo, outputs: Outputs
    ) -> None:
        """`start` is None for what is live."""
        self.start, self._owner, self._timezone = start, owner, timezone
        self.reached: int | None = None
        """The newest second."""
        self._writer = outputs.recordings if start else outputs.history
        self._run = time.time()
        self._is_new_second = False

    def recorded_at(self, pts: float) -> str | None:
        """Returns the site's time at `pts` of a recording whose start is known."""
        if not (self.start and self.start.is_known):
            return None
        moment = datetime.fromtimestamp(self.start.at + pts, self._timezone)
        return moment.isoformat(timespec="milliseconds")

    def move_to(self, at: float, valid_s: float) -> None:
        """Call it for each frame, seen or not. A longer step than `valid_s` is a gap."""
        second, before = int(at), self.reached
        self.reached, self._is_new_second = second, second != before
        if self.start and self._is_new_second:
            first = before + 1 if before and second - before <= valid_s + 1 else second
            self._writer.put(Erasure(self._owner, first, second, self._run))

    def add_frame(
        self, at: float, report: FrameReport, reading: PictureReading, crossings: Crossings
    ) -> None:
        camera = self._owner.camera
        samples = [Sample(self._owner, at, reading.count)]
        for name, zone in reading.zones.items():
            crowd = (Series(camera, name), at, zone.count, zone.density, zone.peak_density)
            samples.append(Sample(*crowd, dwell_s=zone.dwell_s, wait_s=zone.wait_s))
        for name, (entered, exited) in crossings.items():
            samples.append(Sample(Series(camera, line=name), at, entered=entered, exited=exited))
        self.add(*samples, is_urgent=any(map(any, crossings.values())))
        if self._is_new_second:
            width, height = report.size
            self._writer.put(Places(self._owner, int(at), width / height, report.places))

    def add(self, *samples: Sample, is_urgent: bool = False) -> None:
        for sample in samples:
            self._writer.put(sample)
        if is_urgent and not self.start:
            self._writer.hurry()

    def add_alert(self, event: AlertEvent) -> AlertEvent:
        """Returns the event with its `recorded_at`. A live alert is only in the alert log."""
        if not self.start or event.pts is None:
            return event
        event = replace(event, recorded_at=self.recorded_at(event.pts))
        at = self.start.at + (event.pts or 0)
        self._writer.put(RecordedAlert(self._owner, at, event, self._run))
        return event
