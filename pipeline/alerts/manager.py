"""The open alerts of a site, and the events that change them."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from pipeline.messages.alert import AlertEvent, Severity
from pipeline.messages.base import timestamp


class AlertKey(NamedTuple):
    """Says what an alert is about. At most one alert is open for each key."""

    camera: str | None = None
    group: str | None = None
    zone: str | None = None
    line: str | None = None
    metric: str = "health"
    fault: str | None = None
    threshold: float | None = None
    severity: Severity = "warning"

    @classmethod
    def of(cls, event: AlertEvent) -> "AlertKey":
        return cls(*(getattr(event, name) for name in cls._fields))


class AlertManager:
    """Keeps the open alerts, and calls `emit` with an event for each change to one."""

    def __init__(
        self,
        emit: Callable[[AlertEvent], None],
        still_open: Iterable[AlertEvent] = (),
        now: Callable[[], str] = timestamp,
        on_note: Callable[[str, str], object] = lambda alert_id, note: None,
    ) -> None:
        """`still_open` holds the last event of each alert that an earlier run left open."""
        self._emit, self._now, self._on_note = emit, now, on_note
        self.open = {AlertKey.of(event): event for event in still_open}

    def raise_(self, key: AlertKey, value: float | None, pts: float | None) -> None:
        """Does nothing if this alert is open already."""
        if key not in self.open:
            self.open[key] = AlertEvent(
                id=uuid.uuid4().hex,
                event="raised",
                value=value,
                pts=pts,
                at=self._now(),
                **key._asdict(),
            )
            self._emit(self.open[key])

    def clear(self, key: AlertKey, value: float | None, pts: float | None) -> None:
        """Closes an alert because the danger has passed. Does nothing if it is not open."""
        if event := self.open.pop(key, None):
            self._emit(replace(event, event="cleared", value=value, pts=pts, at=self._now()))

    def end(self, keys: Iterable[AlertKey], pts: float | None = None) -> None:
        """Closes alerts that can no longer be watched. That does not say the danger has passed."""
        for key in list(keys):
            event = self.open.pop(key)
            last_pts = event.pts if pts is None else pts
            self._emit(replace(event, event="ended", pts=last_pts, at=self._now()))

    def adopt(self, event: AlertEvent) -> None:
        """Repeats a change that a cluster worker made. An alert that is open here keeps its id."""
        key = AlertKey.of(event)
        if event.event == "raised":
            self.raise_(key, event.value, event.pts)
        elif event.event == "cleared":
            self.clear(key, event.value, event.pts)
        elif event.event == "ended" and key in self.open:
            self.end([key])

    def acknowledge(self, alert_id: str, note: str) -> AlertEvent | None:
        """Returns the `acknowledged` event, or None if no such alert is open.

        Only the first acknowledgement of an alert is emitted. A later one gives the alert's id and
        its own note to `on_note`.
        """
        for key, event in self.open.items():
            if event.id == alert_id:
                if event.event == "raised":
                    self.open[key] = replace(event, event="acknowledged", note=note, at=self._now())
                    self._emit(self.open[key])
                elif note.strip() and note != event.note:
                    self._on_note(alert_id, note)
                return self.open[key]
        return None
