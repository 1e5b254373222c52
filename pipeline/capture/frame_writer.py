"""The capture process's end of the connection to its parent."""

import mmap
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from pipeline.capture.protocol import (
    CaptureConfig,
    CaptureMessage,
    FramePosition,
    FrameReady,
    Heartbeat,
    Planes,
    slot_array,
    split_planes,
)

HEARTBEAT_S = 1
MAX_WAITING_S = 60


class FrameWriter:
    """Writes pictures into shared memory, and sends messages about them to the parent."""

    def __init__(self, connection: Connection, memory_fd: int) -> None:
        self._connection = connection
        self.config: CaptureConfig = connection.recv()
        self._memory = mmap.mmap(memory_fd, 0)
        self._free = list(reversed(range(self.config.slots)))
        self._heartbeat_at = self._waiting_until = 0.0
        self._sending = threading.Lock()
        self.duration_s: float | None = None
        self.skipped = 0

    def send(self, message: CaptureMessage) -> None:
        with self._sending:
            self._connection.send(message)
        if not isinstance(message, Heartbeat):
            self._waiting_until = time.monotonic() + MAX_WAITING_S

    def heartbeat(self) -> None:
        """Tells the parent, at most once a second, that this process is not stuck."""
        if time.monotonic() - self._heartbeat_at >= HEARTBEAT_S:
            self._heartbeat_at = time.monotonic()
            self.send(Heartbeat(self.duration_s, self.skipped))
            self.skipped = 0

    def sleep(self, seconds: float) -> None:
        """Waits, and goes on sending heartbeats meanwhile."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._take_back_slots(min(left, HEARTBEAT_S))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Sends heartbeats while the caller waits for a camera or a disk, and uses only `send`.

        They stop a minute after its last message, so that a process that is truly stuck is still
        replaced.
        """
        done, self._waiting_until = threading.Event(), time.monotonic() + MAX_WAITING_S

        def beat() -> None:
            while not done.wait(HEARTBEAT_S / 2) and time.monotonic() < self._waiting_until:
                self.heartbeat()

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def has_slot(self, *, wait: bool) -> bool:
        """Whether shared memory has room for another picture."""
        self._take_back_slots(0)
        while wait and not self._free:
            self._take_back_slots(HEARTBEAT_S)
        return bool(self._free)

    def write(self, picture: Planes, position: FramePosition) -> None:
        slot, (luma, *chroma) = self._free.pop(), picture.arrays
        height, width = luma.shape
        y, u, v = split_planes(slot_array(self._memory, slot, (width, height)))
        y[:height, :width], u[:], v[:] = luma, *chroma
        y[height:], y[:, width:] = y[height - 1], y[:, width - 1, None]
        captured_at = time.time() - (time.monotonic() - position.read_at)
        self.send(FrameReady(position, captured_at, slot, (width, height), picture.colours))

    def _take_back_slots(self, timeout: float) -> None:
        self.heartbeat()
        while self._connection.poll(timeout):
            self._free.append(self._connection.recv())
            timeout = 0
