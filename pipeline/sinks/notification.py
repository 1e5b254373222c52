"""Notifications: webhooks, e-mail, chat and whatever else Apprise can reach."""

import logging
import time
from collections.abc import Callable

from pipeline.alerts.reminders import ReminderClock
from pipeline.config.services import Notify
from pipeline.messages.alert import SEVERITIES, AlertEvent, Reminder
from pipeline.sinks.delivery_error import DeliveryError, Outlook
from pipeline.sinks.durable import DurableSink
from pipeline.sinks.recipient import Recipient, recipients_of
from pipeline.storage.alert_log import AlertLog

log = logging.getLogger(__name__)

MAX_RETRY_S = 30
TRIES_IN_LINE = 3
"""After this many failures, an event no longer holds back those of other alerts."""
MAX_TRIES = 86400 // MAX_RETRY_S


class NotificationSink(DurableSink[None]):
    """Sends alert events and reminders to the recipients of one Apprise URL.

    It works in rounds. Each offers every waiting event, oldest first, to each recipient who still
    lacks it and is not held up by an earlier one.
    """

    stuck_after_s = 300

    def __init__(
        self,
        name: str,
        settings: Notify,
        alert_log: AlertLog,
        open_alerts: Callable[[], dict[str, AlertEvent]],
    ) -> None:
        """`open_alerts` returns the last event of each, by id."""
        super().__init__(f"the notification '{name}'", None, f"notify:{name}", alert_log)
        self.settings, self._open_alerts = settings, open_alerts
        self._reminders = ReminderClock()
        self._recipients: list[Recipient] = []
        self._owed: dict[AlertEvent, dict[Recipient, int]] = {}
        """The recipients who still lack each event, and how often it has failed for each."""
        self._held: set[tuple[Recipient, str | None]] = set()
        """Who gets no more events in this round: of the alert with this id, or else of any."""
        self._has_failed = False
        self._left_waiting, self._retry_at, self._retry_s = 0, 0.0, 1.0
        self.start()

    def wants(self, event: AlertEvent) -> bool:
        return SEVERITIES.index(event.severity) >= SEVERITIES.index(self.settings.min_severity)

    def work(self) -> bool:
        settings, now = self.settings, time.monotonic()
        if not self._recipients or settings.url != self._recipients[0].url:
            self._recipients, self._owed, self._retry_at = recipients_of(settings.url), {}, 0
        due = self._reminders.due(now, self._open_alerts().values(), settings.remind_every)
        self.unsent_alerts.extend(due)
        has_news = len(self.unsent_alerts) > self._left_waiting
        if not self.unsent_alerts or not (has_news or self.is_stopping or now >= self._retry_at):
            return False
        self.send_unsent_alerts()
        self._retry_at = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, MAX_RETRY_S) if self._left_waiting else 1
        return not self._has_failed

    def send_unsent_alerts(self) -> None:
        """Makes one round. The main loop appends meanwhile, so the queue is walked by index."""
        self._held, self._has_failed, index = set(), False, 0
        while index < len(self.unsent_alerts):
            event = self.unsent_alerts[index]
            if not self._is_outdated(event):
                self._alert_log.wait_until_written(event)
                self.send_alert(event)
                if self._owed[event]:
                    index += 1
                    continue
            del self.unsent_alerts[index]
            self._owed.pop(event, None)
            if not isinstance(event, Reminder):
                self._alert_log.mark_delivered(event, self.target)
        self._left_waiting = index

    def send_alert(self, event: AlertEvent) -> None:
        """Offers the event once, and leaves in `_owed` those who must be offered it again."""
        owed = self._owed.setdefault(event, dict.fromkeys(self._recipients, 0))
        for recipient in list(owed):
            if self._held.isdisjoint({(recipient, None), (recipient, event.id)}):
                try:
                    recipient.send(event, as_json=self.settings.format == "json")
                    del owed[recipient]
                except DeliveryError as error:
                    self._on_failure(event, recipient, error)
                self.note_progress()

    def _on_failure(self, event: AlertEvent, recipient: Recipient, error: DeliveryError) -> None:
        owed, self._has_failed = self._owed[event], True
        is_reachable = error.outlook is not Outlook.UNREACHABLE
        owed[recipient] += is_reachable
        sending = f"sending to recipient {recipient.number}" if recipient.number else "sending"
        if error.outlook is Outlook.REFUSED or owed[recipient] >= MAX_TRIES:
            del owed[recipient]
            self.fault = f"{self.name}: {sending} failed for good: {error}"
            log.error("%s [%s %s]", self.fault, event.event, event.id)
        else:
            may_be_passed = is_reachable and owed[recipient] >= TRIES_IN_LINE
            self._held.add((recipient, event.id if may_be_passed else None))
            self._report_fault(f"{sending} failed, and will be tried again: {error}")

    def _is_outdated(self, event: AlertEvent) -> bool:
        last_event = self._open_alerts().get(event.id)
        return isinstance(event, Reminder) and not self._reminders.stands(event, last_event)
