"""The open alerts of a site, and the events that change them."""

import uuid
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Event = dict[str, Any]


class AlertKey(NamedTuple):
    """What an alert is about. There is at most one open alert for each."""

    camera: str | None = None
    group: str | None = None
    zone: str | None = None
    line: str | None = None
    metric: str = "health"
    fault: str | None = None
    threshold: float | None = None
    severity: str = "warning"

    @classmethod
    def of(cls, event: Event) -> "AlertKey":
        return cls(*(event[key] for key in cls._fields))


class AlertManager:
    def __init__(self, emit: Callable[[Event], None], still_open: Iterable[Event] = ()) -> None:
        """`still_open` holds the last event of each alert that an earlier run left open."""
        self._emit = emit
        self.open = {AlertKey.of(event): event for event in still_open}

    def raise_(self, alert_key: AlertKey, value: float | None, pts: float | None) -> None:
        if alert_key not in self.open:
            event = {"id": uuid.uuid4().hex, "event": "raised", **alert_key._asdict()}
            self.open[alert_key] = event | {"value": value, "pts": pts}
            self._emit(self.open[alert_key])

    def clear(self, alert_key: AlertKey, value: float | None, pts: float | None) -> None:
        if event := self.open.pop(alert_key, None):
            self._emit(event | {"event": "cleared", "value": value, "pts": pts})

    def end(self, alert_keys: Iterable[AlertKey], pts: float | None = None) -> None:
        """Close alerts that can no longer be watched. That does not say the danger has passed."""
        for alert_key in list(alert_keys):
            event = self.open.pop(alert_key)
            self._emit(event | {"event": "ended", "pts": event["pts"] if pts is None else pts})

    def adopt(self, event: Event) -> None:
        """Follow an event of a worker's own book. What is open here keeps its id."""
        alert_key = AlertKey.of(event)
        if event["event"] == "raised":
            self.raise_(alert_key, event["value"], event["pts"])
        elif event["event"] == "cleared":
            self.clear(alert_key, event["value"], event["pts"])
        elif event["event"] == "ended" and alert_key in self.open:
            self.end([alert_key])

    def acknowledge(self, alert_id: str, note: str) -> bool:
        """Whether the alert is open. Only its first acknowledgement is an event."""
        for alert_key, event in self.open.items():
            if event["id"] == alert_id:
                if event["event"] == "raised":
                    self.open[alert_key] = event | {"event": "acknowledged", "note": note}
                    self._emit(self.open[alert_key])
                return True
        return False

    def is_acknowledged(self, alert_key: AlertKey) -> bool:
        return alert_key in self.open and self.open[alert_key]["event"] == "acknowledged"
