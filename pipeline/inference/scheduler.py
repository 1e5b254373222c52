"""Decides whose frame is counted next, and hands results back in each camera's own order."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ehnet.errors import InferenceError
from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureEvent

Answer = TypeVar("Answer")
STUCK_S = 120


@dataclass(eq=False)
class _Entry(Generic[Answer]):
    delivery: CaptureEvent
    answer: Future[Answer] | None = None

    @property
    def is_waiting(self) -> bool:
        return isinstance(self.delivery, Frame) and self.answer is None


@dataclass(eq=False)
class _Line(Generic[Answer]):
    live: bool
    entries: deque[_Entry[Answer]] = field(default_factory=deque)
    turn: int = 0
    skipped: int = 0


class Scheduler(Generic[Answer]):
    """Cameras take turns, live ones before files. Only the thread that owns it may call it.

    Up to `concurrency` frames are with `work` at once, which is what lets a GPU batch them.
    """

    def __init__(
        self, work: Callable[[Frame], Answer], concurrency: int, wake: Callable[[], None]
    ) -> None:
        self._work, self.concurrency, self._wake = work, concurrency, wake
        self._pool = ThreadPoolExecutor(256, "inference")
        self._lines: dict[str, _Line[Answer]] = {}
        self._running: list[Future[Answer]] = []
        self._sent_at = 0.0
        self._turns = itertools.count(1)

    def add(self, camera: str, delivery: CaptureEvent, *, live: bool) -> None:
        """A live camera's new frame displaces one that is still waiting."""
        line = self._lines.setdefault(camera, _Line(live))
        if live and isinstance(delivery, Frame):
            for stale in [entry for entry in line.entries if entry.is_waiting]:
                assert isinstance(stale.delivery, Frame)
                stale.delivery.release()
                line.entries.remove(stale)
                line.skipped += 1
        line.entries.append(_Entry(delivery))

    def forget(self, camera: str) -> None:
        self._lines.pop(camera, None)

    def take_skipped(self, camera: str) -> int:
        line = self._lines.get(camera, _Line(False))
        skipped, line.skipped = line.skipped, 0
        return skipped

    def dispatch(self) -> None:
        self._running = [answer for answer in self._running if not answer.done()]
        while len(self._running) < self.concurrency:
            ready = [
                line for line in self._lines.values() if any(e.is_waiting for e in line.entries)
            ]
            if not ready:
                return
            line = min(ready, key=lambda line: (not line.live, line.turn))
            entry = next(entry for entry in line.entries if entry.is_waiting)
            assert isinstance(entry.delivery, Frame)
            line.turn, entry.answer = (
                next(self._turns),
                self._pool.submit(self._work, entry.delivery),
            )
            entry.answer.add_done_callback(lambda _: self._wake())
            self._running.append(entry.answer)
            self._sent_at = time.monotonic()

    def finished(
        self, is_held: Callable[[str], bool]
    ) -> Iterator[tuple[str, CaptureEvent, Answer | None]]:
        """What is ready, but for cameras that are held back. Raises whatever `work` raised."""
        for camera, line in list(self._lines.items()):
            while line.entries and not line.entries[0].is_waiting and not is_held(camera):
                answer = line.entries[0].answer
                if answer and not answer.done():
                    break
                yield camera, line.entries.popleft().delivery, answer.result() if answer else None

    def check_progress(self, now: float) -> None:
        if any(not answer.done() for answer in self._running) and now - self._sent_at > STUCK_S:
            raise InferenceError(f"the engine has not answered for {STUCK_S} s")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
