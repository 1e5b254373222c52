"""The outputs that need the pictures themselves, and so run on the worker."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ehnet.counter import Heads
from pipeline.analysis.result import FrameResult
from pipeline.capture.pixels import Pixels
from pipeline.concurrency.output_thread import OutputThread, stop_all
from pipeline.config.camera import Camera
from pipeline.config.services import Recordings
from pipeline.config.source import Source
from pipeline.video.blur_mask import BlurMask
from pipeline.video.held_frame import HeldFrame
from pipeline.video.live_view import LiveView
from pipeline.video.overlay import OverlayRecorder
from pipeline.video.publisher import OverlayPublisher
from pipeline.video.retention import new_segment


class VideoOutputs:
    """Hands each analysed picture to its camera's overlay and to the dashboard's live view."""

    def __init__(self, limits: Recordings, wake: Callable[[], None], *, live_view: bool) -> None:
        self._limits, self._wake = limits, wake
        self.live_view = LiveView() if live_view else None
        self._overlays: dict[str, OverlayRecorder | OverlayPublisher] = {}
        self._blur_masks: defaultdict[str, BlurMask] = defaultdict(BlurMask)
        self._retired: list[OverlayRecorder | OverlayPublisher] = []

    @property
    def threads(self) -> list[OutputThread[Any]]:
        return [*self._overlays.values(), *([self.live_view] if self.live_view else [])]

    def set_limits(self, limits: Recordings) -> None:
        self._limits = limits
        for overlay in self._overlays.values():
            if isinstance(overlay, OverlayRecorder):
                overlay.limits = limits

    def start(self, name: str, camera: Camera, *, is_resumed: bool) -> None:
        if isinstance(camera.overlay, Source):
            # It starts before the first picture, so that a camera that is down shows as such.
            self._overlays[name] = OverlayPublisher(name, camera.overlay, camera.rate)
        elif camera.overlay and is_resumed and not camera.source.live:
            # Another worker has drawn the first part of this file at the path itself.
            self._open(name, new_segment(camera.overlay, time.time()), camera)

    def update(self, name: str, old: Camera, new: Camera) -> None:
        if (new.source, new.overlay) != (old.source, old.overlay):
            self._retire(name)
            self.start(name, new, is_resumed=False)
        shown = [(camera.source, camera.hide, camera.blur_heads) for camera in (old, new)]
        if self.live_view and shown[0] != shown[1]:
            self.live_view.forget(name)

    def show(
        self, pixels: Pixels, result: FrameResult, camera: Camera, possible_heads: Heads
    ) -> None:
        """Runs on the main loop, so it only copies the frame and leaves the rest to threads."""
        if camera.blur_heads and (camera.overlay or self.live_view):
            mask = self._blur_masks[result.camera].update(result.pts, pixels, possible_heads)
            result = replace(result, blur_mask=mask)
        live_view = self.live_view if self.live_view and self.live_view.wants(result) else None
        if not (camera.overlay or live_view):
            return
        frame = HeldFrame(pixels, result, camera)
        if camera.overlay:
            if isinstance(camera.overlay, Path) and result.camera not in self._overlays:
                self._open(result.camera, camera.overlay, camera)
            self._overlays[result.camera].put(frame)
        if live_view:
            live_view.offer(frame)

    def on_source_down(self, name: str) -> None:
        if isinstance(overlay := self._overlays.get(name), OverlayPublisher):
            overlay.put(None)

    def is_holding(self, name: str) -> bool:
        """Whether this camera is a file that has to wait for its overlay to catch up."""
        overlay = self._overlays.get(name)
        if not isinstance(overlay, OverlayRecorder):
            return False
        return not (overlay.live or overlay.is_stopping) and overlay.is_full

    def fault(self, name: str) -> str | None:
        return self._overlays[name].fault if name in self._overlays else None

    def end(self, name: str) -> None:
        if overlay := self._overlays.get(name):
            # A restarted file reopens the same path, so let the last few frames out first.
            overlay.stop(0 if overlay.live else 1)

    def forget(self, name: str) -> None:
        self.end(name)
        self._retire(name)
        self._blur_masks.pop(name, None)
        if self.live_view:
            self.live_view.forget(name)

    def close(self) -> None:
        stop_all([*self._retired, *self.threads])

    def _open(self, name: str, path: Path, camera: Camera) -> None:
        self._overlays[name] = OverlayRecorder(
            path, self._limits, self._wake, live=camera.source.live
        )

    def _retire(self, name: str) -> None:
        if overlay := self._overlays.pop(name, None):
            overlay.stop(0)
            self._retired = [*self._retired[-100:], overlay]
