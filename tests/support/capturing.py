"""Reads a source through a real capture process."""

from typing import NamedTuple

import numpy as np

from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureProcess
from pipeline.capture.protocol import CaptureConfig, SourceDown, SourceEnded
from tests.support import scenes

QUICK = {"preset": "ultrafast", "qp": "0"}


class Captured(NamedTuple):
    frames: list[tuple[int, float, int]]
    """The index, the time and the shade of each."""
    gaps: list[tuple[int, str]]
    """How many frames came before each, and its reason."""
    ended: SourceEnded


def shaded_clip(path, shades, rate=10, **options):
    """A tiny clip in which each frame is told by its shade, from 0 to 49."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = [np.full((32, 32, 3), 5 * shade, np.uint8) for shade in shades]
    return scenes.encode(path, pictures, rate=rate, **{"options": QUICK} | options)


def read_all(location, rate=None, on_frame=None, **settings):
    is_folder = not location.is_file()
    config = CaptureConfig("file", str(location), rate, is_folder=is_folder, **settings)
    process, frames, gaps = CaptureProcess("a", config), [], []
    try:
        while True:
            if process.connection:
                process.connection.poll(1)
            for event in process.receive():
                if isinstance(event, Frame):
                    shade = round(event.pixels.to_rgb().mean() / 5)
                    frames.append((event.index, round(event.pts, 4), shade))
                    event.release()
                    if on_frame:
                        on_frame(process, event)
                elif isinstance(event, SourceDown):
                    gaps.append((len(frames), event.reason))
                else:
                    assert not event.traceback, event.traceback
                    return Captured(frames, gaps, event)
    finally:
        process.close()
