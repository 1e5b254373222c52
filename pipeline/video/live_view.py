"""The pictures that the dashboard shows."""

import threading
from collections import deque

from pipeline.analysis.result import FrameResult
from pipeline.concurrency.output_thread import OutputThread
from pipeline.video.held_frame import HeldFrame
from pipeline.video.snapshot import Snapshot

KEEP_S = 30
MIN_INTERVAL_S = 0.19


class LiveView(OutputThread[None]):
    """Keeps each camera's newest frame for the dashboard, and its last seconds for clips.

    Any camera may raise an alert, if only about its own health, so its thread takes snapshots of
    all of them. A picture for the dashboard is made only when one is asked for.
    """

    low_priority = True

    def __init__(self) -> None:
        super().__init__("the live view", 1)
        self.newest: dict[str, HeldFrame] = {}
        self._offered: dict[str, HeldFrame] = {}
        self._recent: dict[str, deque[Snapshot]] = {}
        self._lock = threading.Lock()
        self.start()

    def wants(self, result: FrameResult) -> bool:
        last = self.newest.get(result.camera)
        return not (last and 0 <= result.pts - last.result.pts < MIN_INTERVAL_S)

    def offer(self, frame: HeldFrame) -> None:
        with self._lock:
            self.newest[frame.result.camera] = self._offered[frame.result.camera] = frame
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
                frame = self._offered.pop(name, None)
                recent = self._recent.setdefault(name, deque())
            if frame is None:
                continue
            snapshot = Snapshot.of(frame)
            # If `forget` was called meanwhile, `recent` is no longer the camera's.
            with self._lock:
                recent.append(snapshot)
                while not 0 <= frame.result.pts - recent[0].result.pts < KEEP_S:
                    recent.popleft()
        return True
