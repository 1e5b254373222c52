"""The open alerts of a site, and the events that change them."""

import uuid
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Event = dict[str, Any]


class Subject(NamedTuple):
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
    def of(cls, event: Event) -> "Subject":
        return cls(*(event[key] for key in cls._fields))


class AlertBook:
    def __init__(self, emit: Callable[[Event], None], still_open: Iterable[Event] = ()) -> None:
        """`still_open` holds the last event of each alert that an earlier run left open."""
        self._emit = emit
        self.open = {Subject.of(event): event for event in still_open}

    def raise_(self, subject: Subject, value: float | None, pts: float | None) -> None:
        if subject not in self.open:
            event = {"id": uuid.uuid4().hex, "event": "raised", **subject._asdict()}
            self.open[subject] = event | {"value": value, "pts": pts}
            self._emit(self.open[subject])

    def clear(self, subject: Subject, value: float | None, pts: float | None) -> None:
        if event := self.open.pop(subject, None):
            self._emit(event | {"event": "cleared", "value": value, "pts": pts})

    def end(self, subjects: Iterable[Subject], pts: float | None = None) -> None:
        """Close alerts that can no longer be watched. That does not say the danger has passed."""
        for subject in list(subjects):
            event = self.open.pop(subject)
            self._emit(event | {"event": "ended", "pts": event["pts"] if pts is None else pts})

    def adopt(self, event: Event) -> None:
        """Follow an event of a worker's own book. What is open here keeps its id."""
        subject = Subject.of(event)
        if event["event"] == "raised":
            self.raise_(subject, event["value"], event["pts"])
        elif event["event"] == "cleared":
            self.clear(subject, event["value"], event["pts"])
        elif event["event"] == "ended" and subject in self.open:
            self.end([subject])

    def acknowledge(self, alert_id: str, note: str) -> bool:
        """Whether the alert is open. Only its first acknowledgement is an event."""
        for subject, event in self.open.items():
            if event["id"] == alert_id:
                if event["event"] == "raised":
                    self.open[subject] = event | {"event": "acknowledged", "note": note}
                    self._emit(self.open[subject])
                return True
        return False

    def is_acknowledged(self, subject: Subject) -> bool:
        return subject in self.open and self.open[subject]["event"] == "acknowledged"
