"""The pictures that the dashboard shows."""

import threading
from collections import deque

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.camera import Camera
from pipeline.video.privacy import protect
from pipeline.video.snapshot import Snapshot, shrink, to_jpeg

PREVIEW_PX = 960
KEEP_S = 30
MIN_INTERVAL_S = 0.19


class LiveView(OutputThread[None]):
    """Keeps each camera's newest picture for the dashboard, and its last seconds for clips."""

    low_priority = True

    def __init__(self) -> None:
        super().__init__("the live view", 1)
        self.newest: dict[str, tuple[Picture, FrameResult, Camera]] = {}
        """The pictures are at the source's size, and already hidden and blurred for privacy."""
        self._offered: dict[str, tuple[Picture, FrameResult, Camera]] = {}
        self._taken_pts: dict[str, float] = {}
        self._recent: dict[str, deque[Snapshot]] = {}
        self._lock = threading.Lock()
        self.start()

    def offer(self, picture: Picture, result: FrameResult, camera: Camera) -> None:
        if not 0 <= result.pts - self._taken_pts.get(result.camera, -1) < MIN_INTERVAL_S:
            self._taken_pts[result.camera] = result.pts
            offer = (picture.copy(), result, camera)
            with self._lock:
                self._offered[result.camera] = offer
            self.put(None)

    def forget(self, camera: str) -> None:
        """Drops a camera's pictures, because its source or what it must hide has changed."""
        with self._lock:
            for store in (self._offered, self.newest, self._recent):
                store.pop(camera, None)

    def snapshots(self, camera: str) -> list[Snapshot]:
        with self._lock:
            return list(self._recent.get(camera, ()))

    def work(self) -> bool:
        self.take()
        for name in list(self._offered):
            with self._lock:
                offer, recent = (
                    self._offered.pop(name, None),
                    self._recent.setdefault(name, deque()),
                )
            if offer is None:
                continue
            picture, result, camera = offer
            protect(picture, camera, result)
            small, scaled = shrink(picture, result, PREVIEW_PX)
            snapshot = Snapshot(to_jpeg(small), scaled, camera)
            with self._lock:
                if self._recent.get(name) is not recent:
                    continue  # `forget` was called meanwhile.
                self.newest[name] = offer
                recent.append(snapshot)
                while not 0 <= result.pts - recent[0].result.pts < KEEP_S:
                    recent.popleft()
        return True
