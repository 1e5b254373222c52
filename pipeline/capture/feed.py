"""Supervises one camera's capture process, and replaces it when it crashes or hangs."""

import contextlib
import mmap
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection, Pipe

from pipeline.capture.protocol import SLOT_BYTES, Alive, Decoded, Down, Ended, Job, slot_array
from pipeline.config.camera import Camera
from pipeline.result import Frame
from pipeline.tether import python_module

HUNG_AFTER_S = 7
STARTING_S = 60
RESTART_S = 1
MAX_FILE_CRASHES = 3

Delivery = Frame | Down | Ended


def job_for(camera: Camera) -> Job:
    source = camera.source
    return Job(source.kind, source.location, camera.rate, camera.transport, camera.realtime)


class Feed:
    def __init__(self, camera: str, job: Job) -> None:
        self.camera, self.job = camera, job
        self.duration_s: float | None = None
        self.skipped = 0
        self.connection: Connection | None = None
        self._crashes, self._deadline = 0, 0.0
        self._start()

    def needs_attention(self, now: float) -> bool:
        return now > self._deadline

    def receive(self) -> Iterator[Delivery]:
        """Whatever has arrived. Call it when `connection` is readable, or it `needs_attention`."""
        if self.connection is None:
            if time.monotonic() > self._deadline:
                self._start()
            return
        try:
            while self.connection and self.connection.poll():
                message = self.connection.recv()
                self._deadline = time.monotonic() + HUNG_AFTER_S
                if isinstance(message, Alive):
                    self.duration_s = message.duration_s
                    self.skipped += message.skipped
                elif isinstance(message, Decoded):
                    yield self._frame(message, self.connection)
                else:
                    if isinstance(message, Ended):
                        self.close()
                    yield message
        except (EOFError, OSError):
            yield from self._replace("the capture process crashed")
        if self.connection and time.monotonic() > self._deadline:
            yield from self._replace("the capture process hung")

    def close(self) -> None:
        """Frames already received stay valid."""
        if self.connection:
            self._process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.connection.close()
        self.connection, self._deadline = None, float("inf")

    def _start(self) -> None:
        memory_fd = _anonymous_file()
        os.ftruncate(memory_fd, self.job.slots * SLOT_BYTES)
        self._memory = mmap.mmap(memory_fd, 0)
        self.connection, theirs = Pipe()
        self.connection.send(self.job)
        handed = (theirs.fileno(), memory_fd)
        self._process = subprocess.Popen(
            [*python_module("pipeline.capture.worker"), *map(str, (os.getpid(), *handed))],
            pass_fds=handed,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Out of the terminal's reach: we decide what Ctrl-C does to it.
            process_group=0,
        )
        theirs.close()
        os.close(memory_fd)
        self._deadline = time.monotonic() + STARTING_S

    def _frame(self, message: Decoded, connection: Connection) -> Frame:
        at = message.position
        self.job = replace(self.job, after=at)
        picture = slot_array(self._memory, message.slot, message.shape)
        release = partial(_release, connection, message.slot)
        return Frame(
            self.camera, at.index, at.pts, message.captured_at, at.read_at, picture, release
        )

    def _replace(self, reason: str) -> Iterator[Down | Ended]:
        self.close()
        self._crashes += 1
        if self.job.kind == "file" and self._crashes >= MAX_FILE_CRASHES:
            yield Ended(f"{reason} {self._crashes} times", failed=True)
            return
        self._deadline = time.monotonic() + RESTART_S
        # A file goes on from the very next frame, so nothing is missed.
        if self.job.kind != "file":
            yield Down(reason)


def _release(connection: Connection, slot: int) -> None:
    with contextlib.suppress(OSError):
        connection.send(slot)


def _anonymous_file() -> int:
    """Memory with no name, which the kernel frees when its last user exits."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("crowdwatch-frames")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
