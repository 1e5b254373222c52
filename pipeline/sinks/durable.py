"""The base of the sinks that must not lose an alert."""

from abc import abstractmethod
from collections import deque

from pipeline.concurrency.output_thread import Item, OutputThread
from pipeline.messages.alert import AlertEvent
from pipeline.sinks.base import Sink
from pipeline.storage.alert_log import AlertLog


class DurableSink(Sink, OutputThread[Item]):
    """A sink whose alert events wait in the alert log until they are sent, even over a restart."""

    def __init__(self, name: str, limit: int | None, target: str, alert_log: AlertLog) -> None:
        """`target` is the name under which the log keeps what this sink has yet to send."""
        super().__init__(name, limit)
        self.target, self._alert_log = target, alert_log
        self.unsent_alerts = deque(alert_log.undelivered(target))

    def wants(self, event: AlertEvent) -> bool:
        return True

    def on_alert(self, event: AlertEvent) -> None:
        if self.wants(event):
            self.unsent_alerts.append(event)
            self.wake()

    @abstractmethod
    def send_alert(self, event: AlertEvent) -> None:
        """Raises one of the errors in `survives` if the event may not have arrived."""

    def send_unsent_alerts(self) -> None:
        """For `work` to call. An event that fails stays first in line for the next call."""
        while self.unsent_alerts:
            self._alert_log.wait_until_written(self.unsent_alerts[0])
            self.send_alert(self.unsent_alerts[0])
            self._alert_log.mark_delivered(self.unsent_alerts.popleft(), self.target)
            self.note_progress()
