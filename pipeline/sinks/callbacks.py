"""A sink made of plain functions."""

from collections.abc import Callable

from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.sinks.base import Sink


class CallbackSink(Sink):
    """Passes counts and alert events to the functions that it is given."""

    def __init__(
        self,
        on_count: Callable[[CountMessage], object] | None,
        on_alert: Callable[[AlertEvent], object] | None,
    ) -> None:
        self._on_count, self._on_alert = on_count, on_alert

    def on_count(self, message: CountMessage) -> None:
        if self._on_count:
            self._on_count(message)

    def on_alert(self, event: AlertEvent) -> None:
        if self._on_alert:
            self._on_alert(event)
