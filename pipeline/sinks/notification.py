"""Notifications: webhooks, e-mail, chat and whatever else Apprise can reach."""

import time

from pipeline.config.services import Notify
from pipeline.messages.alert import SEVERITIES, AlertEvent
from pipeline.sinks.durable import DurableSink
from pipeline.storage.alert_log import AlertLog

MAX_RETRY_S = 30
KINDS = {"info": "info", "warning": "warning", "critical": "failure"}


class NotificationSink(DurableSink[None]):
    """Sends alert events to one Apprise URL in order, and retries each until it gets through."""

    def __init__(self, name: str, settings: Notify, alert_log: AlertLog) -> None:
        super().__init__(f"the notification '{name}'", None, f"notify:{name}", alert_log)
        self.settings = settings
        self._retry_at, self._retry_s = 0.0, 1.0
        self.start()

    def wants(self, event: AlertEvent) -> bool:
        return SEVERITIES.index(event.severity) >= SEVERITIES.index(self.settings.min_severity)

    def work(self) -> bool:
        if not self.unsent_alerts or (time.monotonic() < self._retry_at and not self.is_stopping):
            return False
        self.send_unsent_alerts()
        self._retry_s = 1
        return True

    def send_alert(self, event: AlertEvent) -> None:
        import apprise

        title = f"{event.severity.upper()} {event.event}: {event.describe()}"
        text = "\n".join(filter(None, [title, event.note, event.at, f"id {event.id}"]))
        # Apprise's logo would make the reader's mail or chat program fetch it from a third party.
        asset = apprise.AppriseAsset(app_id="crowdwatch", image_url_mask="", image_url_logo="")
        is_sent = apprise.Apprise(self.settings.url, asset).notify(
            event.to_json() if self.settings.format == "json" else text,
            title,
            apprise.NotifyType("success" if event.event == "cleared" else KINDS[event.severity]),
            apprise.NotifyFormat.TEXT,
        )
        if not is_sent:
            self._retry_at = time.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, MAX_RETRY_S)
            raise ConnectionError("sending failed, and will be tried again")
