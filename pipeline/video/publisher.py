"""One camera's overlay as a stream, for a video wall."""

import contextlib
import time

import numpy as np

from ehnet.images import Picture
from pipeline.capture.errors import explain
from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.source import Source
from pipeline.video.drawing import CRITICAL, draw_label, draw_overlay
from pipeline.video.held_frame import HeldFrame
from pipeline.video.writer import VIDEO_ERRORS, StreamWriter

RETRY_S = 2
FIRST_SHAPE = (360, 640, 3)


class OverlayPublisher(OutputThread[HeldFrame | None]):
    """Sends one camera's newest marked-up picture to an RTSP server, and reconnects as needed.

    The stream never pauses, since a wall would go on showing its last picture. Once the count no
    longer stands, or None is put, it shows a notice instead.
    """

    low_priority = live = True

    def __init__(self, camera: str, server: Source, rate: float | None) -> None:
        super().__init__(f"the overlay at {server.shown}", 1)
        self._camera, self._url, self._rate = camera, server.location, rate
        self._writer: StreamWriter | None = None
        self._picture: Picture = np.zeros(FIRST_SHAPE, np.uint8)
        self._valid_until = self._retry_at = -float("inf")
        self.start()

    def work(self) -> bool:
        now, items = time.monotonic(), self.take()
        if now < self._retry_at or (self.is_stopping and not self._writer):
            self._valid_until = now
            return False
        if items and (frame := items[-1]):
            self._picture, result = frame.picture()
            draw_overlay(self._picture, result, frame.camera)
            self._valid_until = now + result.valid_s
        elif items or self.is_stopping or now >= self._valid_until:
            self._picture, self._valid_until = self._notice(), now
        try:
            self._send(now)
        except VIDEO_ERRORS as error:
            self._retry_at = time.monotonic() + RETRY_S
            self.finish()
            raise OSError(explain(error, live=True).replace("the camera", "the server")) from None
        return True

    def finish(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with contextlib.suppress(*VIDEO_ERRORS):
                writer.close()

    def _send(self, now: float) -> None:
        height, width = self._picture.shape[:2]
        # Players learn the size only when they connect.
        if self._writer and self._writer.source_size != (width, height):
            self.finish()
        self._writer = self._writer or StreamWriter(self._url, (width, height), self._rate)
        self._writer.write(self._picture, now)

    def _notice(self) -> Picture:
        picture = np.zeros_like(self._picture)
        draw_label(picture, f"{self._camera}: NO PICTURE", 0, len(picture) // 2, CRITICAL, 3)
        return picture
