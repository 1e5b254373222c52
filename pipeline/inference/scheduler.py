"""Decides whose frame is counted next, and hands results back in each camera's own order."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ehnet.errors import InferenceError
from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureEvent

Work = TypeVar("Work")
Answer = TypeVar("Answer")
STUCK_S = 120


class Capacity(NamedTuple, Generic[Work, Answer]):
    """How work is run: by which function, on how many threads, and how much in each call."""

    run: Callable[[list[Work]], list[Answer]]
    threads: int = 1
    batch: int = 1


@dataclass(eq=False)
class _Entry(Generic[Answer]):
    """One event from a camera. A frame that is being counted has its place in a batch."""

    event: CaptureEvent
    batch: Future[list[Answer]] | None = None
    place: int = 0


@dataclass(eq=False)
class _CameraQueue(Generic[Answer]):
    """One camera's events in order, and the frames among them that are waiting for their turn."""

    name: str
    live: bool
    entries: deque[_Entry[Answer]] = field(default_factory=deque)
    waiting: deque[tuple[Frame, _Entry[Answer]]] = field(default_factory=deque)
    skipped: int = 0


class Scheduler(Generic[Work, Answer]):
    """Runs the work for the cameras' frames in a thread pool, taking the cameras in turns.

    Live cameras go before files. Nothing waits for a batch to fill. A frame's cost does not grow
    with the number of cameras. Only the thread that owns the scheduler may call it.
    """

    def __init__(self, start: Callable[[Frame], Work | None], wake: Callable[[], None]) -> None:
        """`start` gives None for a frame that needs an earlier one of its camera to be finished."""
        self._start, self._wake = start, wake
        self.capacity = Capacity[Work, Answer](lambda work: [], threads=0)
        self._pool = ThreadPoolExecutor(256, "inference")
        self._queues: dict[str, _CameraQueue[Answer]] = {}
        # These dictionaries serve as sets that keep their order.
        self._in_line: dict[bool, dict[_CameraQueue[Answer], None]] = {True: {}, False: {}}
        self._to_check: dict[_CameraQueue[Answer], None] = {}
        self._running: dict[Future[list[Answer]], list[_CameraQueue[Answer]]] = {}
        self._sent_at = 0.0

    def add(self, camera: str, event: CaptureEvent, *, live: bool) -> None:
        """A live camera's new frame displaces one that is still waiting."""
        if camera not in self._queues:
            self._queues[camera] = _CameraQueue(camera, live)
        queue, entry = self._queues[camera], _Entry[Answer](event)
        queue.entries.append(entry)
        if isinstance(event, Frame):
            while live and queue.waiting:
                frame, stale = queue.waiting.pop()
                frame.release()
                queue.entries.remove(stale)
                queue.skipped += 1
            queue.waiting.append((event, entry))
            self._in_line[queue.live][queue] = None
        self._to_check[queue] = None

    def forget(self, camera: str) -> None:
        if queue := self._queues.pop(camera, None):
            queue.entries.clear()
            queue.waiting.clear()

    def take_skipped(self, camera: str) -> int:
        if not (queue := self._queues.get(camera)):
            return 0
        skipped, queue.skipped = queue.skipped, 0
        return skipped

    def dispatch(self) -> None:
        self._collect()
        while len(self._running) < self.capacity.threads and (taken := self._take_batch()):
            batch = self._pool.submit(self.capacity.run, [work for _, _, work in taken])
            for place, (_, entry, _) in enumerate(taken):
                entry.batch, entry.place = batch, place
            self._running[batch], self._sent_at = [each[0] for each in taken], time.monotonic()
            batch.add_done_callback(lambda _: self._wake())

    def finished(
        self, is_held: Callable[[str], bool]
    ) -> Iterator[tuple[str, CaptureEvent, Answer | None]]:
        """Yields each event that is ready, unless its camera `is_held`. Raises what `run` did."""
        self._collect()
        for queue in list(self._to_check):
            while queue.entries and _is_ready(entry := queue.entries[0]):
                if is_held(queue.name):
                    break
                queue.entries.popleft()
                answer = entry.batch.result()[entry.place] if entry.batch else None
                if queue.waiting:
                    self._in_line[queue.live][queue] = None
                yield queue.name, entry.event, answer
            else:
                del self._to_check[queue]

    def check_progress(self, now: float) -> None:
        if any(not batch.done() for batch in self._running) and now - self._sent_at > STUCK_S:
            raise InferenceError(f"the engine has not answered for {STUCK_S} s")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _collect(self) -> None:
        for batch in [batch for batch in self._running if batch.done()]:
            self._to_check |= dict.fromkeys(self._running.pop(batch))

    def _take_batch(self) -> list[tuple[_CameraQueue[Answer], _Entry[Answer], Work]]:
        taken: list[tuple[_CameraQueue[Answer], _Entry[Answer], Work]] = []
        for line in self._in_line.values():
            while line and len(taken) < self.capacity.batch:
                queue = next(iter(line))
                del line[queue]
                if queue.waiting and (work := self._start(queue.waiting[0][0])) is not None:
                    taken.append((queue, queue.waiting.popleft()[1], work))
                    if queue.waiting:
                        line[queue] = None
        return taken


def _is_ready(entry: _Entry[Answer]) -> bool:
    return entry.batch.done() if entry.batch else not isinstance(entry.event, Frame)
