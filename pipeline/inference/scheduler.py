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
    """One event from a camera. A frame has an `answer` once it has been sent to be counted."""

    event: CaptureEvent
    answer: Future[Answer] | None = None

    @property
    def is_waiting(self) -> bool:
        return isinstance(self.event, Frame) and self.answer is None


@dataclass(eq=False)
class _CameraQueue(Generic[Answer]):
    """One camera's events in order, and when it last had its turn."""

    live: bool
    entries: deque[_Entry[Answer]] = field(default_factory=deque)
    turn: int = 0
    skipped: int = 0


class Scheduler(Generic[Answer]):
    """Runs `work` on the cameras' frames in a thread pool, taking the cameras in turns.

    Live cameras go before files. Up to `concurrency` frames are being worked on at once, which lets
    a GPU batch them. Only the thread that owns the scheduler may call it.
    """

    def __init__(
        self, work: Callable[[Frame], Answer], concurrency: int, wake: Callable[[], None]
    ) -> None:
        self._work, self.concurrency, self._wake = work, concurrency, wake
        self._pool = ThreadPoolExecutor(256, "inference")
        self._queues: dict[str, _CameraQueue[Answer]] = {}
        self._running: list[Future[Answer]] = []
        self._sent_at = 0.0
        self._turns = itertools.count(1)

    def add(self, camera: str, event: CaptureEvent, *, live: bool) -> None:
        """A live camera's new frame displaces one that is still waiting."""
        queue = self._queues.setdefault(camera, _CameraQueue(live))
        if live and isinstance(event, Frame):
            for stale in [entry for entry in queue.entries if entry.is_waiting]:
                assert isinstance(stale.event, Frame)
                stale.event.release()
                queue.entries.remove(stale)
                queue.skipped += 1
        queue.entries.append(_Entry(event))

    def forget(self, camera: str) -> None:
        self._queues.pop(camera, None)

    def take_skipped(self, camera: str) -> int:
        queue = self._queues.get(camera, _CameraQueue(False))
        skipped, queue.skipped = queue.skipped, 0
        return skipped

    def dispatch(self) -> None:
        self._running = [answer for answer in self._running if not answer.done()]
        while len(self._running) < self.concurrency:
            ready = [
                queue for queue in self._queues.values() if any(e.is_waiting for e in queue.entries)
            ]
            if not ready:
                return
            queue = min(ready, key=lambda queue: (not queue.live, queue.turn))
            entry = next(entry for entry in queue.entries if entry.is_waiting)
            assert isinstance(entry.event, Frame)
            queue.turn, entry.answer = (
                next(self._turns),
                self._pool.submit(self._work, entry.event),
            )
            entry.answer.add_done_callback(lambda _: self._wake())
            self._running.append(entry.answer)
            self._sent_at = time.monotonic()

    def finished(
        self, is_held: Callable[[str], bool]
    ) -> Iterator[tuple[str, CaptureEvent, Answer | None]]:
        """Yields each event that is ready, unless its camera `is_held`. Raises what `work` did."""
        for camera, queue in list(self._queues.items()):
            while queue.entries and not queue.entries[0].is_waiting and not is_held(camera):
                answer = queue.entries[0].answer
                if answer and not answer.done():
                    break
                yield camera, queue.entries.popleft().event, answer.result() if answer else None

    def check_progress(self, now: float) -> None:
        if any(not answer.done() for answer in self._running) and now - self._sent_at > STUCK_S:
            raise InferenceError(f"the engine has not answered for {STUCK_S} s")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
