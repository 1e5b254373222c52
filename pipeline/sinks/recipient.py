"""Sending one message to one recipient through Apprise."""

import logging
from typing import Any, NamedTuple

from pipeline.messages.alert import AlertEvent, Reminder
from pipeline.sinks.delivery_error import diagnose

ANSWER_WITHIN_S = 30
KINDS = {"info": "info", "warning": "warning", "critical": "failure"}


class Recipient(NamedTuple):
    """One of the addresses, chats or phones in an Apprise URL."""

    url: str
    number: int | None = None
    """Counts from 1. None stands for the whole URL."""

    def send(self, event: AlertEvent, *, as_json: bool) -> None:
        """Raises `DeliveryError` if the message may not have arrived."""
        import apprise

        service = _open_service(self.url)
        if self.number:
            service.targets = [service.targets[self.number - 1]]
        kind = "reminder" if isinstance(event, Reminder) else event.event
        title = f"{event.severity.upper()} {kind}: {event.describe()}"
        text = "\n".join(filter(None, [title, event.note, event.at, f"id {event.id}"]))
        result = apprise.Apprise(service).notify(
            event.to_json() if as_json else text,
            # A service without titles would get this one put in front of the message.
            title if service.title_maxlen > 0 else "",
            apprise.NotifyType("success" if kind == "cleared" else KINDS[event.severity]),
            apprise.NotifyFormat.TEXT,
            log_level=logging.DEBUG,
        )
        if not result:
            raise diagnose([(entry.level, entry.message) for entry in result.logs()], self.url)


def recipients_of(url: str) -> list[Recipient]:
    """Apprise fails a message as a whole, so a retry would also go to those who have it."""
    service = _open_service(url)
    targets = getattr(service, "targets", None)
    # A service's length is its number of requests, so this holds if it makes one for each target.
    if isinstance(targets, list) and len(service) == len(targets) > 1:
        return [Recipient(url, number) for number in range(1, len(targets) + 1)]
    return [Recipient(url)]


def _open_service(url: str) -> Any:
    import apprise
    from apprise.plugins.mqtt import NotifyMQTT

    asset = apprise.AppriseAsset(
        app_id="crowdwatch",
        # The reader's mail or chat program would fetch Apprise's logo from a third party.
        image_url_mask="",
        image_url_logo="",
        # These keep the sending out of Apprise's thread pool, which would delay the exit.
        async_mode=False,
        service_timeout=0,
    )
    service: Any = apprise.Apprise.instantiate(url, asset, suppress_exceptions=False)
    if isinstance(service, NotifyMQTT):
        # At QoS 0 the broker confirms nothing, so a lost message would pass for delivered.
        service.qos = max(service.qos, 1)
    elif "rto=" not in url:
        service.socket_read_timeout = max(service.socket_read_timeout, ANSWER_WITHIN_S)
    return service
