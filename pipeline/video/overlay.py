"""One camera's overlay video."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.services import Recordings
from pipeline.video.drawing import draw_overlay
from pipeline.video.held_frame import HeldFrame
from pipeline.video.retention import new_segment, prune_segments
from pipeline.video.writer import VIDEO_ERRORS, VideoWriter

BACKLOG = 4
RETRY_S = 5
PRUNE_EVERY_S = 600


class OverlayRecorder(OutputThread[HeldFrame]):
    """Draws one camera's results on its pictures, and writes them as a video.

    A file has to wait while this `is_full`. For a live camera, the oldest frames are dropped.
    """

    survives = VIDEO_ERRORS

    def __init__(
        self, path: Path, limits: Recordings, on_room: Callable[[], None], *, live: bool
    ) -> None:
        super().__init__(f"the overlay {path}", BACKLOG)
        self.path, self.limits, self.live, self._on_room = path, limits, live, on_room
        self.low_priority = live
        self._writer: VideoWriter | None = None
        self._file = path
        self._opened: tuple[float, tuple[int, ...]] = (0, ())
        self._retry_at = self._pruned_at = -float("inf")
        self.start()

    @property
    def is_full(self) -> bool:
        return len(self.queue) >= BACKLOG

    def work(self) -> bool:
        wrote = False
        for _ in range(len(self.queue)):
            frame = self.queue.popleft()
            self._on_room()
            if time.monotonic() >= self._retry_at:
                try:
                    self._write(frame)
                    wrote = True
                except VIDEO_ERRORS:
                    # A file's overlay cannot be started again without losing what it holds.
                    self._retry_at = time.monotonic() + (RETRY_S if self.live else float("inf"))
                    with contextlib.suppress(*VIDEO_ERRORS):
                        self.finish()
                    if self.live and self._file.is_file() and not self._file.stat().st_size:
                        self._file.unlink()
                    raise
        if self.live and not self._writer and time.monotonic() - self._pruned_at > PRUNE_EVERY_S:
            self._prune()
        return wrote

    def finish(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _write(self, frame: HeldFrame) -> None:
        (picture, result), camera = frame.picture(), frame.camera
        if self.live and self._writer and self._segment_is_over(result.pts, picture.shape):
            self.finish()
        if self._writer is None:
            if self.live:
                self._prune()
                self._file = new_segment(self.path, result.captured_at)
            self._writer = VideoWriter(
                self._file, (picture.shape[1], picture.shape[0]), camera.rate
            )
            self._opened = (result.pts, picture.shape)
        draw_overlay(picture, result, camera)
        self._writer.write(picture, result.pts)

    def _segment_is_over(self, pts: float, shape: tuple[int, ...]) -> bool:
        return (
            not 0 <= pts - self._opened[0] < self.limits.segment_s
            or shape != self._opened[1]
            or self._file.stat().st_size > self.limits.max_gb * 1e9 / 10
        )

    def _prune(self) -> None:
        self._pruned_at = time.monotonic()
        # Leaves room for the segment that comes next.
        limits = self.limits.model_copy(update={"max_gb": 0.9 * self.limits.max_gb})
        prune_segments(self.path, limits)
