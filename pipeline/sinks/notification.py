"""Sends alert events to one Apprise URL, in order, until each has got through."""

import time
from collections import deque

from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.rules import SEVERITIES
from pipeline.config.services import Notify
from pipeline.messages.base import Message, describe_alert, encode
from pipeline.storage.alert_log import AlertLog, Entry

MAX_RETRY_S = 30
KINDS = {"info": "info", "warning": "warning", "critical": "failure"}


class NotificationSink(OutputThread[Entry]):
    def __init__(self, name: str, settings: Notify, alert_log: AlertLog) -> None:
        super().__init__(f"the notification '{name}'", None)
        self.target, self.settings, self._log = f"notify:{name}", settings, alert_log
        self.queue = deque(alert_log.undelivered(self.target))
        self._retry_at, self._retry_s = 0.0, 1.0
        self.start()

    def wants(self, event: Message) -> bool:
        return SEVERITIES.index(event["severity"]) >= SEVERITIES.index(self.settings.min_severity)

    def work(self) -> bool:
        if not self.queue or (time.monotonic() < self._retry_at and not self.is_closing):
            return False
        while self.queue:
            self.queue[0].written.wait(1)
            if not self._send(self.queue[0].event):
                self._retry_at = time.monotonic() + self._retry_s
                self._retry_s = min(2 * self._retry_s, MAX_RETRY_S)
                raise ConnectionError("sending failed, and will be tried again")
            self._log.mark_delivered(self.queue.popleft().event, self.target)
        self._retry_s = 1
        return True

    def _send(self, event: Message) -> bool:
        import apprise

        title = f"{event['severity'].upper()} {event['event']}: {describe_alert(event)}"
        text = "\n".join(filter(None, [title, event.get("note"), event["at"], f"id {event['id']}"]))
        # With no logo, the message makes no reader fetch anything from a third party.
        asset = apprise.AppriseAsset(app_id="crowdwatch", image_url_mask="", image_url_logo="")
        return bool(
            apprise.Apprise(self.settings.url, asset).notify(
                encode(event) if self.settings.format == "json" else text,
                title,
                apprise.NotifyType(
                    "success" if event["event"] == "cleared" else KINDS[event["severity"]]
                ),
                apprise.NotifyFormat.TEXT,
            )
        )
