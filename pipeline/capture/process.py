"""The parent's side of a capture process."""

import contextlib
import logging
import mmap
import os
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection, Pipe

from pipeline.capture.frame import Frame
from pipeline.capture.pixels import Pixels
from pipeline.capture.protocol import (
    SLOT_BYTES,
    CaptureConfig,
    FrameReady,
    Heartbeat,
    InternalError,
    SegmentOpened,
    SegmentProblem,
    SourceDown,
    SourceEnded,
    slot_array,
)
from pipeline.concurrency.child_process import python_module
from pipeline.config.camera import Camera

log = logging.getLogger(__name__)

HUNG_AFTER_S = 7
STARTING_S = 60
RESTART_S = 1
MAX_FILE_CRASHES = 3
MAX_NAMED_SEGMENTS = 5

CaptureEvent = Frame | SourceDown | SourceEnded


def capture_config(camera: Camera) -> CaptureConfig:
    source = camera.source
    return CaptureConfig(
        source.kind,
        source.location,
        camera.rate,
        camera.transport,
        camera.realtime,
        source.certificates,
        camera.recorded_fps,
        source.is_folder,
        source.timezone,
    )


class CaptureProcess:
    """Runs one camera's decoder in a child process, and restarts it if it crashes or hangs."""

    def __init__(self, camera: str, config: CaptureConfig) -> None:
        self.camera, self.config = camera, config
        self.duration_s: float | None = None
        self.skipped = 0
        self.connection: Connection | None = None
        self._crashes: Counter[str | None] = Counter()
        self._segment: str | None = None
        self._segment_problems: dict[str, str] = {}
        self._deadline = 0.0
        self._start()

    def needs_attention(self, now: float) -> bool:
        """Whether the process has been silent for too long, or is due to be restarted."""
        return now > self._deadline

    def receive(self) -> Iterator[CaptureEvent]:
        """Yields the events that have arrived, without waiting for more.

        Call it when `connection` is readable or `needs_attention` is true.
        """
        if self.connection is None:
            if time.monotonic() > self._deadline:
                self._start()
            return
        try:
            while self.connection and self.connection.poll():
                message = self.connection.recv()
                self._deadline = time.monotonic() + HUNG_AFTER_S
                if isinstance(message, Heartbeat):
                    self.duration_s = message.duration_s
                    self.skipped += message.skipped
                elif isinstance(message, FrameReady):
                    yield self._frame(message, self.connection)
                elif isinstance(message, InternalError):
                    yield from self._replace(message.reason, message.traceback)
                elif isinstance(message, SegmentOpened):
                    self._segment = message.name
                elif isinstance(message, SegmentProblem):
                    self._note_problem(message.name, message.reason)
                elif isinstance(message, SourceEnded):
                    self.close()
                    yield self._with_problems(message)
                else:
                    yield message
        except (EOFError, OSError):
            yield from self._replace("the capture process crashed")
        if self.connection and time.monotonic() > self._deadline:
            yield from self._replace("the capture process hung")

    def close(self) -> None:
        """Stops the process. Frames that were already received stay valid."""
        if self.connection:
            self._process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self.connection.close()
        self.connection, self._deadline = None, float("inf")

    def _start(self) -> None:
        memory_fd = _anonymous_file()
        os.ftruncate(memory_fd, self.config.slots * SLOT_BYTES)
        self._memory = mmap.mmap(memory_fd, 0)
        self.connection, theirs = Pipe()
        self.connection.send(self.config)
        handed = (theirs.fileno(), memory_fd)
        self._process = subprocess.Popen(
            [*python_module("pipeline.capture"), *map(str, (os.getpid(), *handed))],
            pass_fds=handed,
            stdin=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # In its own group it does not get the terminal's Ctrl-C. The parent stops it.
            process_group=0,
        )
        theirs.close()
        os.close(memory_fd)
        self._deadline = time.monotonic() + STARTING_S

    def _frame(self, message: FrameReady, connection: Connection) -> Frame:
        at = message.position
        self.config = replace(self.config, after=at)
        planes = slot_array(self._memory, message.slot, message.size)
        pixels = Pixels(planes, message.size, message.colours)
        release = partial(_release, connection, message.slot)
        return Frame(
            self.camera, at.index, at.pts, message.captured_at, at.read_at, pixels, release
        )

    def _replace(
        self, reason: str, traceback: str | None = None
    ) -> Iterator[SourceDown | SourceEnded]:
        self.close()
        segment, self._segment = self._segment, None
        self._crashes[segment] += 1
        if self.config.kind == "file" and (traceback or self._crashes[segment] >= MAX_FILE_CRASHES):
            reason = reason if traceback else f"{reason} {MAX_FILE_CRASHES} times"
            if traceback or segment is None:
                yield SourceEnded(reason, failed=True, traceback=traceback)
                return
            self._note_problem(segment, reason)
            self.config = replace(self.config, left_out=(*self.config.left_out, segment))
        self._deadline = time.monotonic() + RESTART_S
        # A file resumes at the next frame and loses nothing, so its restart is not reported.
        if self.config.kind != "file":
            yield SourceDown(reason, traceback)

    def _note_problem(self, segment: str, reason: str) -> None:
        """A segment may be opened more than once, and only its first problem is told."""
        if segment not in self._segment_problems:
            self._segment_problems[segment] = reason
            log.warning("%s: %s: %s", self.camera, segment, reason)

    def _with_problems(self, ended: SourceEnded) -> SourceEnded:
        problems = [f"{segment}: {reason}" for segment, reason in self._segment_problems.items()]
        if more := problems[MAX_NAMED_SEGMENTS:]:
            problems[MAX_NAMED_SEGMENTS:] = [f"and {len(more)} more, which the log names"]
        return replace(ended, reason="; ".join(filter(None, [ended.reason, *problems])) or None)


def _release(connection: Connection, slot: int) -> None:
    with contextlib.suppress(OSError):
        connection.send(slot)


def _anonymous_file() -> int:
    """Returns a file with no name, which the kernel frees when its last user exits."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("crowdwatch-frames")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
