"""From a decoded frame to the RGB picture that a player would show."""

import av
import av.filter
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from pipeline.capture.opening import check_size


class PictureConverter:
    """Converts frames to RGB, and undoes interlacing, non-square pixels and rotation."""

    def __init__(self, stream: VideoStream) -> None:
        self._stream = stream
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        stretch = self._stream.sample_aspect_ratio or self._stream.codec_context.sample_aspect_ratio
        width = max(1, round(frame.width * (stretch or 1)))
        check_size(max(width, frame.width), frame.height)
        turns = round(frame.rotation / 90) % 4
        if frame.interlaced_frame:
            frame = _deinterlace(frame)
        rgb = self._reformatter.reformat(frame, width, frame.height, "rgb24", threads=1)
        return np.rot90(rgb.to_ndarray(), turns)


def _deinterlace(frame: av.VideoFrame) -> av.VideoFrame:
    """Uses this frame alone, so that no frame is delayed and skipped ones cost nothing."""
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
    )
    graph.link_nodes(source, graph.add("estdif", "mode=frame"), graph.add("buffersink")).configure()
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()
