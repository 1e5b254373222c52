"""From a decoded frame to the picture that a player would show, still in YUV."""

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from av.video.stream import VideoStream

from pipeline.capture.opening import check_size
from pipeline.capture.protocol import Colours, Planes


class PictureConverter:
    """Brings frames to 8-bit YUV 4:2:0, and undoes interlacing, non-square pixels and rotation.

    Most cameras send just that, and then nothing is converted or copied.
    """

    def __init__(self, stream: VideoStream) -> None:
        self._stream = stream
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Planes:
        stretch = self._stream.sample_aspect_ratio or self._stream.codec_context.sample_aspect_ratio
        width = max(1, round(frame.width * (stretch or 1)))
        check_size(max(width, frame.width), frame.height)
        turns = round(frame.rotation / 90) % 4
        if frame.interlaced_frame:
            frame = _deinterlace(frame)
        colours = Colours(frame.colorspace, frame.color_range)
        if frame.format.name.startswith("yuvj"):
            colours = colours._replace(range=ColorRange.JPEG)
        if frame.format.name not in ("yuv420p", "yuvj420p") or width != frame.width:
            colours = Colours()
            frame = self._reformatter.reformat(
                frame,
                width,
                frame.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
        return Planes([np.rot90(_as_array(plane), turns) for plane in frame.planes], colours)


def _as_array(plane: av.video.plane.VideoPlane) -> np.ndarray:
    rows = np.asarray(plane, np.uint8).reshape(-1, plane.line_size)
    return rows[:, : plane.width]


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
