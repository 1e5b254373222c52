"""Runs a library user's sink where it cannot stall counting."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pipeline.concurrency.output_thread import TICK_S, OutputThread
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.base import Sink

log = logging.getLogger(__name__)

FRESH_S = 2
MAX_WAITING = 20_000


class _Call(NamedTuple):
    """One call to the wrapped sink, which is skipped if it is not made by `deadline`."""

    function: Callable[[], None]
    deadline: float = float("inf")


class ThreadedSink(Sink, OutputThread[_Call]):
    """Calls another sink's methods in order, on a thread of its own.

    If the site is `live`, counts and group totals that have waited for `FRESH_S` are skipped, since
    a slow sink would otherwise fall further and further behind. Alert events are never skipped.
    An error in the wrapped sink ends the run.
    """

    survives = ()

    def __init__(self, sink: Sink, *, live: bool) -> None:
        super().__init__(f"the sink {type(sink).__name__}", None)
        self._sink, self._live = sink, live
        self._skipped_at = -float("inf")
        self.start()

    def on_count(self, message: CountMessage) -> None:
        self._put_perishable(partial(self._sink.on_count, message))

    def on_count_lost(self, camera: str) -> None:
        self.put(_Call(partial(self._sink.on_count_lost, camera)))

    def on_status(self, message: StatusMessage) -> None:
        if self._has_room():
            self.put(_Call(partial(self._sink.on_status, message)))

    def on_group(self, message: GroupMessage) -> None:
        self._put_perishable(partial(self._sink.on_group, message))

    def on_alert(self, event: AlertEvent) -> None:
        self.put(_Call(partial(self._sink.on_alert, event)))

    def work(self) -> bool:
        # Returning now and then shows that the thread is busy and not stuck.
        until = time.monotonic() + TICK_S
        while self.queue and (self.is_stopping or time.monotonic() < until):
            call = self.queue.popleft()
            if time.monotonic() <= call.deadline:
                call.function()
            else:
                self._skipped_at = time.monotonic()
                self._report_fault("it is too slow, so it is not given every count")
        if self.queue:
            self.wake()
        return time.monotonic() - self._skipped_at > 5 * FRESH_S

    def finish(self) -> None:
        self._sink.close()

    def stop(self, timeout_s: float | None) -> None:
        """When only files are counted, this waits until the sink has had every message."""
        super().stop(timeout_s if self._live else None)
        if self.queue and not self.crash:
            log.warning("%s: it did not take its last %d messages", self.name, len(self.queue))

    def _put_perishable(self, function: Callable[[], None]) -> None:
        if self._has_room():
            self.put(_Call(function, time.monotonic() + FRESH_S) if self._live else _Call(function))

    def _has_room(self) -> bool:
        return not self._live or len(self.queue) < MAX_WAITING
