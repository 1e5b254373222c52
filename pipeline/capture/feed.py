"""What every kind of live source comes down to."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.video.stream import VideoStream

from pipeline.capture.opening import demux

# These formats have no timestamps. FFmpeg invents some at 25 frames a second, which we ignore.
UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "h264", "hevc", "vvc", "av1", "obu", "jpeg_pipe", "image2")

Arrival = tuple[av.Packet | None, float]
"""A packet, or None for one of another track, and the monotonic time at which it is due."""


@dataclass(frozen=True)
class Feed:
    """A connected live source: its video stream, and its packets as they arrive."""

    stream: VideoStream
    arrivals: Iterator[Arrival]
    is_timed: bool

    @classmethod
    def of(cls, stream: VideoStream) -> "Feed":
        arrivals = ((packet, time.monotonic()) for packet in demux(stream))
        return cls(stream, arrivals, stream.container.format.name not in UNTIMED_FORMATS)
