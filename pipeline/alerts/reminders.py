"""Reminders of critical alerts that nobody has acknowledged."""

from collections.abc import Iterable

from pipeline.messages.alert import AlertEvent, Reminder


class ReminderClock:
    """Says when one channel is due its next reminder of each alert."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[float, int]] = {}
        """When each alert was first seen or last repeated, and how many reminders it has had."""

    def due(self, time: float, open_alerts: Iterable[AlertEvent], every_s: float) -> list[Reminder]:
        """`open_alerts` holds the last event of each. With `every_s` at 0, none is ever due."""
        waiting = [e for e in open_alerts if (e.event, e.severity) == ("raised", "critical")]
        self._last = {event.id: self._last.get(event.id, (time, 0)) for event in waiting}
        reminders = []
        for event in waiting:
            since, sent = self._last[event.id]
            if every_s and time - since >= every_s:
                self._last[event.id] = (time, sent + 1)
                reminders.append(Reminder(**vars(event), reminder=sent + 1))
        return reminders

    def stands(self, reminder: Reminder, last_event: AlertEvent | None) -> bool:
        """Whether the alert is still unacknowledged, and this is its newest reminder."""
        is_waiting = last_event is not None and last_event.event == "raised"
        return is_waiting and self._last[reminder.id][1] == reminder.reminder
