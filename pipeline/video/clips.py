"""A snapshot and a clip for each alert."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.concurrency.output_thread import OutputThread
from pipeline.config.services import Recordings
from pipeline.video.drawing import draw_overlay
from pipeline.video.live_view import Snapshot, to_jpeg
from pipeline.video.retention import prune
from pipeline.video.writer import VIDEO_ERRORS, VideoWriter

BEFORE_S, AFTER_S = 10, 5
PRUNE_EVERY_S = 60
ENCODING_S = 2
"""When many alerts come at once, shots are fetched between the clips, before they expire."""

FindSnapshots = Callable[[str, float, float], list[Snapshot]]
"""A camera's shots after one `pts`, up to another."""


@dataclass
class ClipRequest:
    alert_id: str
    camera: str
    at: float
    """The moment of the alert, in the camera's own `pts`."""
    asked_at: float = field(default_factory=time.monotonic)
    snapshots: list[Snapshot] = field(default_factory=list)


class ClipRecorder(OutputThread[ClipRequest]):
    survives = VIDEO_ERRORS
    background = True

    def __init__(self, state_dir: Path, find_snapshots: FindSnapshots, limits: Recordings) -> None:
        self.folder, self.limits, self._find_snapshots = state_dir / "clips", limits, find_snapshots
        super().__init__(f"the clips in {self.folder}", 200)
        self._pruned_at = -float("inf")
        self.start()

    def work(self) -> bool:
        wrote, started = False, time.monotonic()
        for _ in range(len(self.queue)):
            wanted = self.queue.popleft()
            snapshots = wanted.snapshots
            after = snapshots[-1].result.pts if snapshots else wanted.at - BEFORE_S - 0.2
            snapshots += self._find_snapshots(wanted.camera, after, wanted.at + AFTER_S)
            is_over = self.is_closing or time.monotonic() - wanted.asked_at > AFTER_S + 0.5
            must_wait = time.monotonic() - started > ENCODING_S and not self.is_closing
            if must_wait or not is_over:
                self.queue.append(wanted)
            if snapshots:
                self._write_snapshot(wanted, snapshots, is_over)
                if is_over and not must_wait:
                    self._write_clip(wanted, snapshots)
                    wrote = True
        if wrote or time.monotonic() - self._pruned_at > PRUNE_EVERY_S:
            self._pruned_at = time.monotonic()
            prune(self.folder, r"[0-9a-f]{32}\.(mp4|jpg|partial)", self.limits)
        return wrote

    def _write_snapshot(
        self, wanted: ClipRequest, snapshots: list[Snapshot], is_over: bool
    ) -> None:
        path = self.folder / f"{wanted.alert_id}.jpg"
        snapshot = next(
            (snapshot for snapshot in snapshots if snapshot.result.pts >= wanted.at), None
        )
        if (snapshot or is_over) and not path.exists():
            snapshot = snapshot or snapshots[-1]
            picture = snapshot.decode()
            draw_overlay(picture, snapshot.result, snapshot.camera)
            self.folder.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".partial").write_bytes(to_jpeg(picture))
            os.replace(path.with_suffix(".partial"), path)

    def _write_clip(self, wanted: ClipRequest, snapshots: list[Snapshot]) -> None:
        partial = self.folder / f"{wanted.alert_id}.partial"
        height, width = snapshots[0].decode().shape[:2]
        writer = VideoWriter(partial, (width, height), 5)
        try:
            for snapshot in snapshots:
                picture = snapshot.decode()
                draw_overlay(picture, snapshot.result, snapshot.camera)
                writer.write(picture, snapshot.result.pts)
        finally:
            writer.close()
        os.replace(partial, partial.with_suffix(".mp4"))
