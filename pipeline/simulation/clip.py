"""Simulated crowds as video files."""

from collections.abc import Callable
from pathlib import Path

from pipeline.simulation.crowd import People
from pipeline.simulation.painter import Painter
from pipeline.video.writer import VideoWriter


def write_clip(
    path: Path,
    painter: Painter,
    people_at: Callable[[float], People],
    seconds: float,
    rate: float,
    on_frame: Callable[[float], None] = lambda share: None,
) -> None:
    writer = VideoWriter(path, painter.camera.size, rate, crf=20)
    frames = round(seconds * rate)
    for index in range(frames):
        writer.write(painter.paint(people_at(index / rate)), index / rate)
        on_frame(index / frames)
    writer.close()
