"""A thread behind a queue, so that a slow disk or network cannot stall counting."""

import logging
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from ehnet.errors import describe
from pipeline.config.source import redact

log = logging.getLogger(__name__)

Item = TypeVar("Item")
TICK_S = 0.5
STOP_S = 8


class OutputThread(ABC, Generic[Item]):
    """Writes or sends queued items on a thread of its own.

    Subclasses implement `work`, and call `start` when they are set up. An error of a kind listed in
    `survives` is shown in `fault` until `work` next succeeds. Any other error is a bug: it ends the
    thread and is kept in `crash`, for the main loop to raise.
    """

    survives: tuple[type[Exception], ...] = (OSError,)
    stuck_after_s = 30
    low_priority = False
    """Whether the thread gives way to counting when the CPU is short."""

    def __init__(self, name: str, limit: int | None) -> None:
        self.name = name
        self.fault: str | None = None
        self.crash: Exception | None = None
        self.queue: deque[Item] = deque(maxlen=limit)
        """When it is full, the oldest item is dropped."""
        self.is_stopping = False
        self._wake = threading.Event()
        self._worked_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, item: Item) -> None:
        self.queue.append(item)
        self.wake()

    def wake(self) -> None:
        self._wake.set()

    def take(self) -> list[Item]:
        """Empties the queue, and returns what it held."""
        return [self.queue.popleft() for _ in range(len(self.queue))]

    @abstractmethod
    def work(self) -> bool:
        """Deals with the queue. It is called after each `put`, and at least every half second.

        Returns True if it did something that shows the output to be working.
        """

    def finish(self) -> None:
        """Releases files and connections, after the last `work`."""

    def note_progress(self) -> None:
        """Shows that a long `work` is busy, and not stuck."""
        self._worked_at = time.monotonic()

    @property
    def is_stuck(self) -> bool:
        return not self.is_stopping and time.monotonic() - self._worked_at > self.stuck_after_s

    def stop(self, timeout_s: float | None) -> None:
        """Lets the thread work once more, and waits at most `timeout_s` for it to end."""
        self.is_stopping = True
        self.wake()
        self._thread.join(timeout_s)

    def _run(self) -> None:
        if self.low_priority and sys.platform == "linux":
            os.nice(15)
        is_last = False
        while not is_last:
            self._wake.clear()
            is_last = self.is_stopping
            try:
                is_well = self.work()
                if is_last:
                    self.finish()
                if is_well and self.fault:
                    log.info("%s works again", self.name)
                    self.fault = None
            except self.survives as error:
                self._report_fault(redact(describe(error)))
                if not self.is_stopping:
                    time.sleep(TICK_S / 2)
            except Exception as error:
                self.crash = error
                return
            self.note_progress()
            if not self.is_stopping:
                self._wake.wait(TICK_S)

    def _report_fault(self, cause: str) -> None:
        """Only the first fault of a series is logged."""
        fault = f"{self.name}: {cause}"
        if self.fault is None:
            log.error("%s", fault)
        self.fault = fault


def stop_all(threads: Iterable[OutputThread[Any]]) -> None:
    deadline = time.monotonic() + STOP_S
    for thread in threads:
        thread.stop(max(2, deadline - time.monotonic()))


def raise_any_crash(threads: Iterable[OutputThread[Any]]) -> None:
    for thread in threads:
        if thread.crash:
            raise thread.crash


def are_well(threads: Iterable[OutputThread[Any]]) -> bool:
    """Whether none has crashed or is stuck. A fault that a thread survives does not count."""
    return not any(thread.crash or thread.is_stuck for thread in threads)
