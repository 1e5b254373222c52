"""The alert event."""

from typing import Annotated, Literal, get_args

from pydantic import Field
from pydantic.dataclasses import dataclass

from pipeline.messages.base import Measurement, Message

Severity = Literal["info", "warning", "critical"]
SEVERITIES = get_args(Severity)
VIEW_FAULTS = ("dark", "covered", "blurred", "moved")
"""The faults that an operator can end by accepting the camera's view."""
EventKind = Literal["raised", "acknowledged", "cleared", "ended"]
MAX_NOTE = 2000
WORDING = {
    "count": ("count", "", 0),
    "dwell_s": ("stay", " s", 0),
    "wait_s": ("wait", " s", 0),
    "time_to_limit": ("time to limit", " s", 0),
}
"""The name, unit and decimals of the metrics that are not written as their key, to two decimals."""


@dataclass(frozen=True, kw_only=True)
class AlertEvent(Message):
    """One change in the life of an alert. All events of one alert have the same `id`."""

    id: str
    event: EventKind
    camera: str | None = None
    group: str | None = None
    zone: str | None = None
    line: str | None = None
    metric: str
    fault: str | None = None
    threshold: float | None = None
    """Not rounded, since it is part of what matches a stored alert to its rule."""
    severity: Severity = "warning"
    value: Measurement = None
    pts: Measurement = None
    at: str
    note: Annotated[str | None, Field(exclude_if=lambda note: note is None)] = None
    recorded_at: Annotated[str | None, Field(exclude_if=lambda at: at is None)] = None
    """For a recording, when this happened in it, in the site's time with its offset."""

    @property
    def is_open(self) -> bool:
        """Whether the alert is still open after this event."""
        return self.event not in ("cleared", "ended")

    def describe(self, *, is_present: bool = False) -> str:
        """Returns text such as `gate, stairs: density 4.3 (limit 4)`.

        With `is_present`, it says that `value` is how things stand now, and not an event's.
        """
        place = ", ".join(filter(None, (self.camera, self.group, self.zone, self.line)))
        if self.metric == "health":
            what = f"camera {self.fault}"
        elif self.metric == "obscured_m2":
            what = "the crowd hides so many people from this camera that its density is unknown"
        else:
            name, unit, digits = WORDING.get(self.metric, (self.metric.replace("_", " "), "", 2))
            # A half is rounded up, so that a median of 18.5 people does not read "18 (limit 18)".
            value = "" if self.value is None else f"{round(self.value + 1e-9, digits):g}{unit}"
            if is_present:
                value = f"now {value or 'unknown'}"
            what = " ".join(filter(None, (name, value, f"(limit {self.threshold:g}{unit})")))
        return f"{place}: {what}" if place else what


@dataclass(frozen=True, kw_only=True)
class Reminder(AlertEvent):
    """The `raised` event of an unacknowledged alert, as a notification repeats it."""

    reminder: int
    """Counts from 1, and again after a restart."""
