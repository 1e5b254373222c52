"""A snapshot and a clip for each alert."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ehnet.files import replacing, write_atomically
from ehnet.images import Picture
from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.services import Recordings
from pipeline.video.drawing import draw_overlay
from pipeline.video.retention import prune
from pipeline.video.snapshot import Snapshot, to_jpeg
from pipeline.video.writer import VIDEO_ERRORS, VideoWriter

BEFORE_S, AFTER_S = 10, 5
PRUNE_EVERY_S = 60
FILE_NAMES = r"\.?[0-9a-f]{32}(\.partial)?(\.mp4|\.jpg|\.partial)"
"""Also matches what a crash left half written."""
ENCODING_S = 2
"""After this long spent encoding, snapshots for other alerts are fetched before they expire."""

FindSnapshots = Callable[[str, float, float], list[Snapshot]]
"""Returns a camera's snapshots after one `pts`, up to another."""


@dataclass
class ClipRequest:
    """An alert that is waiting for its clip, and the snapshots collected for it so far."""

    alert_id: str
    camera: str
    at: float
    """The moment of the alert, in the camera's own `pts`."""
    asked_at: float = field(default_factory=time.monotonic)
    snapshots: list[Snapshot] = field(default_factory=list)


class ClipRecorder(OutputThread[ClipRequest]):
    """Saves a picture of the moment at which each alert was raised, and a clip round it."""

    survives = VIDEO_ERRORS
    low_priority = True

    def __init__(self, state_dir: Path, find_snapshots: FindSnapshots, limits: Recordings) -> None:
        self.folder, self.limits, self._find_snapshots = state_dir / "clips", limits, find_snapshots
        super().__init__(f"the clips in {self.folder}", 200)
        self._pruned_at = -float("inf")
        self.start()

    def work(self) -> bool:
        wrote, started = False, time.monotonic()
        for _ in range(len(self.queue)):
            request = self.queue.popleft()
            snapshots = request.snapshots
            after = snapshots[-1].result.pts if snapshots else request.at - BEFORE_S - 0.2
            snapshots += self._find_snapshots(request.camera, after, request.at + AFTER_S)
            is_over = self.is_stopping or time.monotonic() - request.asked_at > AFTER_S + 0.5
            must_wait = time.monotonic() - started > ENCODING_S and not self.is_stopping
            if must_wait or not is_over:
                self.queue.append(request)
            if snapshots:
                self._write_snapshot(request, is_over)
                if is_over and not must_wait:
                    self._write_clip(request)
                    wrote = True
        if wrote or time.monotonic() - self._pruned_at > PRUNE_EVERY_S:
            self._pruned_at = time.monotonic()
            prune(self.folder, FILE_NAMES, self.limits)
        return wrote

    def _write_snapshot(self, request: ClipRequest, is_over: bool) -> None:
        path = self.folder / f"{request.alert_id}.jpg"
        at_alert = next((each for each in request.snapshots if each.result.pts >= request.at), None)
        if (at_alert or is_over) and not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, to_jpeg(_drawn(at_alert or request.snapshots[-1])))

    def _write_clip(self, request: ClipRequest) -> None:
        with (
            replacing(self.folder / f"{request.alert_id}.mp4") as partial,
            closing(VideoWriter(partial, request.snapshots[0].size, 5)) as writer,
        ):
            for snapshot in request.snapshots:
                writer.write(_drawn(snapshot), snapshot.result.pts)


def _drawn(snapshot: Snapshot) -> Picture:
    picture = snapshot.decode()
    draw_overlay(picture, snapshot.result, snapshot.camera)
    return picture
