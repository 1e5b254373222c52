"""A snapshot and a clip for each alert."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.config.services import Recordings
from pipeline.sinks.drawing import draw_overlay
from pipeline.sinks.segments import prune
from pipeline.sinks.sink import Sink
from pipeline.sinks.video import VIDEO_ERRORS, VideoWriter
from pipeline.sinks.viewer import Shot, to_jpeg

BEFORE_S, AFTER_S = 10, 5
PRUNE_EVERY_S = 60
ENCODING_S = 2
"""When many alerts come at once, shots are fetched between the clips, before they expire."""

FindShots = Callable[[str, float, float], list[Shot]]
"""A camera's shots after one `pts`, up to another."""


@dataclass
class Wanted:
    alert_id: str
    camera: str
    at: float
    """The moment of the alert, in the camera's own `pts`."""
    asked_at: float = field(default_factory=time.monotonic)
    shots: list[Shot] = field(default_factory=list)


class Clips(Sink[Wanted]):
    survives = VIDEO_ERRORS
    background = True

    def __init__(self, state_dir: Path, find_shots: FindShots, limits: Recordings) -> None:
        self.folder, self.limits, self._find_shots = state_dir / "clips", limits, find_shots
        super().__init__(f"the clips in {self.folder}", 200)
        self._pruned_at = -float("inf")
        self.start()

    def work(self) -> bool:
        wrote, started = False, time.monotonic()
        for _ in range(len(self.queue)):
            wanted = self.queue.popleft()
            shots = wanted.shots
            after = shots[-1].result.pts if shots else wanted.at - BEFORE_S - 0.2
            shots += self._find_shots(wanted.camera, after, wanted.at + AFTER_S)
            is_over = self.is_closing or time.monotonic() - wanted.asked_at > AFTER_S + 0.5
            must_wait = time.monotonic() - started > ENCODING_S and not self.is_closing
            if must_wait or not is_over:
                self.queue.append(wanted)
            if shots:
                self._write_snapshot(wanted, shots, is_over)
                if is_over and not must_wait:
                    self._write_clip(wanted, shots)
                    wrote = True
        if wrote or time.monotonic() - self._pruned_at > PRUNE_EVERY_S:
            self._pruned_at = time.monotonic()
            prune(self.folder, r"[0-9a-f]{32}\.(mp4|jpg|partial)", self.limits)
        return wrote

    def _write_snapshot(self, wanted: Wanted, shots: list[Shot], is_over: bool) -> None:
        path = self.folder / f"{wanted.alert_id}.jpg"
        shot = next((shot for shot in shots if shot.result.pts >= wanted.at), None)
        if (shot or is_over) and not path.exists():
            shot = shot or shots[-1]
            picture = shot.decode()
            draw_overlay(picture, shot.result, shot.camera)
            self.folder.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".partial").write_bytes(to_jpeg(picture))
            os.replace(path.with_suffix(".partial"), path)

    def _write_clip(self, wanted: Wanted, shots: list[Shot]) -> None:
        partial = self.folder / f"{wanted.alert_id}.partial"
        height, width = shots[0].decode().shape[:2]
        writer = VideoWriter(partial, (width, height), 5)
        try:
            for shot in shots:
                picture = shot.decode()
                draw_overlay(picture, shot.result, shot.camera)
                writer.write(picture, shot.result.pts)
        finally:
            writer.close()
        os.replace(partial, partial.with_suffix(".mp4"))
