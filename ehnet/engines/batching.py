"""Gathers pictures from many calling threads into batches of one shape."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from ehnet.anchors import Floats
from ehnet.images import Picture

Lane = Callable[[list[Picture]], list[Floats]]


class _Job(NamedTuple):
    """A waiting picture, and where its answer goes."""

    picture: Picture
    result: Future[Floats]


class Batcher:
    """Whoever finds a lane free runs the oldest picture and all others of its shape that wait.

    Nothing waits for a batch to fill: batches are single when it is quiet, and grow with load.
    """

    def __init__(self, lanes: Sequence[Lane], batch_bytes: int) -> None:
        self._batch_bytes = batch_bytes
        self._free = list(lanes)
        self._waiting: list[_Job] = []
        self._changed = threading.Condition()

    def __call__(self, pictures: list[Picture]) -> list[Floats]:
        jobs = [_Job(picture, Future()) for picture in pictures]
        with self._changed:
            self._waiting += jobs
        # All must be over before an error is raised, or some would stay in the queue.
        for job in jobs:
            self._see_through(job)
        return [job.result.result() for job in jobs]

    def _see_through(self, job: _Job) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: job.result.done() or (self._free and not job.result.running())
                )
                if job.result.done():
                    return
                lane, batch = self._free.pop(0), self._take_batch()
            try:
                for each, found in zip(batch, lane([j.picture for j in batch]), strict=True):
                    each.result.set_result(found)
            except BaseException as error:
                for each in batch:
                    each.result.set_exception(error)
            with self._changed:
                self._free.append(lane)
                self._changed.notify_all()

    def _take_batch(self) -> list[_Job]:
        oldest = self._waiting[0].picture
        batch = [job for job in self._waiting if job.picture.shape == oldest.shape]
        batch = batch[: max(1, self._batch_bytes // oldest.nbytes)]
        for job in batch:
            job.result.set_running_or_notify_cancel()
        self._waiting = [job for job in self._waiting if not job.result.running()]
        return batch
