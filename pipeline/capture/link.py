"""The capture process's end of the connection to its supervisor."""

import mmap
import time
from multiprocessing.connection import Connection

import numpy as np

from pipeline.capture.protocol import Alive, Decoded, Job, Message, Position, slot_array

HEARTBEAT_S = 1


class Link:
    def __init__(self, connection: Connection, memory_fd: int) -> None:
        self._connection = connection
        self.job: Job = connection.recv()
        self._memory = mmap.mmap(memory_fd, 0)
        self._free = list(reversed(range(self.job.slots)))
        self._beat_at = 0.0
        self.duration_s: float | None = None
        self.skipped = 0

    def send(self, message: Message) -> None:
        self._connection.send(message)

    def beat(self) -> None:
        """Show that this process is not stuck."""
        if time.monotonic() - self._beat_at >= HEARTBEAT_S:
            self._beat_at = time.monotonic()
            self.send(Alive(self.duration_s, self.skipped))
            self.skipped = 0

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._take_back_slots(min(left, HEARTBEAT_S))

    def has_slot(self, *, wait: bool) -> bool:
        self._take_back_slots(0)
        while wait and not self._free:
            self._take_back_slots(HEARTBEAT_S)
        return bool(self._free)

    def deliver(self, picture: np.ndarray, position: Position) -> None:
        slot = self._free.pop()
        slot_array(self._memory, slot, picture.shape)[:] = picture
        captured_at = time.time() - (time.monotonic() - position.read_at)
        self.send(Decoded(position, captured_at, slot, picture.shape))

    def _take_back_slots(self, timeout: float) -> None:
        self.beat()
        while self._connection.poll(timeout):
            self._free.append(self._connection.recv())
            timeout = 0
