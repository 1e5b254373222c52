"""The frame rate and the length of a video file."""

import re

from av.video.stream import VideoStream

from pipeline.capture.errors import SourceError
from pipeline.capture.feed import UNTIMED_FORMATS
from pipeline.capture.protocol import CaptureConfig

MAX_STATED_FPS = 240
"""A bare stream that states more is giving the tick of its clock, and not its frame rate."""
NO_FRAME_RATE = (
    "it is a bare stream with no timestamps and no frame rate; give the rate at which it was "
    "recorded as recorded_fps, or to `count` as --recorded-fps"
)


def bare_frame_rate(stream: VideoStream, config: CaptureConfig) -> float | None:
    """Returns the frame rate of a file that has no timestamps, and None for one that has them."""
    is_still = config.location.lower().endswith((".jpg", ".jpeg"))
    if stream.container.format.name not in UNTIMED_FORMATS or is_still:
        return None
    # The stream's own `guessed_rate` is 25 if it states none, and for H.264 twice what it states.
    stated = float(stream.codec_context.framerate or 0)
    if not (config.recorded_fps or 0 < stated <= MAX_STATED_FPS):
        raise SourceError(NO_FRAME_RATE)
    return config.recorded_fps or stated


def declared_duration(stream: VideoStream, first_stamp: float = 0) -> float | None:
    if stream.container.format.name in UNTIMED_FORMATS:
        return None
    if stream.container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base and "matroska" not in stream.container.format.name:
        return float(stream.duration * stream.time_base)
    # The container's own duration would be the longest track's, so prefer Matroska's tag.
    if clock := re.fullmatch(r"(\d+):(\d+):(\d+(?:\.\d+)?)", stream.metadata.get("DURATION", "")):
        end_s = 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
        # FFmpeg writes the time of the end there, even for a track that does not begin at zero.
        return end_s - first_stamp if end_s > first_stamp else end_s
    return None
