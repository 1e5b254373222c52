"""A thread behind a bounded queue."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from ehnet.errors import describe
from pipeline.config.source import redact

log = logging.getLogger(__name__)

Item = TypeVar("Item")
TICK_S = 0.5
STUCK_AFTER_S = 30
CLOSE_S = 8


class OutputThread(Generic[Item]):
    """Subclasses implement `work`, and call `start` when they are set up.

    An error of the kinds in `survives` becomes `fault` until `work` next succeeds. Any other is a
    bug: it is kept in `crash`, for the main thread to stop on.
    """

    survives: tuple[type[Exception], ...] = (OSError,)
    background = False
    """Gives way to counting when the CPU is short."""

    def __init__(self, name: str, limit: int | None) -> None:
        self.name = name
        self.fault: str | None = None
        self.crash: Exception | None = None
        self.queue: deque[Item] = deque(maxlen=limit)
        """When it is full, the oldest item goes."""
        self._wake = threading.Event()
        self.is_closing = False
        self._worked_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, item: Item) -> None:
        self.queue.append(item)
        self._wake.set()

    def take(self) -> list[Item]:
        return [self.queue.popleft() for _ in range(len(self.queue))]

    def work(self) -> bool:
        """Deal with the queue; also called each half second. True if it shows that all is well."""
        raise NotImplementedError

    def finish(self) -> None:
        pass

    @property
    def is_stuck(self) -> bool:
        return not self.is_closing and time.monotonic() - self._worked_at > STUCK_AFTER_S

    def close(self, timeout_s: float) -> None:
        self.is_closing = True
        self._wake.set()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        if self.background and sys.platform == "linux":
            os.nice(15)
        is_last = False
        while not is_last:
            self._wake.clear()
            is_last = self.is_closing
            try:
                is_well = self.work()
                if is_last:
                    self.finish()
                if is_well and self.fault:
                    log.info("%s works again", self.name)
                    self.fault = None
            except self.survives as error:
                fault = f"{self.name}: {redact(describe(error))}"
                if self.fault is None:
                    log.error("%s", fault)
                self.fault = fault
                if not self.is_closing:
                    time.sleep(TICK_S / 2)
            except Exception as error:
                self.crash = error
                return
            self._worked_at = time.monotonic()
            if not self.is_closing:
                self._wake.wait(TICK_S)


def close_all(sinks: Iterable[OutputThread[Any]]) -> None:
    deadline = time.monotonic() + CLOSE_S
    for sink in sinks:
        sink.close(max(2, deadline - time.monotonic()))
