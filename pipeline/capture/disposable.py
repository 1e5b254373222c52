"""Tells which packets no other frame depends on."""

import re
from collections.abc import Iterator

import av
from av.video.stream import VideoStream

START_CODE = re.compile(b"\0\0\1")
H264_SLICE, H264_REMARKS = 1, (6, 9, 12)
"""Kinds of unit. The remarks are SEI, delimiters and filler, which decoding does not need."""
HEVC_UNREFERENCED, HEVC_REMARKS, HEVC_SPS = (0, 2, 4, 6), (35, 38, 39, 40), 33


class DisposablePackets:
    """Reads the headers in each packet of H.264 or H.265. In MJPEG, every frame stands alone.

    FFmpeg's own `skip_frame` does not say what it left out, and in H.265 it also drops frames that
    a higher temporal layer refers to.
    """

    def __init__(self, stream: VideoStream) -> None:
        context = stream.codec_context
        self._codec, self._is_intra_only = context.name, context.codec.intra_only
        self._length_bytes, self._top_layer = 0, None
        header = context.extradata or b""
        # MP4 and Matroska put a length before each unit, and all else a start code.
        if self._codec == "h264" and header[:1] == b"\1" and len(header) > 4:
            self._length_bytes = 1 + (header[4] & 3)
        elif self._codec == "hevc" and header[:1] == b"\1" and len(header) > 21:
            self._length_bytes, self._top_layer = 1 + (header[21] & 3), (header[21] >> 3 & 7) - 1
        elif self._codec == "hevc":
            self._read_layers(memoryview(header))

    def is_disposable(self, packet: av.Packet) -> bool:
        """Call this for every packet, since a key frame may change the number of layers."""
        if self._codec not in ("h264", "hevc"):
            return self._is_intra_only
        data = memoryview(packet)
        if packet.is_keyframe:
            if self._codec == "hevc":
                self._read_layers(data)
            return False
        has_picture = False
        for first, second, _ in self._units(data):
            if self._codec == "h264":
                is_remark, is_unreferenced = first & 31 in H264_REMARKS, first == H264_SLICE
            else:
                is_remark = first >> 1 in HEVC_REMARKS
                is_unreferenced = first >> 1 in HEVC_UNREFERENCED and second - 1 == self._top_layer
            if not (is_remark or is_unreferenced):
                return False
            has_picture |= is_unreferenced
        return has_picture

    def _read_layers(self, data: memoryview) -> None:
        for first, _, third in self._units(data):
            if first >> 1 == HEVC_SPS:
                self._top_layer = third >> 1 & 7

    def _units(self, data: memoryview) -> Iterator[bytes]:
        """Yields the first three bytes of each NAL unit."""
        for start in self._starts(data):
            yield bytes(data[start : start + 3]).ljust(3, b"\0")

    def _starts(self, data: memoryview) -> Iterator[int]:
        if not self._length_bytes:
            yield from (code.end() for code in START_CODE.finditer(data))
            return
        end = 0
        while (start := end + self._length_bytes) < len(data):
            yield start
            end = start + int.from_bytes(data[end:start])
