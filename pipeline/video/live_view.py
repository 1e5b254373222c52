"""Each camera's newest picture for the dashboard, and its last seconds for alert clips."""

import threading
from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ehnet.counter import Heads
from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.camera import Camera
from pipeline.video.privacy import protect

PREVIEW_PX = 960
KEEP_S = 30
MIN_INTERVAL_S = 0.19


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A picture with the private parts gone, and the result that belongs to it."""

    jpeg: bytes
    result: FrameResult
    camera: Camera

    def decode(self) -> Picture:
        picture = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        return np.asarray(picture, np.uint8)


def to_jpeg(picture: Picture, quality: int = 82) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def shrink(picture: Picture, result: FrameResult, longest_px: int) -> tuple[Picture, FrameResult]:
    """Always a copy."""
    scale = min(1, longest_px / max(picture.shape))
    method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    smaller = np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)
    heads = result.heads
    scaled = Heads(heads.points * np.float32(scale * 0.9999), heads.scores, heads.spacing_px)
    return smaller, replace(result, heads=scaled)


class LiveView(OutputThread[None]):
    background = True

    def __init__(self) -> None:
        super().__init__("the live view", 1)
        self.newest: dict[str, tuple[Picture, FrameResult, Camera]] = {}
        """At the source's size, with the private parts gone."""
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
        """Its source or what it must hide has changed, so no earlier picture may be shown."""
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
            protect(picture, camera, result.detected)
            small, scaled = shrink(picture, result, PREVIEW_PX)
            snapshot = Snapshot(to_jpeg(small), scaled, camera)
            with self._lock:
                if self._recent.get(name) is not recent:
                    continue  # Forgotten meanwhile.
                self.newest[name] = offer
                recent.append(snapshot)
                while not 0 <= result.pts - recent[0].result.pts < KEEP_S:
                    recent.popleft()
        return True
